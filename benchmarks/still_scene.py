"""Count the activities that a model finds when each video's last frame is held, with sensor noise.

uv run python benchmarks/still_scene.py MODEL FOOTAGE... [--seconds 300] [--noise 4]

Every frame is analysed, as in a file. A live camera skips a still scene, and would hide the fault.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from egolog import Recogniser, load_model
from egolog.commands.printing import show_progress
from egolog.sources.files import media_files, read_frames
from egolog_trainer.workers import in_parallel

RATE, NOISY_COPIES = 15, 23
RUN_ON_S = 1.0  # an activity that was going on may take this long to end


def activities_while_held(model: Path, video: Path, seconds: float, noise: float) -> list[str]:
    recogniser, events, random = Recogniser(load_model(model)), [], np.random.default_rng(0)
    for frame in read_frames(video):
        events += recogniser.push_frame(frame).events
    last = frame.bgr(frame.size)
    copies = [
        np.clip(last + random.normal(0, noise, last.shape), 0, 255).astype(np.uint8)
        for _ in range(NOISY_COPIES)
    ]
    for number in range(1, round(seconds * RATE)):
        image = copies[random.integers(NOISY_COPIES)]
        events += recogniser.push(image, frame.time + number / RATE).events
    events += recogniser.flush().events
    return [e.label for e in events if e.kind == "activity" and e.end > frame.time + RUN_ON_S]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("footage", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--noise", type=float, default=4, help="its deviation, in grey levels")
    arguments = parser.parse_args()
    videos = media_files(arguments.footage)
    jobs = [(arguments.model, video, arguments.seconds, arguments.noise) for video in videos]
    found = list(in_parallel(activities_while_held, jobs, "Videos", show_progress))
    for video, labels in zip(videos, found, strict=True):
        print(f"{video.name:24}{len(labels):4}", dict(Counter(labels)) or "")


if __name__ == "__main__":
    main()
