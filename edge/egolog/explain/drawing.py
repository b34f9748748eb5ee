"""Drawing on images: the colour palette, filled rectangles, and text in any script."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from anyascii import anyascii

from egolog.errors import EgologError
from egolog.schema.events import Kind
from egolog.sources.frame import Image

Colour = tuple[int, int, int]  # blue, green, red

BACKGROUND: Colour = 28, 24, 22
TRACK: Colour = 58, 52, 48
MUTED: Colour = 175, 165, 158
BRIGHT: Colour = 245, 242, 240
WARNING: Colour = 60, 50, 200

_LABEL_COLOURS: tuple[Colour, ...] = (
    *((250, 190, 110), (100, 180, 255), (140, 215, 120), (210, 160, 255), (110, 230, 240)),
    *((255, 165, 185), (215, 220, 100), (135, 140, 255), (165, 195, 215), (100, 225, 190)),
)
_WEIGHT = 450
_IN_NO_FONT = "\U0010ffff"


class TextRenderer:
    """Draws text in a given font or in OpenCV's, which has Latin, Cyrillic, Hebrew and Arabic.

    Text with a letter that the font lacks is romanised, where OpenCV would draw question marks.
    """

    def __init__(self, font: Path | None = None) -> None:
        self._face = cv2.FontFace("sans")
        if font and not (font.is_file() and self._load(font)):
            raise EgologError(f"{font}: not a TrueType or OpenType font")
        self.legible = lru_cache(1024)(self._legible)

    def width(self, text: str, size: int) -> int:
        """Return the width of `text` in pixels, at a font size in pixels."""
        return self._width(self.legible(text), size)

    def write(
        self,
        image: Image,
        text: str,
        at: tuple[int, int],
        size: int,
        colour: Colour,
        max_width: int,
    ) -> None:
        """Draw text whose baseline starts at `at`, shortened to fit in `max_width` pixels."""
        whole = shown = self.legible(text)
        keep = len(whole)
        while keep and (width := self._width(shown, size)) > max_width:
            keep = min(keep - 1, keep * max(max_width, 0) // width)
            shown = whole[:keep].rstrip() + "…"
        if keep:
            cv2.putText(image, shown, at, colour, self._face, size, _WEIGHT)

    def _load(self, font: Path) -> bool:
        # OpenCV accepts any file, and draws with its own font if that is none.
        own = self._drawn("Ra1?")
        return self._face.set(str(font.absolute())) and self._drawn("Ra1?") != own

    def _legible(self, text: str) -> str:
        """Return `text` without control characters, romanised if the font lacks a letter."""
        text = " ".join(unicodedata.normalize("NFC", text).split())
        text = "".join(char for char in text if unicodedata.category(char) not in ("Cc", "Cs"))
        missing = self._drawn(_IN_NO_FONT)
        if any(not char.isascii() and self._drawn(char) == missing for char in text):
            return anyascii(text) or text
        return text

    def _width(self, text: str, size: int) -> int:
        return int(cv2.getTextSize((0, 0), text, (0, 0), self._face, size, _WEIGHT)[2])

    def _drawn(self, text: str) -> bytes:
        image = np.zeros((32, 64), np.uint8)
        cv2.putText(image, text, (4, 22), (255,), self._face, 16, _WEIGHT)
        return image.tobytes()


def label_colours(labels: Mapping[Kind, Sequence[str]]) -> dict[tuple[Kind, str], Colour]:
    """Return a light colour for each kind and label. Colours repeat after ten labels."""
    keys = [(kind, label) for kind, own in labels.items() for label in own]
    return {key: _LABEL_COLOURS[number % len(_LABEL_COLOURS)] for number, key in enumerate(keys)}


def fill(image: Image, left: int, top: int, width: int, height: int, colour: Colour) -> None:
    """Draw a filled rectangle, unless it has no width. All sizes are in pixels."""
    if width > 0:
        cv2.rectangle(image, (left, top, width, height), colour, cv2.FILLED)
