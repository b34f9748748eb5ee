"""The `egolog train` command."""

from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.arguments import require_writable
from egolog.commands.info import print_figures
from egolog.commands.printing import show_progress
from egolog.errors import EgologError
from egolog.util.tables import printable
from egolog_trainer.commands.arguments import (
    ClusterOption,
    LabelData,
    NoneOption,
    SetOption,
    reads_labels,
)
from egolog_trainer.labels.negatives import read_negatives, too_few_negatives
from egolog_trainer.recipes import DEFAULT_PRESET, load_recipe


@reads_labels
def train(
    data: LabelData,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help=f"A preset's name, or a recipe in TOML.  [default: {DEFAULT_PRESET}]",
        ),
    ] = None,
    changes: SetOption = None,
    negatives: NoneOption = None,
    base_file: Annotated[
        Path | None,
        typer.Option(
            "--vocabularies",
            metavar="MODEL",
            help="Keep this model's recipe and vocabularies, so that only new footage is analysed.",
        ),
    ] = None,
    cluster: ClusterOption = None,
) -> None:
    """Train a model on labelled footage. An earlier model is replaced only on success."""
    from egolog.recognition.model_file import load_model, save_model
    from egolog_trainer.cluster import on_cluster
    from egolog_trainer.training import train_model

    if base_file and preset:
        raise EgologError("--vocabularies keeps that model's recipe; leave out --preset")
    base, preset = load_model(base_file) if base_file else None, preset or DEFAULT_PRESET
    recipe, recordings = load_recipe(base.recipe if base else preset, changes or ()), data.read()
    recordings += read_negatives(negatives or (), recordings)
    require_writable(output, [*data.paths, Path(preset), *(each.path for each in recordings)])
    if output.is_file() and output.suffix != ".safetensors":
        _require_model(output)
    with on_cluster(cluster, [recording.path for recording in recordings]):
        model = train_model(recordings, recipe, show_progress, base)
    save_model(model, output)
    print_figures(model.figures)
    if caution := too_few_negatives(recordings):
        print(f"\nCaution: {caution}")
    print(f"\nWrote {printable(str(output))}")


def _require_model(output: Path) -> None:
    from egolog.recognition.model_file import load_model

    try:
        load_model(output)
    except EgologError:
        raise EgologError(f"{output}: it exists and is not a model; name another file") from None
