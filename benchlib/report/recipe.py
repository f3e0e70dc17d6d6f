"""A notebook with its parameters, read and checked before anything runs."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchlib.records.errors import InputError, suggestion
from benchlib.records.files import read_json
from benchlib.records.settings import read_yaml
from benchlib.records.typed_yaml import is_blank
from benchlib.report.fingerprints import digest
from benchlib.report.folder import ReportJob


@dataclass(frozen=True)
class _Expression:
    """A default that only the notebook can evaluate, so that nothing is known of its type."""

    source: str

    def __str__(self) -> str:
        return self.source


@dataclass(frozen=True)
class Recipe:
    name: str
    notebook: Path
    cells: list[dict[str, Any]]
    parameters: Mapping[str, Any]
    defaults: Mapping[str, Any]
    sources: Mapping[str, str | None]
    """The hashes of the files that the above came from, taken before they were read."""

    def code(self) -> Iterator[str]:
        return (cell["source"] for cell in self.cells if cell["cell_type"] == "code")

    def given(self, parameters: Mapping[str, Any], *, place: str) -> "Recipe":
        """Refuse an unknown parameter, of which papermill only warns, and one unlike its default."""
        for key, value in parameters.items():
            if key not in self.defaults:
                hint = (
                    suggestion(str(key), self.defaults)
                    if self.defaults
                    else "No cell is tagged 'parameters'."
                )
                raise InputError(f"{place}: unknown parameter {key!r} for {self.notebook.name}. {hint}")
            if wanted := _unlike(value, self.defaults[key], may_be_empty=key != "seed"):
                found = "empty" if value is None else repr(value)[:80]
                raise InputError(f"{place}: the parameter {key!r} is {found}; it should be {wanted}")
        return replace(self, parameters=parameters)


def texts_in(value: Any) -> Iterator[str]:
    """Every text in a parameter's value, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _unlike(value: Any, default: Any, *, may_be_empty: bool = False) -> str | None:
    """What `value` should be, if it is of another kind than `default`. Text and None leave the kind open."""
    if isinstance(default, dict):
        return None if isinstance(value, dict) else "keys and values, such as {a: b}"
    if isinstance(default, list | tuple):
        if isinstance(value, list):
            wanted = (_unlike(item, example) for example in default[:1] for item in value)
            return next((f"a list, each item {kind}" for kind in wanted if kind), None)
        one_name = isinstance(value, str) and default and isinstance(default[0], str)
        return None if one_name else "a list, such as [a, b]"
    if value is None and may_be_empty:
        return None
    if isinstance(default, bool):
        return None if isinstance(value, bool) else "true or false"
    if isinstance(default, int | float) and type(value) not in (int, float):
        return "a number, such as 5 or 0.5"
    return None


def recipe_for(job: ReportJob, study: Path) -> Recipe:
    sources = {file.as_posix(): digest(study / file) for file in (job.notebook, job.parameter_file)}
    recipe, file = read_notebook(job.name, study / job.notebook, sources), study / job.parameter_file
    parameters = {} if is_blank(file) else read_yaml(file, like=recipe.defaults)
    return recipe.given(parameters, place=str(job.parameter_file))


def read_notebook(name: str, notebook: Path, sources: Mapping[str, str | None]) -> Recipe:
    cells = _cells(notebook)
    tagged = (cell for cell in cells if "parameters" in cell["metadata"]["tags"])
    defaults = _defaults(next(tagged, {"source": ""})["source"], notebook)
    return Recipe(name, notebook, cells, {}, defaults, sources)


def _cells(notebook: Path) -> list[dict[str, Any]]:
    """The cells without stored outputs, which would otherwise pass for results."""
    content = read_json(notebook)
    try:
        return [
            {key: cell[key] for key in ("cell_type", "attachments") if key in cell}
            | {"cell_type": cell["cell_type"], "source": "".join(cell["source"]), "id": f"cell-{number}"}
            | {"metadata": {"tags": list(cell.get("metadata", {}).get("tags", []))}}
            | ({"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {})
            for number, cell in enumerate(content["cells"], start=1)
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{notebook}: not a Jupyter notebook of format 4") from error


def _defaults(source: str, notebook: Path) -> dict[str, Any]:
    """papermill's own inspection skips any line that holds a second `=`, even in a comment."""
    code = "\n".join("" if line.startswith(("%", "!")) else line for line in source.split("\n"))
    try:
        statements = ast.parse(code).body
    except SyntaxError as error:
        raise InputError(f"{notebook}, line {error.lineno} of the parameters cell: {error.msg}") from error
    defaults: dict[str, Any] = {}
    for statement in statements:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            try:
                value = ast.literal_eval(statement.value)
            except (ValueError, TypeError):
                value = _Expression(ast.unparse(statement.value))
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                defaults |= {node.id: value for node in ast.walk(target) if isinstance(node, ast.Name)}
    return defaults
