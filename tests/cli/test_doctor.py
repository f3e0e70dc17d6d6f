"""What `benchlib doctor` says of the toolchains. tests/sandbox/test_choice.py has the sandboxes."""

from importlib.metadata import version

from benchlib.cli.doctor import _extras, doctor


def test_a_toolchain_is_working_broken_or_to_be_fetched(tmp_path, monkeypatch, capsys):
    scripts = {"node": "echo v22.1.0", "mvn": "echo JAVA_HOME is not defined >&2; exit 1"}
    for program, script in scripts.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    doctor()
    lines = {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}
    assert {
        f"ok uv version {version('uv')}",
        "ok Node version 22.1.0",
        "ok JDK not on PATH, so it will come from conda-forge",
        f"no Maven {tmp_path}/mvn fails: JAVA_HOME is not defined",
    } <= lines


def test_an_extra_can_be_installed_without_a_clone():
    remedies = {checkup.name: checkup.remedy for checkup in _extras()}
    assert remedies["cluster"].startswith("`pip install 'dask")
    assert "'dask-jobqueue>=" in remedies["cluster"]
    assert "torch" not in remedies["cluster"]
    assert not any("benchlib" in remedy for remedy in remedies.values())
