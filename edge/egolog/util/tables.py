"""Format rows as a table, CSV or JSON Lines.

Text from users is escaped, so that it cannot control a terminal or run as a spreadsheet formula.
"""

import csv
import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import chain, islice
from types import SimpleNamespace

Cell = str | int | float | tuple[str, ...] | None
Row = Sequence[Cell]

ROWS_THAT_SET_WIDTHS = 1000
FORMULA_STARTS = ("=", "+", "-", "@")
LIST_SEPARATOR = "; "


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


def printable(text: str) -> str:
    """Return `text` on one line, with control characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        repr(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char
        for char in text
    )


def format_rows(
    columns: Sequence[str], rows: Iterable[Row], output_format: Format
) -> Iterator[str]:
    """Yield the formatted lines, using constant memory.

    Numbers must be plain Python ones, and are printed as they are, so round them first. None is an
    empty cell.
    """
    formats = {Format.TABLE: _as_table, Format.CSV: _as_csv, Format.JSONL: _as_jsonl}
    return formats[output_format](columns, rows)


def _as_csv(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow  # returns the line
    yield line(columns)
    for row in rows:
        yield line([_spreadsheet_text(c) if isinstance(c, (str, tuple)) else c for c in row])


@lru_cache(maxsize=1024)  # file names and labels repeat row after row
def _spreadsheet_text(cell: str | tuple[str, ...]) -> str:
    # The csv module leaves a lone carriage return unquoted, where it would start a new row.
    text = _text(cell).replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def _as_jsonl(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return (encode(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def _as_table(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """Yield aligned lines. The first rows set the widths, and a wider cell later is never cut."""
    lines: Iterator[Sequence[str]] = ([printable(_text(cell)) for cell in row] for row in rows)
    first = [columns, *islice(lines, ROWS_THAT_SET_WIDTHS)]
    widths = [max(map(_width, column)) for column in zip(*first, strict=True)]
    for line in chain(first, lines):
        cells = [
            text + " " * (width - _width(text)) for text, width in zip(line, widths, strict=True)
        ]
        yield "  ".join(cells).rstrip() + "\n"


def _width(text: str) -> int:
    """Return the width in terminal columns: two for a Chinese character, none for an accent."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # slow to import

    return cell_len(text)


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    return LIST_SEPARATOR.join(cell) if isinstance(cell, tuple) else str(cell)
