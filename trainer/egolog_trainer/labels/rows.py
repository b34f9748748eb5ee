"""What a label reader yields: statements about files, not yet checked against the footage."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from egolog.motion.view import Box
from egolog.schema.events import Kind

RowKind = Kind | Literal["reviewed", "box"] | None  # None goes with the label "none": of every kind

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
    kind: RowKind
    label: str
    group: str = ""  # empty if not stated
    times: tuple[float, float] | None = None  # start and end in seconds; None for the whole file
    box: Box | None = None  # in rows of kind box, and no others


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spaces or the way accents are encoded."""
    return "".join(unicodedata.normalize("NFC", name).casefold().split())


def is_none(label: str) -> bool:
    """Whether the label says that there is nothing of interest, and so names no class."""
    return name_key(label) == "none"
