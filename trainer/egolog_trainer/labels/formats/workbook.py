"""The cells of an .xlsx workbook, as the text that they show."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import time, timedelta
from typing import Any

import openpyxl
from defusedxml import DefusedXmlException

from egolog.errors import EgologError
from egolog_trainer.labels.formats.label_file import LabelFile

MAX_UNPACKED_BYTES = 300_000_000
_MAX_CELLS = 30_000_000  # empty ones too, which a single cell far out brings with it
_LAST_ROW = 1_048_576
_ROW_WITH_VALUE = re.compile(rb"</(?:v|is)></c>(?:<c [^>]*/>)*+</row>")
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]* t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)

# It warns of every feature that it would lose on saving, such as drop-down lists.
warnings.filterwarnings("ignore", module="openpyxl")


def worksheets(file: LabelFile) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    """Yield each visible sheet's name for messages, and its numbered rows."""
    with _reported(file):
        _check_unpacked(file)
        book = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=True)
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in shown:
        name = f"{file.path}, sheet {sheet.title}" if len(shown) > 1 else str(file.path)
        yield name, _rows(file, sheet)


@contextmanager
def _reported(file: LabelFile) -> Iterator[None]:
    try:
        yield
    except EgologError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged file causes
        cause = "not an .xlsx workbook, or it is damaged or has a password"
        if isinstance(error.__cause__ or error, DefusedXmlException):
            cause = "it declares XML entities, which are not expanded"
        raise EgologError(f"{file.path}: {cause}; save it again as .xlsx or CSV") from None


def _check_unpacked(file: LabelFile) -> None:
    """Check the limits on size against the unpacked bytes, before anything is parsed.

    Parsing half a million rows would take most of a minute.
    """
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        # zipfile stops at the stated size, so a false one gains nothing.
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise EgologError(
                f"{file.path}: it unpacks to over the {MAX_UNPACKED_BYTES // 10**6} MB that a "
                "workbook may have; save the table as CSV"
            )
        rows = 0
        for member in archive.infolist():
            if "worksheets/" in member.filename:
                with archive.open(member) as packed:
                    xml = packed.read(member.file_size)
                rows += sum(1 for _ in _ROW_WITH_VALUE.finditer(xml))
                if b"<f>" in xml and (cell := _UNCALCULATED.search(xml)):
                    raise EgologError(
                        f"{file.path}: the formula in {cell[1].decode()} has no result; "
                        "open the workbook in a spreadsheet and save it"
                    )
        file.limit_rows(rows - 1)


def _rows(file: LabelFile, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state a wrong size
    cells, has_mm_ss = 0, False
    with _reported(file):
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells += len(row)
            if cells > _MAX_CELLS or number > _LAST_ROW:
                raise EgologError(f"{file.path}: the sheet is too large; save the table as CSV")
            times = [cell for cell in row if isinstance(cell.value, time | timedelta)]
            has_mm_ss = has_mm_ss or any("s" not in cell.number_format.lower() for cell in times)
            if has_mm_ss and any(map(_is_past_a_day, times)):
                raise EgologError(
                    f"{file.path}, row {number}: a time typed as mm:ss is stored as hours from "
                    "24:00 on; format the times as text, or type them as hh:mm:ss"
                )
            yield number, ["" if cell.value is None else _shown(cell) for cell in row]


def _is_past_a_day(cell: Any) -> bool:
    shows_seconds = "s" in cell.number_format.lower()
    return isinstance(cell.value, timedelta) and cell.value.days > 0 and shows_seconds


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, time):
        value = timedelta(0, value.second, value.microsecond, 0, value.minute, value.hour)
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        # Typed as 1:02, stored as an hour and two minutes, and shown as 1:02, which is mm:ss here.
        if "s" not in cell.number_format.lower() and seconds % 60 == 0:
            seconds /= 60
        return f"{seconds:.6f}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
