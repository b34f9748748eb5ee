"""The `egolog evaluate` command."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from egolog.commands.arguments import require_writable
from egolog.commands.printing import show_progress, write_rows
from egolog.errors import EgologError
from egolog.schema.recipe import Recipe
from egolog.util.atomic_write import atomic_write
from egolog.util.tables import Format, printable
from egolog.util.wording import counted
from egolog_trainer.commands.arguments import (
    ClusterOption,
    LabelData,
    NoneOption,
    SetOption,
    reads_labels,
)
from egolog_trainer.labels.negatives import read_negatives
from egolog_trainer.labels.recording import Recording
from egolog_trainer.recipes import DEFAULT_PRESET, sweep_recipes

if TYPE_CHECKING:
    from egolog_trainer.evaluation.outcomes import Outcome
    from egolog_trainer.evaluation.tables import Evaluation

_MAX_GROUPS_PRINTED = 20

_Run = tuple[dict[str, Any], list["Outcome"]]  # a variant's settings, and what it found


class Kernel(StrEnum):
    MAP = "map"
    ADDITIVE = "additive"
    EXPONENTIAL = "exponential"


@reads_labels
def evaluate(
    data: LabelData,
    model_file: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Test this trained model.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help=f"Cross-validate this recipe.  [default: {DEFAULT_PRESET}]"
        ),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="By default, one for each group, or 10 for over 25."),
    ] = None,
    changes: SetOption = None,
    none: NoneOption = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option("--sweep", metavar="KEY=V1,V2", help="Try each value of a setting."),
    ] = None,
    kernels: Annotated[
        list[Kernel] | None,
        typer.Option(
            "--kernel", help="The χ² map (default) or an exact kernel; repeat to compare."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML report with plots.")
    ] = None,
    cluster: ClusterOption = None,
) -> None:
    """Score a model on labelled footage, or cross-validate a recipe by group."""
    from egolog.recognition.model_file import load_model
    from egolog_trainer.cluster import on_cluster
    from egolog_trainer.evaluation import tables
    from egolog_trainer.evaluation.cautions import cautions
    from egolog_trainer.evaluation.comparisons import compare
    from egolog_trainer.evaluation.figures import summarise
    from egolog_trainer.evaluation.outcomes import apply_model, split_by_group

    if model_file:
        _refuse_training_options(
            preset=preset, folds=folds, set=changes, sweep=sweeps, kernel=kernels, none=none
        )
        model = load_model(model_file)
    else:
        recipes = sweep_recipes(preset or DEFAULT_PRESET, changes or (), sweeps or ())
    recordings = data.read()
    if not any(r.spans or (r.kinds and r.duration) for r in recordings):
        raise EgologError("nothing to score: the labels name no object and no activity")
    negatives = read_negatives(none or (), recordings)
    footage = [recording.path for recording in (*recordings, *negatives)]
    if report:
        inputs = [*data.paths, model_file or Path(preset or DEFAULT_PRESET)]
        _require_report_path(report, [*inputs, *footage])

    with on_cluster(cluster, footage):
        if model_file:
            tested = f"Model {model_file.name}"
            runs: list[_Run] = [({}, apply_model(model, recordings, show_progress))]
        else:
            recipe = " ".join([recipes[0][1].name, *(changes or ())])
            count = len(split_by_group(recordings, folds))
            tested = f"Recipe {recipe}, cross-validated in {count} folds"
            if negatives:
                tested += f", each also trained on {counted(len(negatives), 'file')} of none"
            runs = _cross_validate(recordings, negatives, recipes, folds, kernels or ())
    results = [summarise(compare(outcomes), settings) for settings, outcomes in runs]
    evaluation = tables.Evaluation(
        f"{tested}: {_extent(recordings)}", list(cautions(runs[0][1], results[0])), results
    )
    if as_json:
        print(msgspec.json.encode(evaluation).decode())
    else:
        _print_tables(evaluation)
    if report:
        from egolog_trainer.evaluation.report import render_report  # slow to import

        page = render_report(evaluation, [outcomes for _, outcomes in runs])
        with atomic_write(report) as draft:
            draft.write_text(page, encoding="utf-8")
        print(f"Wrote {printable(str(report))}", file=sys.stderr)


def _require_report_path(report: Path, inputs: Sequence[Path]) -> None:
    require_writable(report, inputs)
    if report.exists() and report.suffix.lower() not in (".html", ".htm"):
        raise EgologError(f"{report}: it exists and is not a web page; name another file")


def _refuse_training_options(**options: object) -> None:
    if given := [f"--{name}" for name, value in options.items() if value is not None]:
        raise EgologError(
            f"--model tests a model as it was trained, so it takes no {' or '.join(given)}; "
            "leave out --model to cross-validate a recipe"
        )


def _cross_validate(
    recordings: Sequence[Recording],
    negatives: Sequence[Recording],
    recipes: Sequence[tuple[dict[str, Any], Recipe]],
    folds: int | None,
    kernels: Sequence[Kernel],
) -> list[_Run]:
    from egolog_trainer.evaluation.outcomes import cross_validate

    runs = []
    for kernel in dict.fromkeys(kernels or [Kernel.MAP]):
        named = {"kernel": kernel.value} if kernels else {}
        found = cross_validate(
            recordings,
            [recipe for _, recipe in recipes],
            folds,
            kernel.value,
            show_progress,
            negatives,
        )
        runs += [(swept | named, own) for (swept, _), own in zip(recipes, found, strict=True)]
    return runs


def _extent(recordings: Sequence[Recording]) -> str:
    groups = counted(len({recording.group for recording in recordings}), "group")
    minutes = sum(recording.duration for recording in recordings) / 60
    video = f", {minutes:.1f} min of video" if minutes else ""
    return f"{counted(len(recordings), 'file')} in {groups}{video}"


def _print_tables(evaluation: "Evaluation") -> None:
    from egolog_trainer.evaluation import tables

    result = evaluation.variants[0]
    print(printable(evaluation.subject))
    shown = []
    if result.settings:
        print("Pooled figures ± their standard deviation over the groups")
        shown.append(tables.variant_table(evaluation.variants))
    if len(evaluation.variants) == 1:
        shown += [tables.figure_table(result), *map(tables.class_table, result.breakdowns)]
        if 1 < len(result.groups) <= _MAX_GROUPS_PRINTED:
            shown.append(tables.group_table(result))
    for table in shown:
        print()
        write_rows([*map(printable, table.columns)], table.rows, Format.TABLE)
    for caution in evaluation.cautions:
        print(f"\nCaution: {printable(caution)}")
