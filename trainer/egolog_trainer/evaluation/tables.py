"""Format an evaluation's figures as rows of text, for the terminal and the report."""

import json
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from egolog_trainer.evaluation.figures import Breakdown, Result

_MAIN = ("_map", "_top1", "object_f1@25", "activity_acc", "activity_f1@50", "_false_per_hour")


class Evaluation(Struct, frozen=True):
    """The whole result of `egolog evaluate`, as --json prints it."""

    subject: str  # what was tested, and on what
    cautions: list[str]
    variants: list[Result]


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


def is_rate(figure: str) -> bool:
    """Return whether a figure is a rate, for which lower is better. Others run from 0 to 1."""
    return figure.endswith("_per_hour")


def number(value: float | None, figure: str = "") -> str:
    if value is None:
        return "–"
    return f"{value:.1f}" if is_rate(figure) else f"{value:.3f}"


def _setting_texts(result: Result) -> list[str]:
    """Return the values that set a variant apart, as they are written after --set."""
    return [
        json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str).replace('"', "")
        for value in result.settings.values()
    ]


def variant_name(result: Result) -> str:
    return ", ".join(_setting_texts(result))


def assignments(result: Result) -> str:
    return ", ".join(map("{}={}".format, result.settings, _setting_texts(result)))


def main_figures(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(n for r in results for n in r.figures if n.endswith(_MAIN)))


def figure_table(result: Result) -> Table:
    rows = []
    for name, value in result.figures.items():
        over = result.spread.get(name)
        values = (over.mean, over.sd, over.min, over.max) if over else (None,) * 4
        groups = str(over.groups if over else 0)
        rows.append([name, number(value, name), groups, *(number(v, name) for v in values)])
    return Table(("figure", "pooled", "groups", "mean", "sd", "min", "max"), rows)


def class_table(breakdown: Breakdown) -> Table:
    unit = "events" if breakdown.basis == "time" else "files"
    return Table(
        (breakdown.kind, "AP", f"true {unit}", "found", "hit"),
        [[c.label, number(c.ap), *map(str, (c.true, c.found, c.hit))] for c in breakdown.classes],
    )


def group_table(result: Result) -> Table:
    names = main_figures([result])
    rows = [
        [group, *(number(own.get(name), name) for name in names)]
        for group, own in zip(short_names([*result.groups]), result.groups.values(), strict=True)
    ]
    return Table(("group", *names), rows)


def variant_table(results: Sequence[Result]) -> Table:
    """Return a row for each variant, of pooled figures ± their deviation over the groups."""

    def cell(result: Result, name: str) -> str:
        over = result.spread.get(name)
        deviation = f" ±{number(over.sd, name)}" if over and over.sd is not None else ""
        return number(result.figures.get(name), name) + deviation

    names = main_figures(results)
    rows = [[*_setting_texts(r), *(cell(r, name) for name in names)] for r in results]
    return Table((*results[0].settings, *names), rows)


def short_names(names: Sequence[str]) -> list[str]:
    """Return the names without the leading folders that all absolute paths among them share."""
    folders = [Path(name).parent.parts for name in names if Path(name).is_absolute()]
    shared = len([*takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))])
    return [str(Path(*Path(n).parts[shared:])) if Path(n).is_absolute() else n for n in names]
