"""Render an evaluation as one self-contained HTML file. Long lists are cut short, and say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import compress

import jinja2
import numpy as np

from egolog.numeric import Flags
from egolog.util.tables import printable
from egolog_trainer.evaluation import plots, tables
from egolog_trainer.evaluation.comparisons import Comparison, Task, compare
from egolog_trainer.evaluation.figures import Breakdown, Result
from egolog_trainer.evaluation.outcomes import Outcome
from egolog_trainer.evaluation.timelines import COLUMNS, TimelinePlot, plot_timeline, wrong_seconds

_MAX_CLASSES = 30  # in a plot or a confusion matrix
_MAX_TIMELINES = 20  # of each kind
_MAX_ROWS = 50


@dataclass(frozen=True)
class _Confusion:
    labels: list[str]
    rows: list[list[tuple[float, float]]]  # each count, and its share of the row


@dataclass(frozen=True)
class _Section:
    breakdown: Breakdown
    files: int
    bars: str | None
    curves: str | None
    confusion: _Confusion
    timelines: list[TimelinePlot]
    mistakes: tables.Table | None


def render_report(evaluation: tables.Evaluation, outcomes: Sequence[Sequence[Outcome]]) -> str:
    """Return the report's HTML, which shows the best variant in detail.

    `outcomes` has a sequence for each variant.
    """
    variants = evaluation.variants
    main = [name for name in tables.main_figures(variants) if not tables.is_rate(name)]
    best = int(np.argmax([sum(v.figures.get(name, 0) for name in main) for v in variants]))
    result, tasks = variants[best], compare(outcomes[best])
    shares = [name for name in result.spread if not tables.is_rate(name)]
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    return environment.from_string(template).render(
        evaluation=evaluation,
        result=result,
        tables=tables,
        sweep=plots.sweep(variants) if len(variants) > 1 else None,
        by_variant=_precision_by_variant(variants),
        spread=plots.spread_over_groups(result, shares) if shares else None,
        sections=[_section(*pair) for pair in zip(tasks, result.breakdowns, strict=True)],
        columns=COLUMNS,
        most_rows=_MAX_ROWS,
        most_classes=_MAX_CLASSES,
    )


def _precision_by_variant(variants: Sequence[Result]) -> dict[str, tables.Table]:
    return {
        own[0].title: tables.Table(
            (own[0].kind, *map(tables.variant_name, variants)),
            [
                [classes[0].label, *(tables.number(c.ap) for c in classes)]
                for classes in zip(*(breakdown.classes for breakdown in own), strict=True)
            ],
        )
        for own in zip(*(variant.breakdowns for variant in variants), strict=True)
    }


def _section(task: Task, breakdown: Breakdown) -> _Section:
    classes = breakdown.classes
    by_count = sorted(range(len(classes)), key=lambda k: -classes[k].true - classes[k].found)
    shown = sorted(by_count[:_MAX_CLASSES])
    ranked = sorted((classes[k] for k in shown if classes[k].ap), key=lambda c: -(c.ap or 0))
    paths = [str(comparison.outcome.recording.path) for comparison in task.comparisons]
    named = list(zip(task.comparisons, tables.short_names(paths), strict=True))
    timed = task.basis == "time"
    worst = sorted(named, key=lambda pair: -wrong_seconds(pair[0]))[:_MAX_TIMELINES]
    return _Section(
        breakdown,
        len(named),
        plots.precision_bars(ranked) if ranked else None,
        plots.precision_recall(task, ranked) if ranked else None,
        _confusion(breakdown, shown),
        [plot_timeline(*pair) for pair in worst] if timed else [],
        None if timed else _mistakes(task.labels, named),
    )


def _confusion(breakdown: Breakdown, shown: Sequence[int]) -> _Confusion:
    counts = np.array(breakdown.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    labels = [breakdown.classes[k].label for k in shown]
    kept = list(shown)
    if counts[-1].any() or counts[:, -1].any():
        labels.append("none")
        kept.append(-1)
    return _Confusion(labels, [[(counts[r, c], shares[r, c]) for c in kept] for r in kept])


def _mistakes(labels: Sequence[str], named: Sequence[tuple[Comparison, str]]) -> tables.Table:
    """Return a table of the labelled files whose best label is wrong, most confident first."""

    def names(flags: Flags) -> str:
        return ", ".join(compress(labels, flags[0])) or "none"

    wrong = [
        (c, name) for c, name in named if c.present.any() and not (c.present & c.predicted).any()
    ]
    rows = [
        [name, names(c.present), names(c.predicted), tables.number(c.scores.max())]
        for c, name in sorted(wrong, key=lambda pair: -pair[0].scores.max())
    ]
    return tables.Table(("file", "true", "found", "score"), rows)
