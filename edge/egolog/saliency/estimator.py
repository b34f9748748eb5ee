"""The saliency of each time step: the recipe's cues, fused into one map for each pool."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from egolog.motion.view import View
from egolog.numeric import Floats
from egolog.saliency import tensor
from egolog.saliency.compacting import compact
from egolog.saliency.fusion import fuse
from egolog.saliency.geometric import box_cue, geometric_cue
from egolog.saliency.hand import hand_cue
from egolog.saliency.spatial import spatial_cue
from egolog.saliency.temporal import temporal_cue
from egolog.schema.recipe import CueName, Recipe

_SINGLE_IMAGE_CUES = ("spatial", "hand")


class Saliency(dict[str, Floats]):
    """Maps a pool's name to its (H, W) saliency map, which is computed on first access."""

    def __init__(
        self,
        maps: Mapping[str, Floats] | None = None,
        make: Callable[[str], tuple[Floats, bool]] | None = None,
    ) -> None:
        super().__init__(maps or {})
        self._make, self._blank = make, set[str]()

    def is_blank(self, pool: str) -> bool:
        """Return whether the pool's map is uniform because none of its cues was available."""
        return self[pool] is not None and pool in self._blank

    def __missing__(self, pool: str) -> Floats:
        if self._make is None:
            raise KeyError(pool)
        self[pool], is_blank = self._make(pool)
        if is_blank:
            self._blank.add(pool)
        return self[pool]


class SaliencyEstimator:
    """Computes a recipe's cues for each frame of a stream, and fuses them for each pool.

    A cue that a frame cannot give, such as motion in a still, is left out of the fusion.
    """

    def __init__(self, recipe: Recipe, arm_colours: Floats | None = None) -> None:
        self._arm_colours = arm_colours
        self._pools, self._settings = recipe.used_pools, recipe.cues
        cues: dict[CueName, Callable[[View], Floats | None]] = {
            "spatial": self._spatial,
            "temporal": self._temporal,
            "geometric": self._geometric,
            "hand": self._hand,
            "boxes": lambda view: box_cue(view.cue_size, view.boxes),
            "tensor-h": partial(self._invariant, 0),
            "tensor-s": partial(self._invariant, 1),
            "tensor-k": partial(self._invariant, 2),
        }
        self._cues = {name: cues[name] for name in recipe.used_cues}
        self._last_temporal: tuple[float, Floats] | None = None
        self._tensor = tensor.StructureTensor()
        self.lag_frames = tensor.LAG if any(cue.startswith("tensor") for cue in self._cues) else 0

    def look_ahead(self, view: View) -> None:
        """Feed the structure tensor. Call it for every frame, `lag_frames` before `look`."""
        self._tensor.push(view.grey)

    def end_run(self) -> None:
        """Reset the structure tensor at the end of an unbroken run of frames."""
        self._tensor = tensor.StructureTensor()

    def look(self, view: View) -> Saliency:
        """Return the saliency maps of a frame. Frames must come in order of time."""
        # Cues with state must be updated now. Single-image cues are computed only if needed.
        cues = {
            name: find(view) for name, find in self._cues.items() if name not in _SINGLE_IMAGE_CUES
        }
        return Saliency(make=partial(self._fused, view, cues))

    def _fused(
        self, view: View, cues: dict[CueName, Floats | None], name: str
    ) -> tuple[Floats, bool]:
        """Return a pool's fused map, and whether all of its cues were unavailable."""
        pool = self._pools[name]
        cues |= {cue: self._cues[cue](view) for cue in pool.cues if cue not in cues}
        present = [level for cue in pool.cues if (level := cues[cue]) is not None]
        fused = fuse(present or [np.ones(view.cue_size[::-1], np.float32)], pool)
        if self._settings.look_away and present:
            fused = (1 - fused / max(fused.max(), 1e-9)) ** 8
        return fused, bool(pool.cues) and not present

    def _invariant(self, which: int, view: View) -> Floats | None:
        invariants = self._tensor.invariants
        return None if invariants is None else tensor.tensor_cue(invariants[which], view.cue_size)

    def _spatial(self, view: View) -> Floats:
        return compact(spatial_cue(view.small), self._settings)

    def _hand(self, view: View) -> Floats | None:
        return None if self._arm_colours is None else hand_cue(view.small, self._arm_colours)

    def _geometric(self, view: View) -> Floats:
        motion = view.motion if self._settings.lead_s else None
        return geometric_cue(view.cue_size, None if motion is None else motion.pan, self._settings)

    def _temporal(self, view: View) -> Floats | None:
        settings = self._settings
        if view.motion is None:
            self._last_temporal = None
            return None
        cue = temporal_cue(view.motion, settings.full_speed, settings.verify_motion)
        cue = compact(cue, settings)
        if (
            self._last_temporal
            and settings.motion_memory_s
            and self._last_temporal[1].shape == cue.shape
        ):
            then, earlier = self._last_temporal
            cue = cue + (earlier - cue) * math.exp((then - view.time) / settings.motion_memory_s)
        self._last_temporal = view.time, cue
        return cue
