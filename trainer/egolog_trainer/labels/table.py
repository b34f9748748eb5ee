"""The label table, as people type it and spreadsheets save it."""

import csv
import io
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from egolog.motion.view import Box
from egolog.schema.errors import EgologError
from egolog_trainer.labels.rows import KIND_NAMES, Row, RowKind, is_none, name_key
from egolog_trainer.labels.times import read_times, shows_decimal_comma

_REQUIRED = ("file", "start", "end", "kind", "label")
_USUAL = (*_REQUIRED, "group")
_COLUMNS = (*_USUAL, "box")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f]")

_Records = Iterator[tuple[str, list[str]]]  # each row's place and cells


def table_rows(table: Path) -> list[Row]:
    header, records = _find_header(table, _read_text(table))
    named = [(where, _by_column(where, header, cells)) for where, cells in records if any(cells)]
    if not named:
        raise EgologError(f"{table}: there are no rows under the header")
    others = [name for name in header if name and name not in _COLUMNS]
    if others and "group" not in header:
        logging.getLogger("egolog").warning(
            f"{table}: no column is named group, so each file is its own group; "
            f"ignoring the columns {others}"
        )
    comma = any(shows_decimal_comma(cells[name]) for _, cells in named for name in ("start", "end"))
    return [_row(where, cells, table.parent, comma) for where, cells in named]


def _read_text(table: Path) -> str:
    try:
        return table.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise EgologError(f"{table}: cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise EgologError(f'{table}: not a table in UTF-8; save it as "CSV UTF-8"') from None


def _find_header(table: Path, text: str) -> tuple[list[str], _Records]:
    """The column names and the rows below them. The header settles the delimiter."""
    missing = list(_REQUIRED)
    for number, line in enumerate(io.StringIO(text), 1):
        for delimiter in ",;\t":
            header = [name_key(cell).strip('"') for cell in line.split(delimiter)]
            absent = [name for name in _REQUIRED if name not in header]
            missing = min(missing, absent, key=len)
            if absent:
                continue
            for name in _COLUMNS:
                if header.count(name) > 1:
                    raise EgologError(f"{table}, row {number}: two columns are named {name}")
            return header, _records(table, text, delimiter, number)
    raise EgologError(
        f"{table}: found no column named {', '.join(missing)}; "
        f"the header should be {','.join(_USUAL)}"
    )


def _records(table: Path, text: str, delimiter: str, header_row: int) -> _Records:
    """Rows are numbered as a spreadsheet shows them."""
    lines = io.StringIO(text).readlines()[header_row:]
    number = header_row + 1
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield f"{table}, row {number}", [cell.strip() for cell in cells]
            number += 1
    except csv.Error as error:
        raise EgologError(f"{table}, row {number}: {error}; check its quotation marks") from None


def _by_column(where: str, header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise EgologError(
            f"{where}: {len(cells)} cells under {len(header)} columns; "
            "put quotation marks around a value that holds the delimiter"
        )
    given = dict(zip(header, cells, strict=False))
    named = {name: given.get(name, "") for name in _COLUMNS}
    for name, cell in named.items():
        if _CONTROL.search(cell):  # two stray quotation marks swallow the rows between them
            raise EgologError(f"{where}: the {name} holds a line break or a control character")
    return named


def _row(where: str, cells: dict[str, str], folder: Path, decimal_comma: bool) -> Row:
    if not cells["file"]:
        raise EgologError(f"{where}: the file is missing; name it in every row")
    kind = _kind(where, cells)
    if kind not in ("reviewed", "box") and not cells["label"]:
        raise EgologError(f"{where}: the label is missing")
    times = read_times(where, cells["start"], cells["end"], decimal_comma)
    path = folder / cells["file"].replace("\\", "/")
    if cells["box"] and kind != "box":
        raise EgologError(f"{where}: a box needs a row of its own, of kind box")
    box = _box(where, cells["box"]) if kind == "box" else None
    return Row(where, path, kind, cells["label"], cells["group"], times, box)


def _box(where: str, cell: str) -> Box:
    try:
        left, top, right, bottom = map(float, cell.replace(",", ".").split())
    except ValueError:
        raise EgologError(
            f"{where}: the box is {cell!r}; in a column named box, write left, top, right and "
            "bottom with spaces between, as in 0.2 0.1 0.6 0.5"
        ) from None
    if not all(0 <= edge <= 1 for edge in (left, top, right, bottom)):
        raise EgologError(
            f"{where}: the box {cell!r} leaves the frame; give shares of it from 0 to 1, not pixels"
        )
    if left >= right or top >= bottom:
        raise EgologError(
            f"{where}: the box {cell!r} is empty; give left, top, right and bottom, not a size"
        )
    return left, top, right, bottom


def _kind(where: str, cells: dict[str, str]) -> RowKind:
    name = name_key(cells["kind"])
    if name == "reviewed":
        return "reviewed"
    if name == "box":
        return "box"
    if name in KIND_NAMES:
        return KIND_NAMES[name]
    if not name and is_none(cells["label"]):
        return None
    raise EgologError(
        f"{where}: the kind is {cells['kind']!r}, not object, activity, reviewed or box"
    )
