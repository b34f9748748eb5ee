"""The script of a take, which says what the hand does and when.

Positions are in table pixels from the table's centre, with y towards the wearer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from egolog_trainer.demo.sprites import PAINTERS
from egolog_trainer.labels.recording import Span

Vector = NDArray[np.float64]

# Each maps a phase in radians to an offset: x and y in pixels, and a turn in radians.
GESTURES: dict[str, Callable[[float], tuple[float, float, float]]] = {
    "shaking": lambda phase: (0, 17 * np.sin(3 * phase), 0),
    "stirring": lambda phase: (26 * np.cos(1.4 * phase), 26 * np.sin(1.4 * phase), 0),
    "wiping": lambda phase: (58 * np.sin(phase), 0, 0.12 * np.sin(phase)),
}

PLACES = ((-175, -70), (-60, -85), (60, -85), (175, -70), (-160, 50), (160, 50))
WORKPLACE = (0.0, 25.0)
LAP = np.array([70.0, 330.0])  # where the hand waits, out of view
MOVE_SECONDS = 0.7  # to reach, lift, put back or withdraw
EMPTY_REACHES = 5


def _plateau(time: float, start: float, end: float, ramp: float) -> float:
    """Return 1 from `start` to `end`, easing to 0 over `ramp` seconds on either side."""
    level = min(max(1 + min(time - start, end - time) / ramp, 0), 1)
    return level * level * (3 - 2 * level)


@dataclass(frozen=True)
class Pose:
    position: Vector  # of the grip, which is the centre of a held object
    turn: float = 0.0  # radians, by the gesture
    lift: float = 0.0  # 0 on the table, 1 raised


@dataclass(frozen=True)
class Reach:
    """A movement of the hand to `place`, where it rests until `release`."""

    place: Vector
    grasp: float
    release: float

    def pose(self, time: float) -> Pose:
        extent = _plateau(time, self.grasp, self.release, MOVE_SECONDS)
        return Pose(LAP + extent * (self.place - LAP))

    def gaze(self, time: float) -> Vector:
        """The eyes are on the place before the hand is."""
        return 0.6 * self.place * _plateau(time, self.grasp, self.release, 1.6 * MOVE_SECONDS)


@dataclass(frozen=True)
class Handling(Reach):
    """A reach that lifts an object to `workplace`, makes a gesture and puts it back."""

    name: str
    gesture: str
    workplace: Vector
    tempo: float  # radians of phase a second
    vigour: float

    @property
    def spans(self) -> tuple[Span, Span]:
        return (
            Span("object", self.name, self.grasp, self.release),
            Span("activity", self.gesture, *self._gesturing),
        )

    @property
    def _gesturing(self) -> tuple[float, float]:
        return self.grasp + MOVE_SECONDS, self.release - MOVE_SECONDS

    def _lift(self, time: float) -> float:
        return _plateau(time, *self._gesturing, MOVE_SECONDS)

    def pose(self, time: float) -> Pose:
        start, end = self._gesturing
        onset, lift = 0.2, self._lift(time)
        strength = self.vigour * _plateau(time, start + onset, end - onset, onset)
        offset = strength * np.array(GESTURES[self.gesture](self.tempo * (time - start)))
        carried = super().pose(time).position + lift * (self.workplace - self.place)
        return Pose(carried + offset[:2], offset[2], lift)

    def gaze(self, time: float) -> Vector:
        lift = self._lift(time)
        return np.asarray((1 - lift) * super().gaze(time) + lift * np.array(WORKPLACE))


class Script:
    """The place of every object, and one reach for each of `objects` in shuffled order."""

    def __init__(self, rng: np.random.Generator, objects: Sequence[str]) -> None:
        places = rng.permutation(PLACES) + rng.uniform(-10, 10, (len(PLACES), 2))
        self.places: dict[str, Vector] = dict(zip(PAINTERS, places, strict=True))
        self.angles = {name: rng.uniform(-0.45, 0.45) for name in PAINTERS}
        self.reaches: list[Reach] = []
        names = rng.permutation(list(objects)).tolist() or [None] * EMPTY_REACHES
        # Dealt rather than drawn, so that a few takes are sure to teach every gesture.
        gestures = np.resize(rng.permutation(list(GESTURES)), len(names)).tolist()
        self.duration = rng.uniform(1, 2)
        for name, gesture in zip(names, gestures, strict=True):
            grasp = self.duration + MOVE_SECONDS
            release = grasp + 2 * MOVE_SECONDS + rng.uniform(2, 4)
            workplace = WORKPLACE + rng.uniform(-16, 16, 2)
            if name is None:
                self.reaches.append(Reach(workplace, grasp, release))
            else:
                tempo, vigour = 2 * np.pi * rng.uniform(0.85, 1.1), rng.uniform(0.85, 1.15)
                self.reaches.append(
                    Handling(
                        self.places[name], grasp, release, name, gesture, workplace, tempo, vigour
                    )
                )
            self.duration = release + MOVE_SECONDS + rng.uniform(0.8, 1.6)

    def reach(self, time: float) -> Reach:
        """Return the reach that is under way, or else the nearest in time."""
        return min(self.reaches, key=lambda reach: max(reach.grasp - time, time - reach.release))

    def gaze(self, time: float) -> Vector:
        """Return where the wearer looks. The eyes reach each place before the hand does."""
        return np.asarray(np.sum([reach.gaze(time) for reach in self.reaches], axis=0))
