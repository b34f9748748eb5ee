"""How much event F1 is kept when held-out footage is recorded again as another camera would.

The last rows are the footage as recorded, at the paces that a wearable uses to save power.

uv run python benchmarks/other_cameras.py LABELS.csv [--preset NAME]
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from common import figures, held_out_groups
from egolog.commands.printing import show_progress
from egolog.motion.frame_skipper import FrameSkipper
from egolog.recognition.model import Model
from egolog.recognition.recogniser import recognise
from egolog.sources.files import read_frames
from egolog.sources.writer import VideoWriter
from egolog_trainer.evaluation.outcomes import Outcome, apply_model, outcome_of
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.recording import Recording
from egolog_trainer.recipes import load_recipe
from egolog_trainer.training import train_model
from egolog_trainer.workers import in_parallel, no_progress


@dataclass(frozen=True)
class Camera:
    rate: float | None = None  # frames are dropped or repeated to reach it
    scale: float = 1.0
    gains: tuple[float, float, float] = (1, 1, 1)  # blue, green, red


CAMERAS = {
    "as recorded": None,
    "10 fps": Camera(rate=10),
    "30 fps": Camera(rate=30),
    "half size": Camera(scale=0.5),
    "30% darker": Camera(gains=(0.7, 0.7, 0.7)),
    "warmer": Camera(gains=(0.8, 1, 1.15)),
    "cooler": Camera(gains=(1.2, 1, 0.85)),
}
STRIDES = {"live": 1, "warm": 2, "hot": 3}
FIGURES = "object_f1@25", "activity_f1@25", "activity_f1@50"


def record_again(recording: Recording, camera: Camera | None, path: Path) -> Recording:
    if camera is None:
        return recording
    size = tuple(
        2 * round(side * camera.scale / 2) for side in next(read_frames(recording.path)).size
    )
    table = np.clip(np.arange(256)[:, None, None] * np.array(camera.gains), 0, 255).astype(np.uint8)
    written = 0
    with VideoWriter(path, size=size, rate=camera.rate or 30) as video:
        for frame in read_frames(recording.path):
            image = cv2.LUT(frame.bgr(size), table)
            if camera.rate is None:
                video.write(image, frame.time)
            while camera.rate and written / camera.rate <= frame.time + 1e-6:
                video.write(image, written / camera.rate)
                written += 1
    return replace(recording, path=path)


def at_pace(model: Model, recording: Recording, stride: int) -> Outcome:
    return outcome_of(
        model, recording, recognise(model, read_frames(recording.path), FrameSkipper(stride))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--preset", default="standard")
    arguments = parser.parse_args()
    recipe, outcomes = load_recipe(arguments.preset), {name: [] for name in CAMERAS | STRIDES}
    splits = held_out_groups(read_labels([arguments.labels]))
    for training, testing in show_progress(splits, "Folds", len(splits)):
        model = train_model(training, recipe)
        for recording in testing:
            with tempfile.TemporaryDirectory() as scratch:
                jobs = [
                    (recording, c, Path(scratch, f"{n}.mp4"))
                    for n, c in enumerate(CAMERAS.values())
                ]
                copies = list(in_parallel(record_again, jobs, "", no_progress))
                for name, outcome in zip(
                    CAMERAS, apply_model(model, copies, no_progress), strict=True
                ):
                    outcomes[name].append(outcome)
            jobs = [(model, recording, stride) for stride in STRIDES.values()]
            paced = in_parallel(at_pace, jobs, "", no_progress)
            for name, outcome in zip(STRIDES, paced, strict=True):
                outcomes[name].append(outcome)
    results = {name: figures(own) for name, own in outcomes.items()}
    print(f"{'':12}", *(f"{name:>15}" for name in FIGURES))
    for name, own in results.items():
        print(
            f"{name:12}",
            *(f"{own[f]:8.3f} ({own[f] / results['as recorded'][f]:4.0%})" for f in FIGURES),
        )


if __name__ == "__main__":
    main()
