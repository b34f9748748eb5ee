"""`egolog train`."""

from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.info import print_figures
from egolog.commands.outputs import require_writable
from egolog.commands.printing import printable
from egolog.commands.progress import show_progress
from egolog.recognition.model_file import load_model, save_model
from egolog.schema.errors import EgologError
from egolog_trainer.commands.arguments import (
    DataArgument,
    PresetOption,
    SetOption,
)
from egolog_trainer.labels import read_labels
from egolog_trainer.recipes import DEFAULT_PRESET, load_recipe
from egolog_trainer.training import train_model


def train(
    data: DataArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    preset: PresetOption = DEFAULT_PRESET,
    changes: SetOption = None,
) -> None:
    """Train a model on labelled footage. An earlier model is replaced only on success."""
    recipe, recordings = load_recipe(preset, changes or ()), read_labels(data)
    require_writable(output, [*data, Path(preset), *(recording.path for recording in recordings)])
    if output.is_file() and output.suffix != ".safetensors":
        _require_model(output)
    model = train_model(recordings, recipe, show_progress)
    save_model(model, output)
    print_figures(model)
    print(f"\nWrote {printable(str(output))}")


def _require_model(output: Path) -> None:
    try:
        load_model(output)
    except EgologError:
        raise EgologError(f"{output}: it exists and is not a model; name another file") from None
