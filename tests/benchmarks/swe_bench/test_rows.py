import json
import subprocess
import sys
import threading
from datetime import date, datetime
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchlib.benchmarks.loading import load_benchmark
from benchlib.benchmarks.swe_bench.hub import download, is_hub_name
from benchlib.benchmarks.swe_bench.rows import Row, read_rows
from benchlib.records.errors import InputError
from tests.benchmarks.swe_bench.shops import lines, row

ROWS = [row(), row(instance_id="acme__shop-8", PASS_TO_PASS="[]")]
LISTED = [each | {key: json.loads(each[key]) for key in ("FAIL_TO_PASS", "PASS_TO_PASS")} for each in ROWS]


def test_every_format_gives_the_same_tasks(tmp_path):
    (tmp_path / "list.json").write_text(json.dumps(LISTED, indent=1), encoding="utf-16")
    (tmp_path / "keyed.json").write_text(json.dumps({each["instance_id"]: each for each in ROWS}))
    pq.write_table(pa.Table.from_pylist(LISTED), tmp_path / "lists.parquet")
    pd.DataFrame(ROWS).assign(environment_setup_commit=None).to_parquet(tmp_path / "texts.parquet")
    expected = [task.bug for task in load_benchmark(str(lines(tmp_path / "rows.jsonl", ROWS)))]
    for path in tmp_path.iterdir():
        assert [task.bug for task in load_benchmark(str(path))] == expected, path
    bug = expected[0]
    assert (bug.id, bug.project, bug.edits, bug.fix_date) == (
        "acme__shop-7",
        "acme/shop",
        "discard",
        date(2024, 6, 2),
    )
    assert bug.columns == {
        "version": "1.10",
        "created_at": "2024-06-02T10:00:00Z",
        "difficulty": "<15 min fix",
    }


@pytest.mark.parametrize("moment", ["2024-06-03T01:00:00+05:30", "2024-06-02 19:30:00", 1717356600000])
def test_the_day_is_the_same_however_it_is_written(moment):
    assert Row(**row(created_at=moment)).day == date(2024, 6, 2)


def test_metadata_of_other_data_sets(tmp_path):
    further = {
        "created_at": datetime(2025, 1, 2, 3),
        "difficulty": {"files": 1, "lines": 7},
        "all_hints_text": "secret",
        "commit_urls": ["a"],
        "verdict": "good",
        "docker_image": "acme/image",
        "install_config": {
            "python": "3.9",
            "install": "pip install -e .",
            "pre_install": None,
            "env_vars": None,
        },
    }
    pq.write_table(pa.Table.from_pylist([row(**further)]), tmp_path / "rows.parquet")
    (found,) = read_rows([tmp_path / "rows.parquet"])
    assert found.metadata() == {
        "version": "1.10",
        "created_at": "2025-01-02T03:00:00",
        "difficulty_files": 1,
        "difficulty_lines": 7,
        "task_verdict": "good",
    }
    assert (found.image, found.install_config.install) == ("acme/image", ("pip install -e .",))


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no rows"),
        ([row(), row(base_commit=None)], "line 2: the key 'base_commit' is missing"),
        ([row(repo="../../etc")], "line 1: repo"),
        ([row(base_commit="--upload-pack=x")], "line 1: base_commit"),
        ([row(FAIL_TO_PASS="a.py::b")], "FAIL_TO_PASS: expected a list"),
        ([row(), row(version="2")], "line 2: line 1 has another row for acme__shop-7"),
        ([{"instance_id": "a", "model_patch": ""}], "this is a prediction"),
        ([3], "line 1: expected an object"),
    ],
)
def test_bad_rows_are_refused_with_their_place(tmp_path, records, message):
    with pytest.raises(InputError, match=message):
        read_rows([lines(tmp_path / "rows.jsonl", records)])


def test_a_mistyped_path_is_not_looked_up_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    assert is_hub_name("SWE-bench/SWE-bench_Verified") and is_hub_name("nebius/SWE-rebench:filtered")
    assert not any(
        map(is_hub_name, ["data/tasks", "daat/rows.jsonl", "./tasks", "/a/b", "a/b/c", "mine:tasks"])
    )


class Hub(BaseHTTPRequestHandler):
    """A stand-in for the hub, with the one data set acme/bench."""

    def do_GET(self):
        files, path = self.server.files, self.path.partition("?")[0]
        entries = [
            {
                "type": "file",
                "path": name,
                "rfilename": name,
                "size": len(raw),
                "oid": sha256(raw).hexdigest()[:40],
            }
            for name, raw in files.items()
        ]
        if "/acme/bench" not in path:
            body = b"{}"
        elif "/resolve/" in path:
            body = files[path.split("/", 6)[6]]
        else:
            about = {"id": "acme/bench", "sha": "c" * 40, "siblings": entries}
            body = json.dumps(entries if "/tree/" in path else about).encode()
        self.send_response(404 if body == b"{}" else 200)
        headers = {"X-Error-Code": "RepoNotFound"} if body == b"{}" else {"X-Repo-Commit": "c" * 40}
        for name, value in (
            headers | {"ETag": f'"{sha256(body).hexdigest()[:40]}"', "Content-Length": len(body)}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_a_data_set_by_its_name_also_offline(tmp_path):
    def parquet(records):
        return pd.DataFrame(records).to_parquet()

    script = (
        "import sys; from benchlib.benchmarks.loading import load_benchmark\n"
        "for name in sys.argv[1:]:\n"
        "    try: print(*(task.bug.id for task in load_benchmark(name)))\n"
        "    except Exception as error: print(type(error).__name__, error)"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {
            "README.md": b"Rows",
            "data/dev-00000-of-00001.parquet": parquet([row(instance_id="dev-1")]),
            "data/test-00000-of-00002.parquet": parquet(ROWS[:1]),
            "data/test-00001-of-00002.parquet": parquet(ROWS[1:]),
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hf")}
        env["HF_HUB_DISABLE_TELEMETRY"] = "1"

        def load(*names, **more):
            command = [sys.executable, "-c", script, *names]
            return subprocess.check_output(command, env=env | more, cwd=tmp_path, text=True).splitlines()

        test, dev, unknown_split, unknown = load(
            "acme/bench", "acme/bench:dev", "acme/bench:tset", "acme/other"
        )
        server.shutdown()
    assert (test, dev) == ("acme__shop-7 acme__shop-8", "dev-1")
    assert "InputError acme/bench has no split 'tset'" in unknown_split
    assert "InputError unknown benchmark 'acme/other'" in unknown
    cached, absent = load("acme/bench", "acme/other", HF_HUB_OFFLINE="1")
    assert cached == test and "does not answer" in absent


def test_offline_another_split_does_not_pass_for_the_default_unsaid(tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise OSError("no network")

    (tmp_path / "dev-00000-of-00001.parquet").touch()
    monkeypatch.setattr("huggingface_hub.list_repo_files", unreachable)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: tmp_path)
    with pytest.warns(UserWarning, match="the one split in the cache: dev-"):
        download("acme/bench")


def test_a_clone_of_swe_bench_hides_no_data_set(tmp_path, monkeypatch):
    (tmp_path / "SWE-bench/tasks").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert is_hub_name("SWE-bench/SWE-bench_Verified") and not is_hub_name("SWE-bench/tasks")
