"""`benchlib cache` and `benchlib cache clear`."""

import sys

from cyclopts import App

cache = App(name="cache", help="Show the cache of environments and tasks, or clear it.")


@cache.default
def show() -> None:
    """Show how much each part of the cache takes, and list its environments and programs."""
    from rich.filesize import decimal

    from benchlib.sandbox.folders import cache_root
    from benchlib.subjects.cache_contents import KINDS, disk_bytes, entries, kinds

    counted: set[int] = set()
    sizes = {kind: disk_bytes(cache_root() / kind, counted) for kind in kinds()}
    print(f"{cache_root()}: {decimal(sum(sizes.values())) if sizes else 'empty'}")
    for kind, size in sizes.items():
        print(f"{kind:<14}{decimal(size):>10}  {KINDS.get(kind, '')}".rstrip())
        listed = 0
        for entry in entries(kind) if kind in ("environments", "programs") else ():
            about = "".join(filter(str.isprintable, entry.about))
            alone = disk_bytes(entry.folder, set())
            listed += alone
            print(f"  {entry.id:<12}{decimal(alone):>10}  {entry.made}  {about}")
        if listed > size:
            print("  These share files, which the total counts once.")


@cache.command
def clear(*names: str) -> None:
    """Remove parts of the cache. They are made again when they are needed. Do not clear under a campaign.

    Parameters:
        names: Parts such as `environments`, or ids of single ones. Without any, all goes except `answers`
            and `rescued`, which cost money.
    """
    from benchlib.subjects.cache_contents import clear

    for entry in clear(names):
        print(f"kept {entry.kind} {entry.id}: another process is building it", file=sys.stderr)
