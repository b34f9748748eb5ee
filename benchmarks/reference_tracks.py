"""Our trajectories beside those that the authors' Dense Trajectories gave for the same clip.

uv run python benchmarks/reference_tracks.py VIDEO TRAJECTORIES.tsv.gz
"""

import argparse
from pathlib import Path

import msgspec
import numpy as np

from egolog.channels.base import Assets
from egolog.channels.trajectories import Trajectories, descriptors_of
from egolog.motion.pyramid import SCALE_STEP
from egolog.motion.view import FrameSampler
from egolog.saliency.estimator import SaliencyEstimator
from egolog.schema.recipe import Recipe
from egolog.sources.files import read_frames

WIDTHS = (30, 96, 108, 96, 96)
NEAR = 1.0  # pixels between the mean positions of two tracks that match


def our_tracks(video: Path) -> np.ndarray:
    """Return a row for each track: its last frame, level, mean x, mean y and descriptors.

    The video is analysed at its own size.
    """
    width, height = next(read_frames(video)).size
    settings = {
        "name": "",
        "analysis": {
            "pixels": width * height,
            "rate": 60,
            "cue_shrink": 1,
            "flow": "farneback",
            "balance": False,
        },
        "pools": {"all": {}},
        "channels": {"tracks": {"kind": "trajectories", "pools": ["all"]}},
    }
    recipe, rows = msgspec.convert(settings, Recipe), []
    viewer, attention = FrameSampler(recipe.analysis), SaliencyEstimator(recipe)
    channel = Trajectories("tracks", recipe.channels["tracks"], Assets())
    for number, view in enumerate(map(viewer.push, read_frames(video))):
        for level, found in enumerate(channel.follow(view, attention.look(view))):
            where = np.tile([number, level], (len(found.points), 1))
            rows.append(np.hstack([where, found.points.mean(axis=1), *descriptors_of(found)]))
    return np.vstack(rows)


def compare(video: Path, table: Path) -> tuple[int, int, int, dict[str, float]]:
    """Return our count of tracks, theirs, how many match, and each descriptor's median cosine."""
    ours, theirs = our_tracks(video), np.loadtxt(table)
    levels = np.rint(np.log(theirs[:, 6]) / np.log(SCALE_STEP))
    apart = np.linalg.norm(theirs[:, None, 1:3] - ours[:, 2:4], axis=2)
    apart[(theirs[:, None, 0] != ours[:, 0]) | (levels[:, None] != ours[:, 1])] = np.inf
    nearest = apart.argmin(axis=1)
    mutual = (apart.argmin(axis=0)[nearest] == np.arange(len(theirs))) & (apart.min(axis=1) <= NEAR)
    pairs = (
        np.hsplit(rows, np.cumsum(WIDTHS)[:-1])
        for rows in (ours[nearest[mutual], 4:], theirs[mutual, 10:])
    )
    cosines = {
        name: float(
            np.median((a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1))
        )
        for name, a, b in zip(Trajectories.parts, *pairs, strict=True)
    }
    return len(ours), len(theirs), int(mutual.sum()), cosines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("table", type=Path)
    found, wanted, matched, medians = compare(**vars(parser.parse_args()))
    print(f"{found} tracks against {wanted}; {matched} match in frame, scale and place")
    print(*(f"{name:6}{cosine:.4f}" for name, cosine in medians.items()), sep="\n")
