"""A data set on the Hugging Face hub, by its name: `owner/name`, or `owner/name:split`.

Without a split, the name means `test`, or the only one. The hub's own client downloads it, so `HF_TOKEN`,
`HF_HOME` and `HF_HUB_OFFLINE` work. A data set that was downloaded once opens without a network.
"""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from benchlib.benchmarks.swe_bench.rows import SUFFIXES
from benchlib.records.errors import HarnessError, InputError, note, suggestion

_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")  # nebius/SWE-rebench:filtered
_SHARD = re.compile(r"-\d{5}(-of-\d{5})?(-\w+)?$")  # test-00000-of-00002


def is_hub_name(name: str) -> bool:
    """A mistyped path is none: it has a file's ending, or starts with a folder that is there."""
    owner = name.partition("/")[0]
    place = name if owner.lower().startswith("swe-") else owner  # many have a clone of SWE-bench at hand
    is_path = name.lower().endswith((*SUFFIXES, ".csv", ".yaml")) or Path(place).exists()
    return _NAME.fullmatch(name) is not None and not is_path


def download(name: str) -> list[Path]:
    """The files of the split. By default it is `test`, or the only one. The client caches them."""
    from huggingface_hub import list_repo_files, snapshot_download
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    dataset, _, split = name.partition(":")
    try:
        try:
            listed, folder = list_repo_files(dataset, repo_type="dataset"), None
        except (RepositoryNotFoundError, GatedRepoError) as error:
            raise InputError(
                f"unknown benchmark {name!r}: there is no such file or folder, and the Hugging Face hub "
                "has no such data set that you may read. `hf auth login` opens private ones."
            ) from error
        except Exception as error:  # a cluster's nodes often have no network
            folder = _cached(dataset, error)
            listed = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
        files = _files_of(split, listed, dataset)
        if folder and not split and not PurePosixPath(files[0]).name.startswith("test"):
            note(f"the hub does not answer, so {dataset} stands for the one split in the cache: {files[0]}")
        folder = folder or Path(snapshot_download(dataset, repo_type="dataset", allow_patterns=files))
    except OSError as error:
        raise HarnessError(f"cannot download {dataset} from the Hugging Face hub: {error}") from error
    for file in files:
        if (shards := re.search(r"-of-(\d{5})", file)) and int(shards[1]) != len(files):
            raise HarnessError(f"only {len(files)} of the {int(shards[1])} files of {name} were downloaded")
    return [folder / file for file in files]


def _cached(dataset: str, cause: Exception) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(dataset, repo_type="dataset", local_files_only=True, allow_patterns=[]))
    except OSError:
        raise InputError(
            f"unknown benchmark {dataset!r}: there is no such file or folder, and the Hugging Face hub "
            f"does not answer: {str(cause).partition(chr(10))[0]}"
        ) from cause


def _files_of(split: str, listed: Sequence[str], dataset: str) -> list[str]:
    """The hub's own layout is `data/SPLIT-00000-of-00001.parquet`. People also upload `SPLIT.jsonl`."""
    paths = [PurePosixPath(name) for name in sorted(listed) if name.endswith(SUFFIXES)]
    paths = [path for path in paths if not path.name.startswith((".", "dataset_info"))]
    paths = [path for path in paths if path.suffix == ".parquet"] or paths
    paths = [path for path in paths if path.parts[0] == "data"] or paths
    splits: dict[str, list[str]] = {}
    for path in paths:
        splits.setdefault(_SHARD.sub("", path.stem), []).append(str(path))
    if not splits:
        raise InputError(f"{dataset}: this data set has no Parquet or JSON file")
    chosen = split or (next(iter(splits)) if len(splits) == 1 else "test")
    if chosen not in splits:
        raise InputError(
            f"{dataset} has no split {chosen!r}: name one as {dataset}:SPLIT. {suggestion(chosen, splits)}"
        )
    return splits[chosen]
