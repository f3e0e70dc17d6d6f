"""CSV, TSV, JSON, JSON Lines, Parquet and Excel, told apart by content, as a grid of text.

These give the same table as a clean file: commas, semicolons, tabs or bars; decimal commas and thousands
marks; UTF-8, Windows-1252, or UTF-16 with its byte order mark; any line ends; a title above the header; blank
rows and columns; letter case and spaces in names and values.

- Any other text, even UTF-8 with one damaged byte, is read as Windows-1252 or Latin-1, which garbles accents.
- A file with a zero byte is refused, and therefore UTF-16 without its mark. Guessing that encoding would
  misread some Windows-1252 files.
- `1,234` is settled by the file's other numbers, then by semicolons as the delimiter. Otherwise it needs
  `--decimal`.
- Names that differ only in letter case are read as one, with a note, unless both stand side by side.
- An id that a spreadsheet has already turned from `007` into `7` cannot be restored.

| what | at most |
|---|---|
| a file | 2 GB |
| a workbook or Parquet file, unpacked | 1 GB |
| one part of an `.eval` log, unpacked | 500 MB |
| a table | 2,000 columns and 100 million cells, with the header in the first 50 rows |
| JSON nesting | Python's limit: about 1,000 levels in 3.11, more in later versions |
| a folder of results | 500,000 folders; results are looked for 6 levels down |

A file within these limits may still not fit in memory. The command then says so and ends with status 1,
unless the operating system kills it first.
"""

import io
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchlib.records.errors import InputError, note, suggestion
from benchlib.records.files import decode, parse_json, parse_json_lines, read_bytes
from benchlib.tables.delimited import HEAD_ROWS, extent, find_header, from_rows, names_any, read_delimited
from benchlib.tables.grid import MAX_CELLS, Grid, as_text, check_size, clean_name, listed, shown, text_array
from benchlib.tables.nested import rows_in
from benchlib.tables.options import Options
from benchlib.tables.stray_rows import without_stray_rows

MAX_UNPACKED_BYTES = 1_000_000_000
# As in `<c r="B2"><f>A1</f></c>`.
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')


def parse(path: Path, options: Options, expected: Collection[str]) -> Any:
    """A grid; or, for another reader to recognise, a JSON object or a zip archive that is no workbook.

    `expected` are column names that mark the header row.
    """
    expected = {*map(clean_name, expected)}
    raw = read_bytes(path)
    if raw.startswith(b"PAR1") and (raw.endswith(b"PAR1") or b"\0" in raw):  # or else a title starts so
        return _parquet(str(path), raw)
    if raw.startswith(b"PK\x03\x04"):
        try:
            archive = zipfile.ZipFile(io.BytesIO(raw))
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise InputError(f"{path}: the archive is damaged or cut short: {error}") from error
        if "xl/workbook.xml" not in archive.namelist():
            return archive
        _check_unpacked(str(path), sum(member.file_size for member in archive.infolist()))
        return without_stray_rows(_workbook(str(path), raw, options, expected))
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: this is an old or encrypted Excel workbook. Save it as .xlsx or CSV.")
    text = decode(raw, path)
    if text.startswith("```"):  # copied from a chat or a README
        text = re.sub(r"(?m)^```[^\r\n]*", "", text)
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty")
    # As in `[{"task": "a"}]`.
    if re.match(r'\s*(\{\s*["}]|\[\s*[\[\]{"])', text):
        return _json(path, text)
    return without_stray_rows(read_delimited(str(path), text, options.header_row, expected))


def table(path: Path, options: Options, expected: Collection[str]) -> Grid:
    """A file that is known to be a plain table."""
    found = parse(path, options, expected)
    if isinstance(found, dict):
        found = from_object(str(path), found, expected)
    if not isinstance(found, Grid):
        raise InputError(f"{path}: this archive is not a table")
    return found


