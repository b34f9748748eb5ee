"""What a label reader yields: statements about files, not yet checked against the footage."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from egolog.schema.events import Kind

KIND_NAMES: dict[str, Kind] = {
    "object": "object",
    "objects": "object",
    "activity": "activity",
    "activities": "activity",
}


@dataclass(frozen=True)
class Row:
    where: str  # for messages: "labels.csv, row 3"
    path: Path
    kind: Kind | Literal["reviewed"] | None  # None goes with the label "none": of every kind
    label: str
    group: str = ""  # empty if not stated
    times: tuple[float, float] | None = None  # start and end in seconds; None for the whole file


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spaces or the way accents are encoded."""
    return "".join(unicodedata.normalize("NFC", name).casefold().split())


def is_none(label: str) -> bool:
    """Whether the label says that there is nothing of interest, and so names no class."""
    return name_key(label) == "none"
