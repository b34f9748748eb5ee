"""The `egolog info` command."""

from collections.abc import Iterable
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
    from egolog.recognition.model_format import FORMAT_VERSION, read_contents

    (model, tensors), digest = read_contents(model_file)
    if recipe:
        print(msgspec.toml.encode(model.recipe).decode(), end="")
        return
    analysis = model.recipe.analysis
    trees = {n.removesuffix(".words"): t for n, t in tensors.items() if n.endswith(".words")}
    words = {name: tree.shape[0] * tree.shape[1] for name, tree in trees.items()} | model.pooled
    weights = sum(tensors[f"{head.kind}.weights"].size for head in model.heads) / analysis.step_s
    cost = f"{weights / 1e6:.1f} million weights a second; --measure gives the CPU time"
    facts = {
        "recipe": f"{model.recipe.name}: {analysis.pixels} pixels every {analysis.step_s:g} s",
        "words": ", ".join(f"{name} {size}" for name, size in words.items()),
        "trained on": counted(len(model.trained_on), "file"),
        "size": f"{model_file.stat().st_size / 1e6:.2f} MB, format {FORMAT_VERSION}",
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


def print_figures(figures: Iterable[ClassFigures]) -> None:
    """Print each class's validation figures, measured on groups left out of its training."""
    columns = "kind", "label", "examples", "seconds", "groups", "AP", "found", "right", "advice"
    write_rows(columns, map(_row, figures), Format.TABLE)
    print("\nfound: the share of a class's events that were found in a group left out of its SVM.")
    print("right: the share of the found ones that were true. AP: average precision of its scores.")


def _row(of: ClassFigures) -> Row:
    found, right = (
        None if share is None else f"{share:.0%}" for share in (of.recall, of.precision)
    )
    precision = None if of.average_precision is None else f"{of.average_precision:.2f}"
    advice = None
    if of.recall is None:
        advice = "untested: add footage from another group"
    elif min(of.recall, of.precision or 0) < _RELIABLE:
        advice = "needs more footage"
    return (
        of.kind,
        of.label,
        of.examples,
        round(of.seconds),
        of.groups,
        precision,
        found,
        right,
        advice,
    )
