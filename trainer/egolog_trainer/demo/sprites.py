"""The things on the table, and the hand that picks them up."""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from egolog_trainer.demo.canvas import Canvas, Colour, Sprite

WHITE, INK, GOLD = (240, 243, 245), (36, 32, 30), (90, 200, 240)
SLEEVE = (104, 78, 62)


def _mug(c: Canvas) -> None:
    glaze = (190, 115, 35)
    c.paint(c.oval(-31, 2, 21, 22) & ~c.oval(-31, 2, 13, 14), glaze, bevel=2)
    body = c.box(-30, -26, 30, 28) | c.oval(0, 27, 30, 13)
    c.paint(body, glaze, bevel=7, texture=0.02)
    for row, column in product(range(4), range(4)):
        x = 14 * column - 24 + 7 * (row % 2)
        c.paint(c.oval(x, 11 * row - 2 - x * x / 90, 3, 3), WHITE)
    c.paint(c.oval(0, -26, 30, 15), WHITE, bevel=1)
    hollow = c.oval(0, -26, 26, 12)
    c.paint(hollow, (185, 192, 198))
    c.paint(hollow & c.oval(0, -21, 25, 11), (22, 44, 78), texture=0.1)


def _book(c: Canvas) -> None:
    c.paint(c.box(-35, -43, 38, 49, 2), (205, 225, 232), texture=0.08, grain=(40, 1))
    c.paint(c.box(-38, -48, 35, 43, 2), (62, 112, 30), bevel=1.5, texture=0.06)
    c.paint(c.box(-38, -48, -29, 43), (40, 72, 18), bevel=1.5)
    c.paint(c.line([(-24, -42), (30, -42), (30, 37), (-24, 37), (-24, -42)], 1), GOLD)
    c.paint(c.text("ATLAS", 3, -29, 12), GOLD)
    for radius in (18, 12, 5):
        c.paint(c.oval(3, 7, radius, 18) & ~c.oval(3, 7, radius - 1.5, 16.5), GOLD)
    for y, half in ((-2, 14), (7, 17), (16, 14)):
        c.paint(c.line([(3 - half, y), (3 + half, y)], 1), GOLD)


def _phone(c: Canvas) -> None:
    c.paint(c.box(-25, -47, 25, 47, 8), (150, 146, 142), bevel=1)
    c.paint(c.box(-23.5, -45.5, 23.5, 45.5, 7), INK)
    c.paint(c.box(-21, -40, 21, 41, 3), (95, 42, 50), texture=0.2, grain=(40, 40))
    c.paint(c.text("9:05", 0, -29, 11), WHITE)
    icons = [(90, 205, 80), (245, 170, 50), GOLD, WHITE, (90, 80, 240)]
    for index, (y, x) in enumerate(product((-16, -2, 12, 26), (-17, -4.5, 8))):
        c.paint(c.box(x, y, x + 9, y + 9, 2.5), icons[index % len(icons)])


def _apple(c: Canvas) -> None:
    fruit = c.oval(-10, 3, 26, 33, -14) | c.oval(10, 3, 26, 33, 14)
    c.paint(fruit, (42, 40, 215), bevel=9, texture=0.09, grain=(3, 22))
    c.paint(c.oval(-15, -10, 4, 8, 25), (205, 210, 255), feather=3)
    c.paint(c.oval(0, -21, 8, 3), (25, 50, 90), feather=2)
    c.paint(c.line([(0, -21), (0, -31), (-4, -40)], 3), (25, 55, 85))
    c.paint(c.oval(14, -35, 14, 6, -22), (55, 165, 75), bevel=2)
    c.paint(c.line([(1, -30), (24, -39)], 0.5), (110, 210, 150))


