"""One campaign of 200 attempts meets every fault that we know, and must end as if it had met none."""

import importlib.util
import os
import random
import signal
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from benchlib.records.attempts import Key
from benchlib.records.run_folder import RunFolder
from tests.agents.scripted_server import CUT, OVERLOADED, ScriptedServer, rate_limit
from tests.campaign.toy import campaign_file
from tests.campaign.waiting import finished, processes_with, until
from tests.sandbox.engine import Engine, can_start_engine

ATTEMPTS = 200
CHECK = "sleep 0.01 # the fault test"


class Model:
    """Wrong on every seventh task. With `faults`, a seeded tenth of its answers are cut or refused."""

    def __init__(self, run, faults):
        self.run, self.faults = run, faults
        self.asked, self.paid_twice = Counter(), []
        self.interruption = None

    def __call__(self, request):
        number = int(request.prompt.split()[-1])
        self.asked[number] += 1
        if list(self.run.glob(f"attempts/toy/*-{number}/1/submission.json")):
            self.paid_twice.append(number)
        if self.faults and (draw := random.Random(f"{number} {self.asked[number]}")).random() < 0.1:
            return draw.choice([CUT, OVERLOADED, rate_limit(0)])
        if action := self.interruption:
            self.interruption = None
            action(number)
        return str(2 * number if number % 7 else 0)


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "-l", folder], check=True)


def table(run):
    rows = RunFolder(run).rows()
    return [
        {name: cell for name, cell in row.items() if name not in ("agent_seconds", "sandbox")} for row in rows
    ]


@pytest.mark.timeout(900)
def test_a_campaign_survives(needs, start, tmp_path, monkeypatch):
    needs(
        can_start_engine() and importlib.util.find_spec("distributed"), "root, dockerd and the cluster extra"
    )
    from distributed import Client, LocalCluster

    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path / "cache"))

    def launch(server, run, **keys):
        agent = {"kind": "one-shot", **server.spec()}
        campaign = campaign_file(tmp_path, count=ATTEMPTS, check=CHECK, agent=agent, workers=4, **keys)
        return start("run", campaign, "--out", run)

    def after(count, process):
        goal = finished(run) + count
        until(lambda: finished(run) >= goal or process.poll() is not None, 300)
        assert process.poll() is None, process.communicate()

    with ScriptedServer(Model(tmp_path / "calm", faults=False)) as server:
        assert launch(server, tmp_path / "calm").communicate()[0].startswith("toy: 200 attempts: 172 SOLVED")

    with small_disk(tmp_path / "disk") as disk, Engine() as engine:
        run = disk / "run"
        model = Model(run, faults=True)
        monkeypatch.setenv("DOCKER_HOST", engine.host)
        with ScriptedServer(model) as server:
            for sandbox, count in (("bubblewrap", 30), ("docker", 8), ("bubblewrap", 17)):
                process = launch(server, run, sandbox=sandbox)
                after(count, process)
                process.kill()

            process = launch(server, run, sandbox="docker")
            after(8, process)
            engine.kill()
            assert "ERROR" in process.communicate()[1]
            engine.start()

            # The disk fills while the model is answering, so that answer has been paid for.
            caught, full = [], threading.Event()

            def fill(number):
                with suppress(OSError), (disk / "ballast").open("wb") as ballast:
                    ballast.write(bytes(17 * 2**20))
                caught.append(number)
                full.set()

            model.interruption = fill
            process = launch(server, run, sandbox="bubblewrap")
            assert "No space left" in process.communicate()[1]
            assert (full.is_set(), process.returncode) == (True, 1)
            asked_before = model.asked[caught[0]]
            (disk / "ballast").unlink()

            options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
            options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
            with (
                LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
                Client(cluster) as client,
            ):
                victim = next(iter(client.run(os.getpid).values()))
                process = launch(
                    server, run, sandbox="bubblewrap", dask={"scheduler": cluster.scheduler.address}
                )
                after(20, process)
                os.kill(victim, signal.SIGKILL)
                after(90, process)
                (run / "STOP").touch()
                process.communicate()

            process = launch(server, run, sandbox="docker")
            assert process.communicate()[0].startswith("toy: 200 attempts: 172 SOLVED")

        assert table(run) == table(tmp_path / "calm")
        assert model.asked.total() > ATTEMPTS + 10
        assert model.paid_twice == []
        assert model.asked[caught[0]] == asked_before
        assert RunFolder(run).attempt(Key("toy", "odd-1", 1)).result().sandbox == "bubblewrap"
        until(lambda: not engine.client().containers.list(all=True), 30)
    until(lambda: not processes_with(CHECK), 30)
    assert [path for path in scratch.glob("benchlib*/*") if path.is_dir()] == []
    assert list((tmp_path / "cache/rescued").iterdir()) == []
