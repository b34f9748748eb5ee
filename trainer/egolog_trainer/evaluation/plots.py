"""Draw the report's plots. Each public function returns an SVG picture as a data URL."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import ParamSpec

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from egolog.util.tables import printable
from egolog_trainer.evaluation.comparisons import Task
from egolog_trainer.evaluation.figures import ClassResult, Result
from egolog_trainer.evaluation.tables import main_figures, variant_name

_BLUE, _ORANGE, _GREY = "#2563a8", "#d9730d", "#9aa5b1"
_WIDTH = 10.5  # inches
_CURVES_PER_ROW = 6
_CURVE_POINTS = 200
_MAX_DOTS = 60
_STYLE = {
    "text.parse_math": False,  # a label may hold dollar signs
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "egolog",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.edgecolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ecf0",
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
}

_Arguments = ParamSpec("_Arguments")


def _as_picture(draw: Callable[_Arguments, Figure]) -> Callable[_Arguments, str]:
    @wraps(draw)
    def picture(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> str:
        svg = io.BytesIO()
        with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # used only to measure text
            draw(*arguments, **options).savefig(svg, format="svg", metadata={"Date": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

    return picture


@_as_picture
def precision_bars(classes: Sequence[ClassResult]) -> Figure:
    """Draw a bar for the average precision of each class. Every class must have one."""
    figure = Figure((_WIDTH / 2, 0.6 + 0.26 * len(classes)))
    axes = figure.subplots()
    bars = axes.barh(range(len(classes)), [c.ap or 0 for c in classes], 0.65, color=_BLUE)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    _name_rows(axes, [c.label for c in classes])
    axes.set(xlim=(0, 1.1), xlabel="average precision")
    return figure


@_as_picture
def precision_recall(task: Task, classes: Sequence[ClassResult]) -> Figure:
    """Draw a precision-recall curve for each class, with chance as a dashed line."""
    present, scores, _ = task.pooled()
    figure, panels = _panels(len(classes), _CURVES_PER_ROW, 1.7)
    for axes, result in zip(panels, classes, strict=True):
        column = task.labels.index(result.label)
        precision, recall, _ = precision_recall_curve(present[:, column], scores[:, column])
        kept = np.unique(np.searchsorted(-recall, -np.linspace(0, 1, _CURVE_POINTS), "right") - 1)
        axes.plot(recall[kept], precision[kept], color=_BLUE, drawstyle="steps-post")
        axes.axhline(present[:, column].mean(), color=_GREY, linestyle="--", linewidth=1)
        axes.set(xlim=(0, 1.02), ylim=(0, 1.04), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        axes.set_title(_shortened(result.label, 20))
    panels[0].set(xlabel="recall", ylabel="precision")
    return figure


@_as_picture
def spread_over_groups(result: Result, names: Sequence[str]) -> Figure:
    """Draw how the named figures, which must run from 0 to 1, vary over the groups."""
    figure = Figure((_WIDTH / 2, 0.6 + 0.3 * len(names)))
    axes = figure.subplots()
    _dots(axes, [(result, name) for name in names])
    _name_rows(axes, names)
    axes.set_xlim(-0.03, 1.03)
    return figure


@_as_picture
def sweep(results: Sequence[Result]) -> Figure:
    """Draw a panel for each main figure, which compares the variants of a recipe."""
    names = main_figures(results)
    across = min(len(names), 4)
    figure, panels = _panels(len(names), across, 0.8 + 0.26 * len(results))
    for place, (axes, name) in enumerate(zip(panels, names, strict=True)):
        _dots(axes, [(result, name) for result in results])
        _name_rows(axes, ["" if place % across else variant_name(r) for r in results])
        axes.set_title(name)
    return figure


def _panels(count: int, across: int, height: float) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / across)
    figure = Figure((_WIDTH, rows * height))
    return figure, [figure.add_subplot(rows, across, place + 1) for place in range(count)]


def _dots(axes: Axes, rows: Sequence[tuple[Result, str]]) -> None:
    """Draw a row for each figure, with a dot for each group and a mark at the pooled value.

    If there are too many groups, they are thinned evenly by rank.
    """
    for row, (result, name) in enumerate(rows):
        values = np.sort([own[name] for own in result.groups.values() if name in own])
        if len(values) > _MAX_DOTS:
            values = values[np.linspace(0, len(values) - 1, _MAX_DOTS).astype(int)]
        axes.plot(values, np.full(len(values), row), "o-", color=_BLUE, alpha=0.4, ms=5, lw=1)
    pooled = [result.figures.get(name, math.nan) for result, name in rows]
    axes.plot(pooled, range(len(rows)), "|", color=_ORANGE, ms=13, markeredgewidth=2.5)


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [_shortened(name, 40) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")


def _shortened(name: str, limit: int) -> str:
    text = printable(name)
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"
