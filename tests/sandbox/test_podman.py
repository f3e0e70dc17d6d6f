"""Podman runs a task's image, as Docker does."""

import pytest

from benchlib.repair.spec import RepairSpec


@pytest.mark.parametrize(("named", "used"), [("auto", "docker"), ("podman", "podman")])
def test_official_images_keep_the_engine_that_was_named(tmp_path, named, used):
    (tmp_path / "rows.jsonl").touch()
    keys = {"name": "a", "study": "repair", "benchmark": "rows.jsonl", "agent": {"kind": "none"}}
    assert RepairSpec(**keys, images=True, sandbox=named).resolved(tmp_path).sandbox == used
