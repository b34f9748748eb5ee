"""A label file as the readers get it, within the limits on its size."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from egolog.errors import EgologError
from egolog_trainer.labels.media import MediaFinder
from egolog_trainer.labels.options import ReadOptions

MAX_ROWS = 500_000
MAX_BYTES = 100_000_000
MAX_ROWS_ABOVE_HEADER = 100

_FILLED_LINE = re.compile(r"^[^\w\n]*\w", re.MULTILINE)


class UnknownFormatError(EgologError):
    """Raised for a file in no known format, which may not be meant as labels at all."""


@dataclass(frozen=True)
class LabelFile:
    """A label file, with the options for reading it and the finder for its footage."""

    path: Path
    options: ReadOptions
    finder: MediaFinder

    @cached_property
    def data(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise EgologError(f"{self.path}: cannot be read ({error.strerror})") from None
        if len(data) > MAX_BYTES:
            raise EgologError(
                f"{self.path}: over the {MAX_BYTES // 10**6} MB that a label file may have; "
                "split it into several"
            )
        return data

    @property
    def opening(self) -> bytes:
        return self.data[:200].lstrip(b"\xef\xbb\xbf \t\r\n")

    @cached_property
    def text(self) -> str:
        try:
            text = self.data.decode("utf-8-sig")
        except UnicodeDecodeError:
            error = UnknownFormatError if self.path.suffix.lower() == ".txt" else EgologError
            raise error(
                f'{self.path}: not text in UTF-8; save it as UTF-8, or a table as "CSV UTF-8"'
            ) from None
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def lines(self) -> list[str]:
        """The file's lines, for a format that has one row on each."""
        if self.text.count("\n") > MAX_ROWS:  # spreadsheets can save a million empty ones
            self.limit_rows(sum(1 for _ in _FILLED_LINE.finditer(self.text)) - 1)
        return self.text.rstrip("\n").split("\n")

    def limit_rows(self, count: int) -> None:
        if count > MAX_ROWS:
            raise EgologError(
                f"{self.path}: over the {MAX_ROWS:,} rows that a label file may have; "
                "split it into several"
            )

    def starts_like(self, line: re.Pattern[str]) -> bool:
        return bool(line.fullmatch(next(filter(None, map(str.strip, self.lines)), "")))

    def matches(self, line: re.Pattern[str], example: str) -> Iterator[tuple[str, re.Match[str]]]:
        """Yield the location for messages, and the match, of each line that is not blank."""
        for number, text in enumerate(map(str.strip, self.lines), 1):
            where = f"{self.path}, line {number}"
            if match := line.fullmatch(text):
                yield where, match
            elif text:
                raise EgologError(f"{where}: {text[:60]!r} is not of the form {example!r}")

    def beside(self, name: str) -> "LabelFile":
        """Return the label file called `name` in the same folder."""
        return LabelFile(self.path.with_name(name), self.options, self.finder)

    def find(self, *names: str, any_ending: bool = False) -> Path:
        """Return the path of the footage that this file calls by any of `names`."""
        return self.finder.find(self.path, *names, any_ending=any_ending)
