"""Teaching from little: a few short clips of each object, tested on a continuous held-out video.

uv run python benchmarks/teaching.py LABELS.csv [--elsewhere FOLDER] [--preset NAME] [--corrections]

The clips are the middles of up to three labelled spans, from different videos where possible.
Footage in FOLDER is taken to hold none of the objects, so every event there counts as false.
With --corrections, the model is then run on the other videos, its events are confirmed, relabelled
or deleted by the true labels as a person would, and it is trained again with that export added.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np

from common import figures, held_out_groups
from egolog.commands.printing import show_progress
from egolog.log.queries import EVERYONE, MissingError
from egolog.log.store import EventLog
from egolog.recognition.model import Model
from egolog.schema.records import Record
from egolog.sources.files import duration, media_files, read_frames
from egolog.sources.writer import VideoWriter
from egolog.util.intervals import merged
from egolog.util.tables import Format, format_rows
from egolog_hub.diaries.local import LocalDiaries
from egolog_hub.exports.corrections import LABEL_COLUMNS, correction_rows
from egolog_trainer.evaluation.outcomes import Outcome, apply_model
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.recording import Recording
from egolog_trainer.labels.targets import covered
from egolog_trainer.recipes import load_recipe
from egolog_trainer.training import train_model
from egolog_trainer.workers import in_parallel, no_progress

CLIPS, SECONDS, SHORTEST_S = 3, 4.0, 1.0


def read_objects(labels: Path) -> list[Recording]:
    """Return the recordings of a label table, with the labels of objects alone."""
    return [
        replace(
            r, spans=tuple(s for s in r.spans if s.kind == "object"), kinds=r.kinds & {"object"}
        )
        for r in read_labels([labels])
    ]


def choose_clips(
    recordings: Sequence[Recording], seconds: float = SECONDS
) -> Iterator[tuple[str, Path, float, float]]:
    """Yield each clip's label, file, start and end. Gaps between objects give empty hands."""
    options = defaultdict(list)
    for recording in recordings:
        spans = defaultdict(list)
        for span in recording.spans:
            spans[span.label].append((span.start, span.end))
        busy = [
            (0, 0),
            *merged(s for own in spans.values() for s in own),
            (recording.duration,) * 2,
        ]
        spans["none"] = [(before[1], after[0]) for before, after in pairwise(busy)]
        for label, own in spans.items():
            for rank, (start, end) in enumerate(sorted(own, key=lambda s: s[0] - s[1])):
                if end - start >= SHORTEST_S:
                    options[label].append((rank, start - end, recording.path, start, end))
    for label, own in options.items():
        for *_, path, start, end in sorted(own)[:CLIPS]:
            spare = max(end - start - seconds, 0) / 2
            yield label, path, start + spare, end - spare


def cut(source: Path, clips: Sequence[tuple[Path, float, float]]) -> None:
    frames = list(read_frames(source))
    size = tuple(side // 2 * 2 for side in frames[0].size)
    for path, start, end in clips:
        path.parent.mkdir(parents=True, exist_ok=True)
        with VideoWriter(path, size=size, rate=15) as video:
            for frame in (frame for frame in frames if start <= frame.time < end):
                video.write(frame.bgr(size), frame.time - start)


def idle_share_labelled(outcomes: Sequence[Outcome]) -> float:
    """Return the share of the time without a handled object that has an event."""
    idle, labelled = [], []
    for outcome in outcomes:
        ticks = np.arange(0, outcome.recording.duration, 0.1)
        idle.append(~covered(ticks, ((s.start, s.end) for s in outcome.recording.spans)))
        labelled.append(covered(ticks, ((e.start, e.end) for e in outcome.events)))
    return np.hstack(labelled)[np.hstack(idle)].mean()


def corrected(model: Model, recordings: Sequence[Recording], folder: Path) -> list[Recording]:
    """Return what `egolog export corrections` gives once every event has been reviewed."""
    outcomes = apply_model(model, recordings, no_progress)
    with patch.dict(os.environ, EGOLOG_HOME=tempfile.mkdtemp(dir=folder)):
        with EventLog.open_for_writing() as log:
            for outcome in outcomes:
                recording = outcome.recording
                found = {"events": outcome.events, "coverage": outcome.coverage}
                log.replace_recording(
                    source=recording.path, content=recording.content, model="", **found
                )
                for event in log.writer.records(recording.content):
                    with suppress(MissingError):  # an earlier correction may have absorbed it
                        if event.kind == "object":
                            log.correct_event(event.id, true_label(event, recording))
        with (diaries := LocalDiaries()).reading() as database:
            lines = format_rows(
                LABEL_COLUMNS, correction_rows(diaries, database, EVERYONE), Format.CSV
            )
            (folder / "corrections.csv").write_text("".join(lines), encoding="utf-8")
    return read_labels([folder / "corrections.csv"])


def true_label(event: Record, recording: Recording) -> str | None:
    """Return the event's label if it is true for half of the event, or else another that is."""
    ticks = np.linspace(*event.span, 50)
    for label in (event.label, *sorted({span.label for span in recording.spans})):
        if (
            covered(ticks, ((s.start, s.end) for s in recording.spans if s.label == label)).mean()
            >= 0.5
        ):
            return label
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--elsewhere", type=Path)
    parser.add_argument("--corrections", action="store_true")
    arguments = parser.parse_args()
    recipe = load_recipe(arguments.preset)
    recordings = read_objects(arguments.labels)
    others = media_files([arguments.elsewhere] if arguments.elsewhere else [])
    elsewhere = [Recording(path, "", duration(path), (), frozenset()) for path in others]
    splits = [([*choose_clips(taught)], tested) for taught, tested in held_out_groups(recordings)]
    with tempfile.TemporaryDirectory() as scratch:
        files, cuts = {}, defaultdict(list)
        for number, clip in enumerate(sorted({clip for clips, _ in splits for clip in clips})):
            label, source, start, end = clip
            files[clip] = Path(scratch, label, f"{number}.mp4")
            cuts[source].append((files[clip], start, end))
        list(in_parallel(cut, [*cuts.items()], "Cutting clips", show_progress))
        by_file = {r.path: r for r in read_labels([Path(scratch)])}
        second = ("With corrections", True) if arguments.corrections else ("Positives only", False)
        for name, empty_hands in (("With empty hands", True), second):
            outcomes, strays = [], []
            for clips, tested in show_progress(splits, name, len(splits)):
                taught = [by_file[files[clip].resolve()] for clip in clips]
                model = train_model([r for r in taught if r.spans or empty_hands], recipe)
                if name == "With corrections":
                    seen = [recording for recording in recordings if recording not in tested]
                    model = train_model([*taught, *corrected(model, seen, Path(scratch))], recipe)
                found = apply_model(model, [*tested, *elsewhere], no_progress)
                outcomes += found[: len(tested)]
                strays += found[len(tested) :]
            results = figures(outcomes) | {"idle time labelled": idle_share_labelled(outcomes)}
            if hours := sum(outcome.recording.duration for outcome in strays) / 3600:
                results["events an hour elsewhere"] = sum(len(o.events) for o in strays) / hours
            print(name, *(f"  {key:26}{value:.3f}" for key, value in results.items()), sep="\n")


if __name__ == "__main__":
    main()
