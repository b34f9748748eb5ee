"""Activities from the history of objects alone, given the true active objects of ADL.

uv run python benchmarks/object_history.py ADL_FOLDER [--only pre-cut|continuous]

The folder holds `action_annotation` and `object_annotation` (Pirsiavash and Ramanan 2012); no
video is needed. Each person is left out in turn. The activity heads are trained on the others as
`egolog train` would, at one step a second, and name each interval of the 18 most frequent
activities by the highest mean of its log-probability over the interval's steps.

pre-cut:    each interval is a clip of its own, and history starts afresh in it.
continuous: history runs on across intervals and the time between them, as in a day's video.
            Only the steps within those intervals are taught and scored.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from msgspec import structs

from common import held_out_groups
from egolog.commands.printing import show_progress
from egolog.numeric import Floats, Times, floats
from egolog.recognition.chi2 import chi2_map
from egolog.recognition.head import Head, label_probabilities
from egolog.recognition.histograms import FeatureSlice, Step
from egolog.recognition.inputs import Inputs
from egolog.schema.description import HeadName
from egolog.schema.recipe import Recipe
from egolog_trainer.features.steps import StepTable, StepWriter
from egolog_trainer.labels import survey_labels
from egolog_trainer.labels.recording import Recording, Span
from egolog_trainer.labels.targets import label_targets
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.durations import plan_heads
from egolog_trainer.learning.examples import label_steps
from egolog_trainer.learning.heads import fit_head
from egolog_trainer.recipes import load_recipe

ACTIVITIES = 18
HANDLED = Span("object", "any", 0, np.inf)  # a head has a history only where objects are taught


@dataclass(frozen=True)
class Person:
    name: str
    intervals: list[Span]
    handled: Floats  # (seconds, objects): 1 where the nearest annotated frame has it active


def read_people(folder: Path) -> list[Person]:
    recordings = survey_labels([folder]).recordings  # the videos may be absent
    spans = [span for recording in recordings for span in recording.spans]
    frequent = dict(Counter(s.label for s in spans if s.kind == "activity").most_common(ACTIVITIES))
    objects = sorted({span.label for span in spans if span.kind == "object"})
    people = []
    for recording in recordings:
        own = [s for s in recording.spans if s.kind == "activity" and s.label in frequent]
        seconds = np.arange(max(span.end for span in own))
        handled, _ = label_targets(recording, "object", objects, seconds)
        people.append(Person(recording.group, own, floats(handled)))
    return people


def pre_cut(person: Person) -> Iterator[tuple[tuple[Span, ...], Floats]]:
    for span in person.intervals:
        yield (replace(span, start=0, end=np.inf),), person.handled[int(span.start) : int(span.end)]


def continuous(person: Person) -> Iterator[tuple[tuple[Span, ...], Floats]]:
    yield tuple(person.intervals), person.handled


def verdicts(
    training: Sequence[Recording],
    testing: Sequence[Recording],
    handled: Mapping[Recording, Floats],
    parts: Sequence[FeatureSlice],
    recipe: Recipe,
) -> Iterator[bool]:
    """Yield whether each interval of `testing` is named correctly."""
    table = StepTable([r.path for r in training], parts)
    chances: dict[HeadName, Floats] = {"object": np.vstack([handled[r] for r in training])}
    heads: list[Head] = []
    for plan in plan_heads("activity", training, recipe.training.long_activities):
        examples = label_steps(plan, table, recipe, [*chances])
        stream = InputStream(
            table, examples.settings, {s: chances[s] for s in examples.settings.sources}
        )
        fit = fit_head(examples, plan.recordings, stream, "map", recipe)
        if not fit.head.settings.is_long:
            chances["activity"] = fit.held_out_probabilities()
        heads.append(fit.head)
    labels = [label for head in heads for label in head.settings.labels]
    for recording in testing:
        times = np.arange(recording.duration, dtype=np.float64)
        scores = log_probabilities(heads, parts, times, handled[recording])
        for span in (span for span in recording.spans if span.kind == "activity"):
            mean = scores[(span.start <= times) & (times < span.end)].mean(axis=0)
            yield labels[mean.argmax()] == span.label


def log_probabilities(
    heads: Sequence[Head], parts: Sequence[FeatureSlice], times: Times, handled: Floats
) -> Floats:
    """Return the (T, labels of all heads) log-probabilities, given (T, objects) `handled`."""
    chances: dict[HeadName, Floats] = {"object": handled}
    blank = floats(np.zeros((len(times), 1)))
    for head in heads:
        counts = {source: rows.shape[1] for source, rows in chances.items()}
        inputs = Inputs(head.settings, parts, counts).push(times, blank, np.inf, chances)
        log_odds = floats(chi2_map(inputs) @ head.weights.T + head.bias)
        chances[head.settings.name] = label_probabilities(log_odds, head.settings)
    return np.log(np.hstack([chances[head.settings.name] for head in heads]))


def measure(people: Sequence[Person], way: str, scratch: Path) -> list[bool]:
    recipe = load_recipe("standard")
    recipe = structs.replace(recipe, analysis=structs.replace(recipe.analysis, step_s=1.0))
    # A step table needs a histogram. This one is blank, and the activity head does not see it.
    unseen = structs.replace(next(iter(recipe.channels.values())), used_for=("object",))
    parts = [FeatureSlice("blank", "whole", slice(0, 1), unseen)]
    handled: dict[Recording, Floats] = {}
    for person in people:
        for spans, objects in WAYS[way](person):
            path, length = scratch / str(len(handled)), len(objects)
            steps = [Step(time, "watching", floats(np.zeros(1))) for time in range(length)]
            StepWriter(path, parts).write(steps)
            reviewed = tuple((span.kind, span.start, span.end) for span in spans)
            kinds = frozenset([spans[0].kind])
            recording = Recording(path, person.name, length, (*spans, HANDLED), kinds, reviewed)
            handled[recording] = objects
    splits = held_out_groups([*handled])
    return [
        verdict
        for training, testing in show_progress(splits, way, len(splits))
        for verdict in verdicts(training, testing, handled, parts, recipe)
    ]


WAYS = {"pre-cut": pre_cut, "continuous": continuous}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=WAYS)
    arguments = parser.parse_args()
    people = read_people(arguments.folder)
    for way in [arguments.only] if arguments.only else WAYS:
        with tempfile.TemporaryDirectory() as scratch:
            right = measure(people, way, Path(scratch))
        print(f"{way:24}{np.mean(right):.3f}  ({sum(right)} of {len(right)} intervals)", flush=True)


if __name__ == "__main__":
    main()
