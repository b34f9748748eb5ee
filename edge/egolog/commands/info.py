"""The `egolog info` command."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from egolog.commands.arguments import ModelArgument
from egolog.commands.printing import print_facts, write_rows
from egolog.schema.description import ClassFigures
from egolog.util.tables import Format, Row
from egolog.util.wording import counted

_RELIABLE = 0.5
_FEW_EVENTS = 20  # a share of fewer is printed with its confidence interval
_Z = 1.96  # for 95% confidence
_UNKNOWN = "unknown"


def info(
    model_file: ModelArgument,
    recipe: Annotated[
        bool, typer.Option("--recipe", help="Print only the whole recipe, as TOML for --preset.")
    ] = False,
    measure: Annotated[
        bool, typer.Option("--measure", help="Time it on this machine, which takes some seconds.")
    ] = False,
) -> None:
    """Describe a model: its classes, recipe, size, cost and validation figures."""
    from egolog.recognition.model_format import read_contents

    (model, tensors, version), digest = read_contents(model_file)
    if recipe:
        print(msgspec.toml.encode(model.recipe).decode(), end="")
        return
    analysis = model.recipe.analysis
    trees = {n.removesuffix(".words"): t for n, t in tensors.items() if n.endswith(".words")}
    words = {name: tree.shape[0] * tree.shape[1] for name, tree in trees.items()} | model.pooled
    weights = sum(tensors[f"{head.name}.weights"].size for head in model.heads) / analysis.step_s
    cost = f"{weights / 1e6:.1f} million weights a second; --measure gives the CPU time"
    facts = {
        "recipe": f"{model.recipe.name}: {analysis.pixels} pixels every {analysis.step_s:g} s",
        "words": ", ".join(f"{name} {size}" for name, size in words.items()),
        "trained on": counted(len(model.trained_on), "file"),
        "size": f"{model_file.stat().st_size / 1e6:.2f} MB, format {version}",
        "cost": _measured(model_file) if measure else cost,
        "digest": digest,
    }
    print_facts(facts.items())
    print()
    print_figures(model.figures)


def _measured(model_file: Path) -> str:
    from egolog.numeric import use_one_thread
    from egolog.recognition.cost import cpu_share
    from egolog.recognition.model_file import load_model

    use_one_thread()
    share = cpu_share(load_model(model_file))
    return f"{1000 * share:.0f} ms of CPU a second on this machine, decoding aside"


def print_figures(figures: Sequence[ClassFigures]) -> None:
    """Print each class's validation figures, measured on groups left out of its training."""
    columns = "kind", "label", "examples", "seconds", "groups", "AP", "found", "right", "advice"
    write_rows(columns, map(_row, figures), Format.TABLE)
    print("\nfound: the share of a class's events that were found in a group left out of its SVM.")
    print("right: the share of the found ones that were true. AP: average precision of its scores.")
    if any("(" in share for of in figures for share in _shares(of)):
        print("In brackets: where a share may really lie, as it rests on few events.")


def _row(of: ClassFigures) -> Row:
    ranking = _UNKNOWN if of.average_precision is None else f"{of.average_precision:.2f}"
    amount = of.examples, round(of.seconds), of.groups
    return of.kind, of.label, *amount, ranking, *_shares(of), _advice(of)


def _shares(of: ClassFigures) -> tuple[str, str]:
    """Return the cells for recall and precision.

    A model does not store how many events were found, so that is worked out from the two shares.
    """
    hits = of.examples * (1.0 if of.recall is None else of.recall)
    found = round(hits / of.precision) if of.precision else of.examples
    return _share(of.recall, of.examples), _share(of.precision, found)


def _share(share: float | None, events: int) -> str:
    """Format a share of so many events. If they are few, add its Wilson score interval."""
    if share is None:
        return _UNKNOWN
    if events >= _FEW_EVENTS:
        return f"{share:.0%}"
    middle = (events * share + _Z**2 / 2) / (events + _Z**2)
    margin = _Z * math.sqrt(events * share * (1 - share) + _Z**2 / 4) / (events + _Z**2)
    return f"{share:.0%} ({100 * max(middle - margin, 0):.0f}-{100 * (middle + margin):.0f})"


def _advice(of: ClassFigures) -> str | None:
    """Return why a figure is unknown, or what would make it better."""
    if of.recall == 0:
        return "never found: needs more footage"
    if of.recall is None or of.precision is None:
        if of.groups < 2:
            return "untested: add footage from another group"
        return "untested: only clips, or too few groups; try `egolog watch`"
    return "needs more footage" if min(of.recall, of.precision) < _RELIABLE else None
