"""egolog's own label table."""

import logging
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from egolog.errors import EgologError
from egolog.util.atomic_write import atomic_write
from egolog.util.tables import Format, format_rows
from egolog_trainer.labels.formats.label_file import MAX_ROWS, LabelFile
from egolog_trainer.labels.formats.sheets import Layout, Sheet
from egolog_trainer.labels.formats.times import read_times, shows_decimal_comma
from egolog_trainer.labels.rows import KIND_NAMES, LabelRow, RowKind, is_none, name_key

LAYOUT = Layout(("file", "start", "end", "kind", "label"), ("group", "box"))
_COLUMNS = (*LAYOUT.required, *LAYOUT.optional)
_CLASSLESS: dict[str, RowKind] = {"reviewed": "reviewed", "ignored": "ignored", "box": "box"}


def rows(file: LabelFile, sheet: Sheet) -> Iterator[LabelRow]:
    others = [name for name in sheet.header if name and name not in _COLUMNS]
    if others and "group" not in sheet.header and not file.options.groups:
        logging.getLogger("egolog").warning(
            f"{sheet.name}: no column is named group, so each file is its own group; "
            f"ignoring the columns {others}"
        )
    comma = shows_decimal_comma(cells[name] for _, cells in sheet.rows for name in ("start", "end"))
    for where, cells in sheet.rows:
        if not cells["file"]:
            raise EgologError(f"{where}: the file is missing; name it in every row")
        kind = _kind(where, cells)
        if kind not in _CLASSLESS and not name_key(cells["label"]):
            raise EgologError(f"{where}: the label is missing")
        times = read_times(where, cells["start"], cells["end"], comma)
        if cells["box"] and kind != "box":
            raise EgologError(f"{where}: a box needs a row of its own, of kind box")
        box = _box(where, cells["box"]) if kind == "box" else None
        yield LabelRow(
            where, file.find(cells["file"]), kind, cells["label"], cells["group"], times, box
        )


def write_table(prepared: Iterable[LabelRow], output: Path) -> None:
    """Write the rows, atomically, as a label table that reads back as the same rows."""
    folder = output.parent.resolve()

    @cache
    def name(path: Path) -> str:
        """Return a relative path if the two share a folder, so that they can move together."""
        near = path.parts[:2] == folder.parts[:2]
        return Path(os.path.relpath(path, folder) if near else path).as_posix()

    lines = {}
    for row in sorted(prepared, key=lambda row: (name(row.path), row.times or (0, 0))):
        if row.unplaced:
            raise EgologError(
                f"{row.where}: its time within {row.path.name} depends on the lengths of videos "
                "that are absent; name their folder with --media"
            )
        box = " ".join(map(str, row.box or ()))
        lines[name(row.path), *(row.times or (None, None)), row.kind, row.label, row.group, box] = 0
    if len(lines) > MAX_ROWS:
        raise EgologError(
            f"{output}: it would have over the {MAX_ROWS:,} rows that a label file may have; "
            "convert fewer files at a time"
        )
    width = len(_COLUMNS) - (not any(line[-1] for line in lines))
    with atomic_write(output) as draft, draft.open("w", encoding="utf-8", newline="") as table:
        table.writelines(format_rows(_COLUMNS[:width], (x[:width] for x in lines), Format.CSV))


def _box(where: str, cell: str) -> tuple[float, float, float, float]:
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
    if kind := KIND_NAMES.get(name) or _CLASSLESS.get(name):
        return kind
    if not name and is_none(cells["label"]):
        return None
    raise EgologError(
        f"{where}: the kind is {cells['kind']!r}, not object, activity, reviewed, ignored or box"
    )
