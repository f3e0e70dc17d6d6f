"""A real cluster: a scheduler and two worker processes on loopback."""

import importlib.util
import os
import signal
import socket

import pytest

from benchlib.campaign import executors
from benchlib.campaign.campaign import Campaign
from benchlib.campaign.resume import open_run
from benchlib.campaign.runner import planned_keys
from benchlib.records.errors import InputError
from benchlib.records.run_folder import RunFolder
from tests.campaign.toy import Doubling, campaign_file
from tests.campaign.waiting import finished, until


@pytest.fixture
def cluster(needs, tmp_path):
    needs(importlib.util.find_spec("distributed"), "the cluster extra")
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as local, Client(local) as client:
        yield client


def test_each_attempt_gets_one_result_although_a_worker_dies(cluster, start, tmp_path):
    dask = {"scheduler": cluster.scheduler.address}
    campaign = campaign_file(tmp_path, {"limit": 31}, count=40, check="sleep 0.2", dask=dask)
    victim, run = next(iter(cluster.run(os.getpid).values())), tmp_path / "run"
    process = start("run", campaign, "--out", run)
    until(lambda: finished(run) >= 6 or process.poll() is not None)
    os.kill(victim, signal.SIGKILL)
    assert finished(run) < 40
    output, errors = process.communicate()
    assert output.startswith("toy: 40 attempts: 30 SOLVED, 10 UNSOLVED"), errors
    assert len(list(run.rglob("result.json"))) == len(list(RunFolder(run).rows())) == 40


def test_a_workers_errors_arrive_as_they_would_locally(cluster, cli, tmp_path):
    campaign = campaign_file(tmp_path, workers=1, dask={"scheduler": cluster.scheduler.address})
    (tmp_path / "script").write_text("limit fine key")
    done = cli("run", campaign, "--out", tmp_path / "run")
    assert done.returncode == 1
    assert "parked until" in done.stderr
    assert done.stderr.endswith("benchlib: key\n")
    assert finished(tmp_path / "run") == 1


def test_a_later_worker_refuses_a_prompt_that_was_edited_during_the_run(tmp_path, monkeypatch):
    campaign = Campaign.read(campaign_file(tmp_path))
    first, second, *_ = keys = planned_keys(campaign)
    run = open_run(campaign, tmp_path / "run", keys, ())
    monkeypatch.setattr(executors, "_remote_workers", {})
    assert executors._work_remotely(*executors._order(campaign, run), *first).verdict == "SOLVED"
    monkeypatch.setattr(Doubling, "prompts", lambda self: {"question": "Halve {}"})
    with pytest.raises(InputError, match="the prompt 'question' has changed"):
        executors._work_remotely(*executors._order(campaign, run), *second)
    assert finished(run.path) == 1


def test_a_job_that_slurm_refuses_ends_the_run_and_its_script_is_not_stored(cli, needs, tmp_path):
    needs(importlib.util.find_spec("dask_jobqueue"), "the cluster extra")
    (tmp_path / "sbatch").write_text("#!/bin/sh\necho 'invalid partition' >&2; exit 1\n")
    (tmp_path / "sbatch").chmod(0o755)
    slurm = {"cores": 1, "memory": "1GB", "job_script_prologue": ["export KEY=sk-dummy-0123456789"]}
    slurm["scheduler_options"] = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = cli("run", campaign_file(tmp_path, dask={"slurm": slurm}), "--out", tmp_path / "run", env=env)
    assert done.stderr == "benchlib: SLURM refuses the job of `dask.slurm`: invalid partition\n"
    assert "sk-dummy" not in (tmp_path / "run/run.json").read_text()


@pytest.mark.parametrize(
    ("address", "status"), [("127.0.0.1", 2), ("tpc://127.0.0.1:{}", 2), ("127.0.0.1:{}", 1)]
)
def test_an_address_that_leads_nowhere_gets_one_message(cli, needs, tmp_path, address, status):
    needs(importlib.util.find_spec("distributed"), "the cluster extra")
    env = {**os.environ, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        campaign = campaign_file(tmp_path, dask={"scheduler": address.format(unused.getsockname()[1])})
        done = cli("run", campaign, "--out", tmp_path / "run", env=env)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1), done.stderr
