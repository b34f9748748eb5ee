"""Times as people write them: seconds, mm:ss or hh:mm:ss, with a decimal point or comma."""

import re
import unicodedata
from collections.abc import Iterable

from egolog.errors import EgologError

_SECONDS = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_CLOCK = re.compile(r"(\d+:[0-5]?\d|\d+):[0-5]?\d(\.\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# With decimals after them, or with spaces, separators of thousands can mean nothing else.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(,)\d{3}\.\d+|(\.)\d{3},\d+|([ '\u2019])\d{3}(?:[.,]\d+)?)")


def shows_decimal_comma(cells: Iterable[str]) -> bool:
    """Return whether any cell plainly has a decimal comma, as 4,3 and 0,667 do.

    1,234 does not count, since it may be over a thousand.
    """
    return any(c.rfind(",") > c.rfind(".") and not _MAYBE_THOUSANDS.fullmatch(c) for c in cells)


def read_times(where: str, start: str, end: str, decimal_comma: bool) -> tuple[float, float] | None:
    """Return a row's start and end in seconds, or None if both are empty.

    `decimal_comma` says that some time in the table plainly has one.
    """
    if not start and not end:
        return None
    if not start or not end:
        raise EgologError(f"{where}: only one time is given; give both, or none for the whole file")
    times = read_seconds(where, start, decimal_comma), read_seconds(where, end, decimal_comma)
    if times[1] < times[0]:
        raise EgologError(f"{where}: the end ({end}) is before the start ({start})")
    return times


def read_seconds(where: str, cell: str, decimal_comma: bool) -> float:
    """Return the seconds that a cell gives. `where` locates the cell in error messages."""
    text = unicodedata.normalize("NFKC", cell)  # full-width digits, and no-break spaces
    if _MAYBE_THOUSANDS.fullmatch(text) and ("," in text) != decimal_comma:
        raise EgologError(
            f"{where}: the time {cell!r} may have decimals or thousands; "
            "write all times with a decimal point and no thousands separator"
        )
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2] or grouped[3], "")
    text = text.replace(",", ".")
    if not _SECONDS.fullmatch(text) and not _CLOCK.fullmatch(text):
        raise EgologError(
            f"{where}: {cell!r} is not a time from the start of the file; "
            "write seconds (83.5), mm:ss or hh:mm:ss"
        )
    seconds = 0.0
    for part in text.split(":"):
        seconds = 60 * seconds + float(part)
    return round(seconds, 6)  # so that 1:02.3 is the very same number as 62.3
