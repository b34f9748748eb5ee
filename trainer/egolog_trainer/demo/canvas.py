"""Paint shaded shapes into a sprite, and lay sprites over a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from egolog.sources.frame import Image
from egolog.sources.scaling import resized

Colour = tuple[int, int, int]  # blue, green, red
Point = tuple[float, float]  # x to the right, y downwards
Field = NDArray[np.float32]  # one value a pixel
Matrix = NDArray[np.float64]  # (3, 3), affine

OVERSAMPLING = 2


def placement(position: ArrayLike, angle: float = 0.0, scale: float = 1.0) -> Matrix:
    """Return the (3, 3) matrix that scales, turns and then moves the origin to `position`.

    `angle` is in radians, clockwise.
    """
    x, y = np.asarray(position)
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])


def mottle(rng: np.random.Generator, shape: tuple[int, ...], grain: Point) -> Field:
    """Return smooth (height, width) noise of about unit spread, with blobs of `grain` pixels."""
    height, width = shape[:2]
    coarse = rng.standard_normal((int(height / grain[1]) + 2, int(width / grain[0]) + 2), "f4")
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), "f4")


def _coverage(mask: Image) -> Field:
    return np.asarray(mask / 255, np.float32)


def _blurred(field: Field, sigma: float) -> Field:
    return np.asarray(cv2.GaussianBlur(field, (0, 0), sigma * OVERSAMPLING), np.float32)


@dataclass(frozen=True)
class Sprite:
    """A small picture with transparency, which can be drawn at any placement."""

    pixels: Image  # (height, width, 4): BGR times alpha, then alpha; shadow included
    origin: Point  # the pixel that a placement positions
    outline: NDArray[np.float64]  # (n, 2) convex hull about the origin, without the shadow

    def bounds(self, place: Matrix) -> NDArray[np.float64]:
        """Return the sprite's left, top, right and bottom in pixels, once it is placed."""
        points = self.outline @ place[:2, :2].T + place[:2, 2]
        return np.concatenate([points.min(axis=0), points.max(axis=0)])

    def draw(self, picture: Image, place: Matrix) -> None:
        """Blend into a (height, width, 3) picture, touching only the part that is covered."""
        shadow_margin = np.array([-14, -14, 14, 14])
        limits = np.tile(picture.shape[1::-1], 2)
        left, top, right, bottom = (self.bounds(place) + shadow_margin).clip(0, limits).astype(int)
        if left == right or top == bottom:
            return
        to_part = placement((-left, -top)) @ place @ placement(np.negative(self.origin))
        layer = cv2.warpAffine(self.pixels, to_part[:2], (right - left, bottom - top))
        clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
        part = picture[top:bottom, left:right]
        behind = cv2.multiply(part, clear, scale=1 / 255)
        part[:] = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))


class Canvas:
    """A surface for painting one sprite.

    The shape methods return masks, which `paint` fills. Lengths are in sprite pixels from `origin`.
    """

    def __init__(self, width: int, height: int, origin: Point | None = None) -> None:
        self._size = width, height
        self._origin = origin or (width / 2, height / 2)
        self._shape = height * OVERSAMPLING, width * OVERSAMPLING
        self._pixels = np.zeros((*self._shape, 4), np.float32)
        self._rng = np.random.default_rng(0)

    def _at(self, points: ArrayLike) -> NDArray[np.int32]:
        return np.asarray(np.rint(np.add(points, self._origin) * OVERSAMPLING), np.int32)

    def _blank(self) -> Image:
        return np.zeros(self._shape, np.uint8)

    def line(self, points: Sequence[Point], width: float) -> Image:
        mask = self._blank()
        cv2.polylines(mask, [self._at(points)], False, 255, round(width * OVERSAMPLING))
        return mask

    def polygon(self, points: Sequence[Point], rounding: float = 0.5) -> Image:
        """Return the mask of a polygon grown by `rounding` pixels, which rounds its corners."""
        mask = self.line([*points, points[0]], 2 * rounding)
        cv2.fillPoly(mask, [self._at(points)], 255)
        return mask

    def box(self, left: float, top: float, right: float, bottom: float, radius: float = 1) -> Image:
        left, top, right, bottom = left + radius, top + radius, right - radius, bottom - radius
        return self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], radius)

    def oval(self, x: float, y: float, rx: float, ry: float, degrees: float = 0) -> Image:
        mask = self._blank()
        axes = round(rx * OVERSAMPLING), round(ry * OVERSAMPLING)
        cv2.ellipse(mask, self._at((x, y)).tolist(), axes, degrees, 0, 360, 255, cv2.FILLED)
        return mask

    def text(self, words: str, x: float, y: float, height: float) -> Image:
        """Return the mask of some text, centred on (x, y)."""
        mask, font = self._blank(), cv2.FONT_HERSHEY_DUPLEX
        scale = height * OVERSAMPLING / cv2.getTextSize(words, font, 1, 2)[0][1]
        (width, rise), _ = cv2.getTextSize(words, font, scale, 2)
        corner = self._at((x, y)) - (width // 2, -rise // 2)
        cv2.putText(mask, words, corner.tolist(), font, scale, 255, 2)
        return mask

    def paint(
        self,
        mask: Image,
        colour: Colour,
        *,
        bevel: float = 0,
        feather: float = 0,
        texture: float = 0,
        grain: Point = (2, 2),
    ) -> None:
        """Fill a mask with a colour.

        `bevel` rounds the edge as if lit from the upper left, and `texture` is the relative
        strength of noise.
        """
        x, y, width, height = cv2.boundingRect(mask)
        pad = round(3 * OVERSAMPLING * max(bevel, feather))
        part = np.s_[max(y - pad, 0) : y + height + pad, max(x - pad, 0) : x + width + pad]
        cover = _coverage(mask[part])
        shade = 1 + texture * mottle(self._rng, cover.shape, grain)
        if bevel:
            relief = _blurred(cover, bevel)
            down, across = np.gradient(relief * bevel * OVERSAMPLING)
            shade *= 0.55 + 0.45 * relief + 0.5 * (down + across)
        if feather:
            cover = _blurred(cover, feather)
        layer = np.dstack([shade[..., None] * np.array(colour, "f4"), np.full_like(shade, 255)])
        self._pixels[part] += cover[..., None] * (layer - self._pixels[part])

    def sprite(self, shadow: float = 0.45, within: Image | None = None) -> Sprite:
        """Return what is painted, or its part `within` a mask, over a shadow of that opacity."""
        pixels = self._pixels.copy()
        if within is not None:
            pixels *= _blurred(_coverage(within), 1)[..., None]
        alpha = pixels[..., 3]
        hull = cv2.convexHull(cv2.findNonZero((alpha > 127).astype(np.uint8))).reshape(-1, 2)
        cast = np.roll(_blurred(alpha, 2.5), 3 * OVERSAMPLING, axis=(0, 1))
        alpha += shadow * cast * (1 - alpha / 255)
        small = resized(pixels.clip(0, 255).astype(np.uint8), self._size)
        return Sprite(small, self._origin, hull / OVERSAMPLING - self._origin)
