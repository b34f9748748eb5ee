"""Drawing on images: the colour palette, filled rectangles, and text in any script."""

import unicodedata
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from anyascii import anyascii

from egolog.errors import EgologError
from egolog.sources.frame import Image

Colour = tuple[int, int, int]  # blue, green, red

_WEIGHT = 450
_IN_NO_FONT = "\U0010ffff"


class Lettering:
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
        """Draw a line of text whose baseline starts at `at`, shortened to fit `max_width` pixels."""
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