def _pill_box(c: Canvas) -> None:
    c.paint(c.box(-50, -29, 50, 29, 5), WHITE, bevel=2)
    c.paint(c.box(-49, -28, -22, 28, 4), (165, 60, 150), bevel=1)
    c.paint(c.line([(-43, 0), (-29, 0)], 5) | c.line([(-36, -7), (-36, 7)], 5), WHITE)
    c.paint(c.text("PILLS", 13, -15, 14), (140, 45, 125))
    for x in (-10, 5, 20, 35):
        c.paint(c.line([(x - 3, 17), (x, 10)], 7), (200, 170, 40), bevel=1)
        c.paint(c.line([(x, 10), (x + 3, 3)], 7), (40, 130, 250), bevel=1)


def _banana(c: Canvas) -> None:
    peel = c.oval(0, -8, 50, 34) & ~c.oval(0, -27, 54, 28)
    c.paint(peel, (60, 215, 248), bevel=4, texture=0.04)
    ridge = [(x, 15 - x * x / 85) for x in np.linspace(-44, 44, 12).tolist()]
    c.paint(c.line(ridge, 1), (40, 160, 205), feather=0.5)
    c.paint(c.line([(-47, -12), (-51, -23)], 5), (40, 115, 115), bevel=1)
    c.paint(c.oval(48, -13, 2.5, 3), (25, 45, 65))
    for x, y in np.random.default_rng(0).uniform((-24, 4), (24, 20), (12, 2)):
        c.paint(c.oval(x, y, 1, 0.5), (30, 90, 140))


PAINTERS: dict[str, Callable[[Canvas], None]] = {
    "mug": _mug,
    "book": _book,
    "phone": _phone,
    "apple": _apple,
    "pill box": _pill_box,
    "banana": _banana,
}


@cache
def object_sprite(name: str) -> Sprite:
    canvas = Canvas(132, 132)
    PAINTERS[name](canvas)
    return canvas.sprite()


@cache
def hand_sprites(colour: Colour) -> tuple[Sprite, Sprite]:
    """Return a right arm pointing up, and its thumb alone, to draw in front of what is held.

    The origin is where the centre of the held object goes.
    """
    c = Canvas(170, 440, origin=(50, 50))

    def toned(factor: float) -> Colour:
        return round(colour[0] * factor), round(colour[1] * factor), round(colour[2] * factor)

    fingers = [
        ([(72, 52), (77, 28), (73, 9)], 12),
        ([(60, 44), (63, 12), (56, -11)], 14),
        ([(47, 42), (47, 6), (38, -20)], 15),
        ([(33, 46), (31, 10), (21, -12)], 15),
    ]
    thumb = c.line([(30, 80), (11, 56)], 23) | c.line([(11, 56), (3, 42), (1, 26)], 17)
    palm = c.polygon([(33, 42), (56, 40), (71, 50), (69, 80), (61, 104), (39, 102), (29, 78)], 8)
    forearm = c.polygon([(36, 98), (66, 98), (84, 200), (32, 200)], 4)
    for joints, width in fingers:
        c.paint(c.line(joints, width), colour, bevel=3, texture=0.02)
        x, y = joints[1]
        c.paint(c.line([(x - 3, y + 1), (x + 3, y)], 0.5), toned(0.75))
    c.paint(palm | forearm | thumb, colour, bevel=4.5, texture=0.02)
    for joints, width in fingers:  # smooth over the edge where each finger meets the palm
        (x, y), (next_x, _) = joints[:2]
        c.paint(c.line([(x, y + 3), ((3 * x + next_x) / 4, y - 13)], width - 5), colour, feather=1)
        c.paint(c.line([(x, y + 6), (36 + x / 4, 86)], 1), toned(0.88), feather=1.2)  # tendon
    c.paint(c.oval(1, 27, 4.5, 6), toned(1.15), bevel=0.7)
    c.paint(c.line([(0, 44), (8, 41)], 0.5), toned(0.75))
    sleeve = c.polygon([(31, 160), (79, 156), (104, 370), (18, 370)], 6)
    c.paint(sleeve, SLEEVE, bevel=7, texture=0.08, grain=(30, 12))
    c.paint(c.box(26, 148, 83, 168, 4), SLEEVE, bevel=2, texture=0.15, grain=(2, 30))
    return c.sprite(), c.sprite(shadow=0, within=c.line([(1, 24), (4, 44), (30, 84)], 27))
