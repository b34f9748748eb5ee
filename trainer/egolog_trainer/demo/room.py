"""The table top and its clutter."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from egolog.sources.frame import Image
from egolog_trainer.demo.canvas import Canvas, Colour, Field, Sprite, mottle, placement
from egolog_trainer.demo.sprites import INK, WHITE

TABLE_SIZE = (1000, 700)  # pixels, well beyond all that the camera sees
TABLE_CENTRE = np.divide(TABLE_SIZE, 2)


@dataclass(frozen=True)
class Room:
    surface: Literal["wood", "cloth"]
    colour: Colour
    clutter_seed: int


KITCHEN = Room("wood", (98, 142, 184), clutter_seed=1)
CAFE = Room("cloth", (196, 186, 160), clutter_seed=2)


def _wood(rng: np.random.Generator) -> Field:
    shape, plank = TABLE_SIZE[::-1], 100
    rings = np.sin(7 * mottle(rng, shape, (420, 36)))
    shade = 1 + 0.04 * rings + 0.035 * mottle(rng, shape, (36, 1.5))
    for top in range(0, shape[0], plank):
        board = np.roll(shade[top : top + plank], rng.integers(shape[1]), axis=0)
        shade[top : top + plank] = board * rng.uniform(0.92, 1.06)
        shade[top : top + 2] *= 0.62
    return np.asarray(shade, np.float32)


def _cloth(rng: np.random.Generator) -> Field:
    shape = TABLE_SIZE[::-1]
    y, x = np.indices(shape) + 1.5 * mottle(rng, shape, (90, 90))
    checks = 0.16 * (x // 26 % 2 + y // 26 % 2)
    weave = mottle(rng, shape, (6, 1)) + mottle(rng, shape, (1, 6))
    return np.asarray(1.1 - checks + 0.025 * weave, np.float32)


def _note(c: Canvas, colour: Colour) -> None:
    c.paint(c.box(-27, -33, 27, 33), (205, 226, 232), bevel=0.7)
    for row, length in enumerate((30, 40, 24, 36, 18, 33)):
        scrawl = [(x - 20.0, 9 * row - 23 + 1.5 * np.sin(x * x)) for x in range(length)]
        c.paint(c.line(scrawl, 0.5), colour)


def _pen(c: Canvas, colour: Colour) -> None:
    c.paint(c.polygon([(-46, 0), (-35, -2.5), (-35, 2.5)]), INK)
    c.paint(c.box(-35, -3.5, 44, 3.5, 2), colour, bevel=1.5)
    c.paint(c.line([(22, 0), (41, 0)], 1.5), WHITE)


def _coaster(c: Canvas, colour: Colour) -> None:
    c.paint(c.oval(0, 0, 27, 27), colour, bevel=1.5)
    c.paint(c.oval(0, 0, 22, 22), (110, 155, 190), texture=0.14)


def _key(c: Canvas, colour: Colour) -> None:
    teeth = c.box(8, 0, 11, 6) | c.box(14, 0, 17, 7) | c.box(20, 0, 23, 5)
    c.paint(c.box(-8, -2.5, 25, 2.5) | teeth, (205, 205, 200), bevel=1)
    c.paint(c.oval(-15, 0, 10, 10) & ~c.oval(-18, 0, 3, 3), colour, bevel=1.5)


def _clutter(rng: np.random.Generator) -> list[Sprite]:
    sprites = []
    for painter in (_note, _coaster, _pen, _key) * 2:
        canvas = Canvas(116, 92)
        blue, green, red = rng.integers(50, 170, 3).tolist()
        painter(canvas, (blue, green, red))
        sprites.append(canvas.sprite(shadow=0.3))
    return sprites


@cache
def _furnishings(room: Room) -> tuple[Image, list[Sprite]]:
    rng = np.random.default_rng(room.clutter_seed)
    shade = {"wood": _wood, "cloth": _cloth}[room.surface](rng)
    return (shade[..., None] * room.colour).clip(0, 255).astype(np.uint8), _clutter(rng)


def cluttered_table(room: Room, rng: np.random.Generator) -> Image:
    """Return a picture of the table. The room decides what lies on it, and `rng` decides where."""
    surface, clutter = _furnishings(room)
    table = surface.copy()
    cells = np.mgrid[-330:331:132, -190:191:127].reshape(2, -1).T
    for index, cell in enumerate(rng.permutation(cells)[: 2 * len(clutter)]):
        position = TABLE_CENTRE + cell + rng.uniform(-30, 30, 2)
        clutter[index % len(clutter)].draw(table, placement(position, rng.uniform(0, 2 * np.pi)))
    return table
