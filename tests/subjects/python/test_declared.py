"""What is read from a project's files, before anything is installed."""

import sys
from datetime import UTC, date, datetime

import pytest
from packaging.specifiers import SpecifierSet

from benchlib.changes.trees import walk
from benchlib.records.errors import InputError
from benchlib.subjects.parts import Snapshot
from benchlib.subjects.python import inference
from benchlib.subjects.python.interpreters import version_for
from benchlib.subjects.python.manifests import Manifests, poetry_specifier
from benchlib.subjects.python.project_build import Packaged
from benchlib.subjects.python.requirements import Requirements
from benchlib.subjects.python.undeclared import undeclared
from tests.subjects.tasks import write_tree

PROJECT = '[project]\nname = "shop"\n'
EXTRAS = PROJECT + 'optional-dependencies = {fast = ["a"], docs = ["c"]}\n'


@pytest.mark.parametrize(
    ("day", "allowed", "newest", "version"),
    [
        ("2015-01-01", "", None, "3.6"),
        ("2020-06-01", ">=2.7", None, "3.7"),
        ("2024-12-01", ">=3.8", None, "3.12"),
        ("2024-12-01", ">=3.8", 10, "3.10"),
        ("2024-12-01", ">=3.13", 10, "3.13"),
        ("2024-12-01", ">=3.8,<3.11", None, "3.10"),
        ("2022-01-01", ">=3.9.2", None, "3.9.2"),
    ],
)
def test_the_python_is_one_that_had_settled_and_that_the_project_allows(day, allowed, newest, version):
    assert version_for(date.fromisoformat(day), SpecifierSet(allowed), newest) == version


def test_a_project_for_python_2_is_refused():
    with pytest.raises(InputError, match=r"needs Python <3, and benchlib runs 3\.6"):
        version_for(date(2018, 1, 1), SpecifierSet("<3"))


@pytest.mark.parametrize(
    ("constraint", "specifier"),
    [("^1.2", ">=1.2,<2"), ("^0.2.3", ">=0.2.3,<0.3"), ("~1.2.3", ">=1.2.3,<1.3"), ("1.2.*", "==1.2.*"),
     ("*", ""), (">= 1, <3", ">=1,<3"), ("~2.7 || ^3.6", ">=2.7")],
)  # fmt: skip
def test_poetrys_constraints(constraint, specifier):
    assert poetry_specifier(constraint) == specifier


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PROJECT + 'optional-dependencies = {x = ["a"], tests = ["shop[x]", "b"]}'},
        {"pyproject.toml": '[dependency-groups]\nx=["a"]\ntest=["b", {include-group = "x"}]\ndev=["c"]'},
        {"pyproject.toml": '[dependency-groups]\ndev = ["a", "b", "ruff", "types-six"]\ntyping = ["c"]'},
        {"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["a", "b"]'},
        {"pyproject.toml": '[tool.poetry.group.test.dependencies]\na = "*"\nb = {optional = false}'},
        {
            "pyproject.toml": EXTRAS
            + '[tool.hatch.envs.hatch-test]\nfeatures = ["fast"]\ndependencies = ["b"]'
        },
        {"pyproject.toml": EXTRAS + '[tool.tox.env_run_base]\nextras = ["fast"]\ndeps = ["b"]'},
        {"tox.ini": "[testenv]\ndeps =\n -r{toxinidir}/x.txt\n b\n py27: c\n", "x.txt": "a # one\n-r x.txt"},
        {
            "pyproject.toml": EXTRAS,
            "noxfile.py": "def tests(session):\n session.install('-e', '.[fast]', 'b')",
        },
        {"setup.py": "more = ['a']\nsetup(tests_require=more + ['b'], extras_require={'docs': ['c']})"},
        {
            "requirements/tests.txt": "a\nb\n",
            "requirements/tests-min.txt": "a==1",
            "requirements/dev.txt": "c",
        },
        {"test-requirements.txt": "a\r\nb \\\r\n --hash=sha256:0\r\n".encode("utf-16")},
        {"Pipfile": '[dev-packages]\na = "*"\nb = "*"'},
    ],
)
def test_what_the_tests_need_is_read_wherever_projects_keep_it(tmp_path, files):
    assert sorted(Requirements(Manifests(write_tree(tmp_path, files))).for_tests()) == ["a", "b"]


def test_a_requirements_file_outside_the_project_is_not_read(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    tree = write_tree(tmp_path / "tree", {"test-requirements.txt": "a\n-r ../private.txt"})
    assert Requirements(Manifests(tree)).for_tests() == ["a"]


def test_only_named_or_well_known_imports_are_added_and_optional_ones_only_for_changed_tests(tmp_path):
    files = {
        "pyproject.toml": PROJECT + 'optional-dependencies = {all = ["babel>=2", "dask", "rare", "torch"]}',
        "shop/__init__.py": "",
        "tests/mock.py": "",
        "tests/test_a.py": "import os, sys\nimport yaml\nimport mock\nimport unheard_of\nfrom rare import x\n"
        "def test_a(mocker):\n    pytest.importorskip('babel')\n    import torch\n",
        "tests/test_b.py": "@requires_dask\ndef test_b(): ...",
    }
    manifests = Manifests(write_tree(tmp_path, files))
    mentioned = Requirements(manifests).mentioned()
    found = undeclared(tmp_path, list(walk(tmp_path)), ["tests/test_a.py"], mentioned, manifests)
    assert set(found) == {"pyyaml", "rare", "pytest-mock", "babel>=2"}


def test_a_member_of_a_workspace_takes_the_roots_list_for_tests_and_its_lock_file(tmp_path, monkeypatch):
    files = {
        "pyproject.toml": '[dependency-groups]\ndev = ["b"]',
        "uv.lock": '[[package]]\nname = "a"\nversion = "1.0"',
        "packages/shop/pyproject.toml": PROJECT + 'dependencies = ["a"]',
        "packages/shop/shop/__init__.py": "",
    }
    asked = []
    monkeypatch.setattr(inference, "packaged", lambda draft, *_: Packaged(draft))
    monkeypatch.setattr(inference, "_installed", lambda *arguments, yielding: asked.extend(arguments))
    snapshot = Snapshot(write_tree(tmp_path, files), datetime.now(UTC), ("packages/shop/shop/__init__.py",))
    inference.infer(snapshot, None, inference.Overrides(python=f"3.{sys.version_info.minor}"))
    _, resolver, _, wished = asked
    assert (wished[:2], resolver.preferred, resolver.without) == (["a", "b"], ("a==1.0",), ["shop"])
