"""`egolog info`."""

from typing import Annotated

import msgspec
import typer

from egolog.commands.arguments import ModelArgument
from egolog.commands.printing import Format, Row, print_facts, write_rows
from egolog.numeric import use_one_thread
from egolog.recognition.cost import cpu_share
from egolog.recognition.model import ClassFigures, Model
from egolog.recognition.model_file import FORMAT_VERSION, load_model
from egolog.schema.wording import counted

_RELIABLE = 0.5


def info(
    model_file: ModelArgument,
    recipe: Annotated[
        bool, typer.Option("--recipe", help="Print only the whole recipe, as TOML for --preset.")
    ] = False,
) -> None:
    """Describe a model: its classes, recipe, size, cost and validation figures."""
    model = load_model(model_file)
    if recipe:
        print(msgspec.toml.encode(model.recipe).decode(), end="")
        return
    use_one_thread()
    analysis = model.recipe.analysis
    words = ", ".join(f"{name} {words.size}" for name, words in model.vocabularies.items())
    facts = {
        "recipe": f"{model.recipe.name}: {analysis.pixels} pixels every {analysis.step_s:g} s",
        "words": words,
        "trained on": counted(len(model.trained_on), "file"),
        "size": f"{model_file.stat().st_size / 1e6:.2f} MB, format {FORMAT_VERSION}",
        "cost": f"{1000 * cpu_share(model):.0f} ms of CPU a second on this machine, decoding aside",
        "digest": model.digest,
    }
    print_facts(facts.items())
    print()
    print_figures(model)


def print_figures(model: Model) -> None:
    """What to expect of each class, judged on groups that its SVM was not fitted to."""
    columns = "kind", "label", "examples", "seconds", "groups", "AP", "found", "right", "advice"
    write_rows(columns, map(_row, model.figures), Format.TABLE)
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
