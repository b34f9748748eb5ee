"""Read tables with a header from delimited text or a workbook, tolerating how people save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from egolog.errors import EgologError
from egolog.util.tables import FORMULA_STARTS
from egolog_trainer.labels.formats.label_file import (
    MAX_ROWS_ABOVE_HEADER,
    LabelFile,
    UnknownFormatError,
)
from egolog_trainer.labels.rows import name_key

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f]")
_LONGEST_HEADER = 100_000  # characters
_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"}

Records = Iterator[tuple[int, list[str]]]  # each row's number, as a spreadsheet shows it, and cells


@dataclass(frozen=True)
class Layout:
    """The columns of a format, as `column_key` spells them."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sheet:
    """One table that was found in a file."""

    name: str  # for messages
    layout: Layout
    header: list[str]
    rows: list[tuple[str, dict[str, str]]]  # each row's place, and a cell for each known column


def read_sheets(file: LabelFile, layouts: Sequence[Layout]) -> list[Sheet]:
    """Return the tables in a file that have one of the `layouts`.

    If there is none, the error describes the first layout.
    """
    search = _HeaderSearch(layouts)
    if file.path.suffix.lower() == ".xlsx" or file.opening.startswith(b"PK\x03\x04"):
        sheets = list(_in_workbook(file, search))
    else:
        sheets = list(_in_text(file, search))
    if not sheets:
        raise search.failure(str(file.path))
    if not any(sheet.rows for sheet in sheets):
        raise EgologError(f"{file.path}: there are no rows under the header")
    return sheets


def column_key(name: str) -> str:
    """Return a key that is equal for spellings of one column, such as "Start (s)" and "start"."""
    return name_key(name[:100]).strip('"').removesuffix("(s)")


class _HeaderSearch:
    """Looks for a known header, and remembers the nearest miss so as to say what it lacks."""

    def __init__(self, layouts: Sequence[Layout]) -> None:
        self.layouts = layouts
        self._nearest: tuple[int, Layout, list[str]] = 0, layouts[0], list(layouts[0].required)

    def layout_of(self, header: list[str]) -> Layout | None:
        for layout in self.layouts:
            absent = [name for name in layout.required if name not in header]
            if not absent:
                return layout
            if (present := len(layout.required) - len(absent)) > max(1, self._nearest[0]):
                self._nearest = present, layout, absent
        return None

    @property
    def came_close(self) -> bool:
        return self._nearest[0] > len(self._nearest[2])

    def failure(self, name: str) -> EgologError:
        _, layout, absent = self._nearest
        remedy = f"the header should be {','.join(self.layouts[0].required)},group"
        if layout != self.layouts[0]:
            remedy = "give BORIS's aggregated events, or EPIC-KITCHENS's labelled segments"
        error = EgologError if self.came_close else UnknownFormatError
        return error(f"{name}: found no column named {', '.join(absent)}; {remedy}")


def _in_text(file: LabelFile, search: _HeaderSearch) -> Iterator[Sheet]:
    """Yield the table in delimited text, using the delimiter that gives a known header."""
    for number, line in enumerate(file.lines[:MAX_ROWS_ABOVE_HEADER], 1):
        for delimiter in ",;\t":
            header = [column_key(cell) for cell in _cells(line, delimiter)]
            if layout := search.layout_of(header):
                records = _records(file, delimiter, number)
                yield _sheet(str(file.path), number, layout, header, records)
                return


def _cells(line: str, delimiter: str) -> list[str]:
    text = _CONTROL.sub("", line[:_LONGEST_HEADER])
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])


def _records(file: LabelFile, delimiter: str, header_row: int) -> Records:
    lines = (line + "\n" for line in islice(file.lines, header_row, None))
    number = header_row + 1
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield number, cells
            number += 1
    except csv.Error as error:
        raise EgologError(
            f"{file.path}, row {number}: {error}; check its quotation marks"
        ) from None


def _in_workbook(file: LabelFile, overall: _HeaderSearch) -> Iterator[Sheet]:
    """Yield every worksheet with a known header.

    Sheets of notes are skipped, but a misspelt header is an error.
    """
    from egolog_trainer.labels.formats.workbook import worksheets  # openpyxl is slow to import

    for name, records in worksheets(file):
        search = _HeaderSearch(overall.layouts)
        for number, cells in islice(records, MAX_ROWS_ABOVE_HEADER):
            header = [column_key(cell) for cell in cells]
            if layout := search.layout_of(header):
                # Cells cannot slip sideways here, so those right of the header are just notes.
                rest = ((row, cells[: len(header)]) for row, cells in records)
                yield _sheet(name, number, layout, header, rest)
                break
        else:
            if search.came_close:
                raise search.failure(name)


def _sheet(name: str, number: int, layout: Layout, header: list[str], records: Records) -> Sheet:
    known = (*layout.required, *layout.optional)
    for column in known:
        if header.count(column) > 1:
            raise EgologError(f"{name}, row {number}: two columns are named {column}")
    places = {column: header.index(column) for column in known if column in header}
    blank, first = dict.fromkeys(known, ""), layout.required[0]
    rows = []
    for number, cells in records:
        if not "".join(cells).strip():
            continue
        where = f"{name}, row {number}"
        if "".join(cells[len(header) :]).strip():
            raise EgologError(
                f"{where}: {len(cells)} cells under {len(header)} columns; "
                "put quotation marks around a value that holds the delimiter"
            )
        named = blank | {
            column: _text(where, column, cells[place])
            for column, place in places.items()
            if place < len(cells)
        }
        repeats_header = len(named[first]) < 30 and all(column_key(named[c]) == c for c in places)
        if any(named.values()) and not repeats_header:
            rows.append((where, named))
    return Sheet(name, layout, header, rows)


def _text(where: str, column: str, cell: str) -> str:
    text = cell.strip()
    if not text.isprintable() and _CONTROL.search(text):
        # Two stray quotation marks swallow the rows between them.
        raise EgologError(f"{where}: the {column} holds a line break or a control character")
    if text in _ERRORS:
        raise EgologError(f"{where}: the {column} is the spreadsheet error {text}; mend the cell")
    if text.startswith("'") and text[1:].lstrip().startswith(FORMULA_STARTS):
        return text[1:].lstrip()  # the guard that keeps text from being run as a formula
    return text
