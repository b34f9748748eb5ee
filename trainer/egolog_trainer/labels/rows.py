"""The rows that label readers yield, which are not yet checked against the footage."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from egolog.schema.events import Kind
from egolog.util.names import name_key as name_key

if TYPE_CHECKING:
    from egolog.motion.view import Box

# None marks a "none" that applies to every kind. "unknown" marks a tier that --tier must map.
RowKind = Kind | Literal["reviewed", "ignored", "box", "unknown"] | None

ROUNDING = 1.0  # seconds that a time may be off by, since people round to whole ones
KIND_NAMES: dict[str, Kind] = {
    "object": "object",
    "objects": "object",
    "activity": "activity",
    "activities": "activity",
}


class LabelRow(Struct, frozen=True, gc=False):
    """One statement of a label file about one video or still."""

    where: str  # for messages: "labels.csv, row 3"
    path: Path
    kind: RowKind
    label: str  # in reviewed and ignored rows: the kind that they apply to, or "" for all
    group: str = ""  # empty if not stated
    times: tuple[float, float] | None = None  # start and end in seconds; None for the whole file
    box: "Box | None" = None  # in rows of kind box, and no others
    tier: str = ""  # the name by which --tier knows the row, in formats without a kind column
    overridable: bool = False  # a "none" that gives way to any label, instead of contradicting it
    unplaced: bool = False  # its length is right, but its start depends on an absent video
    source: Path | None = None  # its label file


def is_none(label: str) -> bool:
    """Return whether the label says that there is nothing of interest, and so names no class."""
    return name_key(label) == "none"
