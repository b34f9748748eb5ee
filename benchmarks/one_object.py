"""Teaching one object alone, from three takes of it and one of empty hands.

uv run python benchmarks/one_object.py LABELS.csv [--preset NAME]

Each object that several videos show is taught in turn, from all of those but the last. It is found
in a video if one of its events lies mostly within its labels.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from egolog.commands.printing import show_progress
from egolog_trainer.evaluation.outcomes import Outcome, apply_model
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.targets import covered
from egolog_trainer.recipes import load_recipe
from egolog_trainer.training import train_model
from egolog_trainer.workers import no_progress
from teaching import choose_clips, cut, read_objects

TAKE_S = 6.0  # as long as `egolog teach` records


def is_found(label: str, outcome: Outcome) -> bool:
    spans = [(s.start, s.end) for s in outcome.recording.spans if s.label == label]
    return any(covered(np.linspace(e.start, e.end), spans).mean() > 0.5 for e in outcome.events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--preset", default="standard")
    arguments = parser.parse_args()
    recipe, recordings = load_recipe(arguments.preset), read_objects(arguments.labels)
    videos = Counter(label for r in recordings for label in {span.label for span in r.spans})
    labels = sorted(label for label, count in videos.items() if count > 1)
    logged, found, held_out = [], [], []
    for label in show_progress(labels, "Objects", len(labels)):
        having = [r for r in recordings if any(span.label == label for span in r.spans)]
        clips = list(choose_clips(having[:-1], TAKE_S))
        takes = [c for c in clips if c[0] == label] + [c for c in clips if c[0] == "none"][:1]
        with tempfile.TemporaryDirectory() as scratch:
            for number, (name, source, start, end) in enumerate(takes):
                cut(source, [(Path(scratch, name, f"{number}.mp4"), start, end)])
            model = train_model(read_labels([Path(scratch)]), recipe)
        outcomes = dict(zip(recordings, apply_model(model, recordings, no_progress), strict=True))
        lacking = [r for r in recordings if r not in having]
        seconds = sum(e.end - e.start for r in lacking for e in outcomes[r].events)
        logged.append(seconds / sum(r.duration for r in lacking))
        found += [is_found(label, outcomes[r]) for r in having]
        held_out.append(found[-1])
    for label, share, hit in zip(labels, logged, held_out, strict=True):
        print(f"{label:12}{share:6.1%}  {'found' if hit else 'missed'} in its held-out video")
    print(f"Logged for {np.mean(logged):.1%} of the time in videos that lack it")
    print(f"Found in {sum(found)} of the {len(found)} videos that have it")
    print(f"Found in {sum(held_out)} of the {len(held_out)} that gave no take")


if __name__ == "__main__":
    main()
