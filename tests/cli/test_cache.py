"""`benchlib cache`."""

import os
import signal
import subprocess
import sys

import pytest

from benchlib.cli import main
from benchlib.sandbox.folders import cache_folder
from benchlib.subjects.caching import cached, describe, digest

BUILDER = """
import sys, time
from benchlib.subjects.caching import cached
def make(folder):
    (folder / "half").touch(), print(flush=True), time.sleep(600)
cached("environments", sys.argv[1], make)
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path))
    return tmp_path


def environment(name):
    def make(folder):
        describe(folder, name)
        os.link(cache_folder("uv") / "wheel", folder / "wheel")

    (cache_folder("uv") / "wheel").write_bytes(os.urandom(1_000_000))
    return cached("environments", digest(name), make)


def test_it_lists_environments_and_counts_shared_files_once(root, capsys):
    environment("shop: Python 3.9"), environment("till: Python 3.6")
    assert main(["cache"]) == 0
    total, _, first, second, note, _ = capsys.readouterr().out.splitlines()
    assert total == f"{root}: 1.0 MB"
    assert "1.0 MB" in first and first.endswith("shop: Python 3.9") and second.endswith("till: Python 3.6")
    assert "share files" in note


def test_clearing_takes_what_is_named_and_spares_what_cost_money_or_is_not_ours(root, capsys):
    shop, till = environment("shop"), environment("till")
    for name in ("answers", "thesis"):
        (cache_folder(name) / "kept").touch()
    assert main(["cache", "clear", shop.name[:10], "enviroments"]) == 2
    assert "'environments'" in capsys.readouterr().err and shop.exists()
    assert main(["cache", "clear", shop.name[:10]]) == 0
    assert (shop.exists(), till.exists()) == (False, True)
    assert main(["cache", "clear"]) == 0
    assert not till.exists() and not (root / "uv").exists()
    assert sorted(path.parent.name for path in root.glob("*/kept")) == ["answers", "thesis"]
    assert main(["cache", "clear", "answers"]) == 0
    assert not (root / "answers").exists()


def test_a_build_is_not_cleared_and_a_killed_one_is_made_again(root, capsys):
    with subprocess.Popen([sys.executable, "-c", BUILDER, digest("shop")], stdout=subprocess.PIPE) as builder:
        try:
            builder.stdout.readline()
            assert main(["cache", "clear"]) == 0
            assert "another process is building it" in capsys.readouterr().err
        finally:
            builder.send_signal(signal.SIGKILL)
    assert sorted(path.name for path in environment("shop").glob("[!.]*")) == ["wheel"]
