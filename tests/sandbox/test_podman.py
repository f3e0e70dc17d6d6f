"""Podman runs a task's image, as Docker does."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchlib.repair.spec import RepairSpec
from benchlib.sandbox.base import Toolchain
from tests.sandbox.engine import import_image


@pytest.mark.parametrize(("named", "used"), [("auto", "docker"), ("podman", "podman")])
def test_official_images_keep_the_engine_that_was_named(tmp_path, named, used):
    (tmp_path / "rows.jsonl").touch()
    keys = {"name": "a", "study": "repair", "benchmark": "rows.jsonl", "agent": {"kind": "none"}}
    assert RepairSpec(**keys, images=True, sandbox=named).resolved(tmp_path).sandbox == used


def test_an_image_supplies_the_system_and_hides_its_answers(podman, workspace, needs):
    needs(shutil.which("busybox"), "busybox")
    import_image(SimpleNamespace(api=podman._api), name := "localhost/benchlib-test:busybox")
    podman._api.inspect_image(name)  # or else a failed import would lead to a pull
    toolchain = Toolchain(image=podman.pulled(name), hidden=(Path("/opt/tool/answers"),))
    script = "echo $FROM_IMAGE; find /opt -type f; touch made"
    done = podman.run(["sh", "-c", script], workspace=workspace, toolchain=toolchain)
    assert done.stdout == b"yes\n/opt/tool/notes\n"
    assert (workspace / "made").exists()
