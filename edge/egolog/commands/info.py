"""`egolog info`."""

from typing import Annotated

import msgspec
import typer

from egolog.commands.arguments import ModelArgument
from egolog.commands.printing import Format, counted, printable, write_rows
from egolog.numeric import use_one_thread
from egolog.recognition.cost import cpu_share
from egolog.recognition.model import ClassFigures, Model
from egolog.recognition.model_file import FORMAT_VERSION, load_model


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
    for name, fact in facts.items():
        print(f"{name:<12}{printable(fact)}")
    print()
    print_figures(model)


def print_figures(model: Model) -> None:
    rows = (
        [round(cell, 2) if isinstance(cell, float) else cell for cell in msgspec.structs.astuple(f)]
        for f in model.figures
    )
    write_rows(ClassFigures.__struct_fields__, rows, Format.TABLE)
