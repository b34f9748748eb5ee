"""One synthetic recording: a script played on a table and filmed from a moving head."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from egolog.errors import EgologError
from egolog.sources.arrays import ArrayFrame
from egolog.sources.frame import Image
from egolog_trainer.demo.canvas import Colour, Matrix, placement
from egolog_trainer.demo.room import KITCHEN, TABLE_CENTRE, Room, cluttered_table
from egolog_trainer.demo.script import Handling, Pose, Script
from egolog_trainer.demo.sprites import PAINTERS, hand_sprites, object_sprite

SIZE = (480, 270)
RATE = 15

SPARE_OBJECT = "banana"  # always on the table, but handled only on request
OBJECTS = tuple(name for name in PAINTERS if name != SPARE_OBJECT)

LIGHT_SKIN: Colour = (160, 186, 232)
DARK_SKIN: Colour = (50, 70, 108)
BLUE_GLOVE: Colour = (220, 160, 90)

SHOULDER = (170, 520)  # the forearm points away from here
LIFTED_SCALE = 1.35  # how much larger a raised hand looks

# The head's sway: slow drift, nodding and tremor, in x, y (pixels), roll (radians) and zoom.
SWAY_HERTZ = np.array([[0.09], [0.4], [1.9]])
SWAY_SIZE = np.array([[20, 10, 0.05, 0.04], [5, 4, 0.012, 0.008], [1.2, 1.2, 0.003, 0]])

NOISE_LEVELS = 5


class Take:
    """Synthetic footage with its truth. The same arguments give the same frames.

    Each of `objects` is handled once. With none, the hand comes and goes empty.
    """

    def __init__(
        self,
        seed: int,
        objects: Sequence[str] = OBJECTS,
        hand: Colour = LIGHT_SKIN,
        room: Room = KITCHEN,
    ) -> None:
        for name in objects:
            if name not in PAINTERS:
                raise EgologError(f"the scene has no {name!r}; it has {', '.join(PAINTERS)}")
        self._seed, self._hand, self._room = seed, hand, room
        rng = np.random.default_rng(seed)
        self._sway_hertz = SWAY_HERTZ * rng.uniform(0.7, 1.3, SWAY_SIZE.shape)
        self._sway_phase = rng.uniform(0, 2 * np.pi, SWAY_SIZE.shape)
        self._script = Script(rng, objects)
        self._handlings = [reach for reach in self._script.reaches if isinstance(reach, Handling)]
        self.duration = int(self._script.duration * RATE) / RATE
        self.spans = tuple(span for handling in self._handlings for span in handling.spans)

    def frames(self) -> Iterator[ArrayFrame]:
        rng = np.random.default_rng([self._seed, 1])
        light = _lighting(rng)
        table = cluttered_table(self._room, rng)
        noise = rng.integers(NOISE_LEVELS, size=(2 * SIZE[1], SIZE[0], 3), dtype=np.uint8)

        @lru_cache(maxsize=1)
        def table_without(absent: str | None) -> Image:
            picture = table.copy()
            for name, place in self._script.places.items():
                if name != absent:
                    lying = placement(TABLE_CENTRE + place, self._script.angles[name])
                    object_sprite(name).draw(picture, lying)
            return picture

        arm, thumb = hand_sprites(self._hand)
        for index in range(round(self.duration * RATE)):
            time = index / RATE
            reach, camera = self._script.reach(time), self._camera(time)
            # The object in turn is drawn apart from the table, to lie between fingers and thumb.
            name = reach.name if isinstance(reach, Handling) else None
            view = camera @ placement(-TABLE_CENTRE)
            picture = np.asarray(cv2.warpAffine(table_without(name), view[:2], SIZE), np.uint8)
            hand = camera @ _hand_placement(reach.pose(time))
            arm.draw(picture, hand)
            if isinstance(reach, Handling):
                object_sprite(reach.name).draw(
                    picture, camera @ self._object_placement(reach, time)
                )
                thumb.draw(picture, hand)
            cv2.multiply(picture, light, picture, scale=1 / 200)
            top = rng.integers(SIZE[1])
            cv2.add(picture, noise[top : top + SIZE[1]], picture)
            yield ArrayFrame(picture, time)

    def box(self, time: float) -> tuple[float, float, float, float] | None:
        """Return the held object's left, top, right and bottom as shares of the frame, or None."""
        for handling in self._handlings:
            if handling.grasp <= time <= handling.release:
                place = self._camera(time) @ self._object_placement(handling, time)
                bounds = object_sprite(handling.name).bounds(place) / np.tile(SIZE, 2)
                left, top, right, bottom = bounds.clip(0, 1).tolist()
                return left, top, right, bottom
        return None

    def _camera(self, time: float) -> Matrix:
        """Return the (3, 3) matrix from the script's positions to frame pixels."""
        waves = np.sin(2 * np.pi * self._sway_hertz * time + self._sway_phase)
        sway = (SWAY_SIZE * waves).sum(axis=0)
        aim = self._script.gaze(time) + sway[:2]
        return placement(np.divide(SIZE, 2), sway[2], 1 + sway[3]) @ placement(-aim)

    def _object_placement(self, handling: Handling, time: float) -> Matrix:
        pose = handling.pose(min(max(time, handling.grasp), handling.release))
        angle = self._script.angles[handling.name] * (1 - 0.5 * pose.lift)
        return _posed(pose, angle)


def _posed(pose: Pose, angle: float) -> Matrix:
    return placement(pose.position, angle + pose.turn, 1 + (LIFTED_SCALE - 1) * pose.lift)


def _hand_placement(pose: Pose) -> Matrix:
    x, y = pose.position - SHOULDER
    return _posed(pose, np.arctan2(x, -y))


def _lighting(rng: np.random.Generator) -> Image:
    """Return (height, width, 3) gains for exposure, warmth and vignetting. 200 means unchanged."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, length) for length in SIZE))
    tint = rng.uniform(0.9, 1.08) * (1 + rng.uniform(-0.05, 0.05) * np.array([-1, 0, 1]))
    vignette = 1 - 0.14 * x**2 - 0.08 * y**2
    return np.asarray(200 * vignette[..., None] * tint, np.uint8)