def _check_unpacked(source: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{source}: unpacked, the table is over the limit of {MAX_UNPACKED_BYTES:,} bytes")


def _json(path: Path, text: str) -> Any:
    # As in '{"task": "a"}\n{"task": "b"}'.
    if re.match(r"\s*\{[^\r\n]*\}[ \t]*[\r\n][\s\ufeff]*\{", text):
        return Grid.from_records(str(path), parse_json_lines(text, path), "line")
    value = parse_json(text, path)
    return Grid.from_records(str(path), enumerate(value, 1), "item") if isinstance(value, list) else value


def from_object(source: str, document: dict[str, Any], expected: Collection[str]) -> Grid:
    """A JSON object that is one row, or that holds the rows: in one list, or under their task ids."""
    values, names = list(document.values()), {*map(clean_name, expected)}
    if not names_any(document, names):
        if len(lists := rows_in(document, depth=1)) == 1:
            return Grid.from_records(source, enumerate(lists[0], 1), "item")
        if any(isinstance(value, bool) for value in values) and all(map(_is_flag, values)):
            rows = ((key, {"task": key, "solved": value}) for key, value in document.items())
            return Grid.from_records(source, rows, "key")
        deeper = [rows for rows in rows_in(document) if names_any(rows[0], names)]
        if len(deeper) == 1:
            return Grid.from_records(source, enumerate(deeper[0], 1), "item")
        if values and all(isinstance(value, dict) for value in values):
            return Grid.from_records(
                source, ((key, {"task": key} | row) for key, row in document.items()), "key"
            )
    if any(isinstance(document.get(key), list | dict) for key in document if clean_name(key) in expected):
        raise InputError(
            f"{source}: this JSON holds columns. Save it with an object a row (orient='records')."
        )
    return Grid.from_records(source, [(1, document)], "item")


def _is_flag(value: Any) -> bool:
    return value is None or isinstance(value, bool)


def from_frame(frame: pd.DataFrame) -> Grid:
    """A table from Python gets the checks that a file gets."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    cells = []
    for _, column in frame.items():
        try:
            cells.append(_arrow_text(pa.chunked_array([pa.array(column, from_pandas=True)])))
        except (pa.ArrowException, OverflowError, UnicodeError):  # values of mixed types
            cells.append(text_array(column.astype(object).where(column.notna(), None)))
    grid = Grid.of("the table", [str(title) for title in frame], cells, np.arange(len(frame)), "position")
    kinds = {
        clean_name(str(title)): kind
        for title, kind in frame.dtypes.items()
        if getattr(kind, "ordered", False) or kind.kind == "M"
    }
    return replace(grid, kinds=kinds)


def _arrow_text(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type) or pa.types.is_temporal(column.type):
        return text_array(column.to_pylist())
    return column.cast(pa.string()).combine_chunks()


def _parquet(source: str, raw: bytes) -> Grid:
    from benchlib.records.parquet import read_parquet

    try:
        table = read_parquet(raw, source, most_cells=MAX_CELLS, most_bytes=MAX_UNPACKED_BYTES)
        check_size(source, len(table), table.num_columns)
        titles, columns = table.column_names, [_arrow_text(column) for column in table.columns]
        kinds = _ordered_categories(table)
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, ValueError, KeyError, TypeError, OverflowError) as error:
        raise InputError(f"{source}: not a readable Parquet file: {error}") from error
    return replace(Grid.of(source, titles, columns, np.arange(1, len(table) + 1), "row"), kinds=kinds)


def _ordered_categories(table: pa.Table) -> dict[str, Any]:
    described = (table.schema.pandas_metadata or {}).get("columns", [])
    names = [each["field_name"] for each in described if (each["metadata"] or {}).get("ordered")]
    return {
        clean_name(name): pd.CategoricalDtype(
            table[name].combine_chunks().dictionary.to_pylist(), ordered=True
        )
        for name in names
        if pa.types.is_dictionary(table[name].type)
    }


def _workbook(source: str, raw: bytes, options: Options, expected: Collection[str]) -> Grid:
    import openpyxl

    def rows(sheet: Any, limit: int | None = None) -> list[list[str]]:
        sheet.reset_dimensions()  # many programs state them wrongly
        found, size = [], 0
        for row in islice(sheet.iter_rows(values_only=True), limit):
            cells = [as_text(value) or "" for value in row]
            found.append(cells[: extent(cells)])
            size += sum(map(len, cells)) + 20 * len(cells)  # one stored text may fill any number of cells
            _check_unpacked(source, size)
            check_size(source, 1, len(found[-1]))
            if len(found) > 2**20:
                raise InputError(f"{source}: the sheet has more rows than Excel's limit")
        return found

    try:
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
        heads = {sheet.title: rows(sheet, HEAD_ROWS) for sheet in book.worksheets}
        name = _choose_sheet(source, heads, options.sheet, expected)
        cells = rows(book[name])
        uncomputed = _UNCOMPUTED.search(zipfile.ZipFile(io.BytesIO(raw)).read(book[name]._worksheet_path))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"{source}: not a readable Excel workbook: {error}") from error
    source = f"{source}, sheet {shown(name)}" if len(heads) > 1 else source
    if uncomputed:
        note(
            f"{source}, cell {uncomputed[1].decode()}: this formula has no stored value, so all such "
            "cells were read as empty. Open the workbook in a spreadsheet program and save it."
        )
    return from_rows(source, cells, find_header(source, cells[:HEAD_ROWS], options.header_row, expected))


def _choose_sheet(source: str, heads: dict[str, Any], wanted: str | None, expected: Collection[str]) -> str:
    if wanted is not None:
        for name in heads:
            if name.strip().casefold() == wanted.strip().casefold():
                return name
        raise InputError(f"{source}: there is no sheet {shown(wanted)}. {suggestion(wanted, heads)}")
    filled = [name for name, head in heads.items() if any(head)]
    tables = [name for name in filled if any(names_any(row, expected) for row in heads[name])] or filled
    if not tables:
        raise InputError(f"{source}: the workbook is empty")
    if len(tables) > 1:
        raise InputError(f"{source}: the sheets {listed(tables)} all hold a table. Choose one with --sheet.")
    return tables[0]
