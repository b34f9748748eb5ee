"""Colours for a dark ground, as blue, green, red."""

from collections.abc import Mapping, Sequence

import cv2

from egolog.explain.lettering import Colour
from egolog.schema.events import Kind
from egolog.sources.frame import Image

BACKGROUND: Colour = 28, 24, 22
TRACK: Colour = 58, 52, 48
MUTED: Colour = 175, 165, 158
BRIGHT: Colour = 245, 242, 240
WARNING: Colour = 60, 50, 200

_LABEL_COLOURS: tuple[Colour, ...] = (
    *((250, 190, 110), (100, 180, 255), (140, 215, 120), (210, 160, 255), (110, 230, 240)),
    *((255, 165, 185), (215, 220, 100), (135, 140, 255), (165, 195, 215), (100, 225, 190)),
)


def label_colours(labels: Mapping[Kind, Sequence[str]]) -> dict[tuple[Kind, str], Colour]:
    """Return a light colour for each kind and label. Colours repeat after ten labels."""
    keys = [(kind, label) for kind, own in labels.items() for label in own]
    return {key: _LABEL_COLOURS[number % len(_LABEL_COLOURS)] for number, key in enumerate(keys)}


def fill(image: Image, left: int, top: int, width: int, height: int, colour: Colour) -> None:
    """Draw a filled rectangle, unless it has no width. All sizes are in pixels."""
    if width > 0:
        cv2.rectangle(image, (left, top, width, height), colour, cv2.FILLED)
