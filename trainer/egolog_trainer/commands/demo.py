"""The `egolog demo` command."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.printing import show_progress, write_rows
from egolog.errors import EgologError
from egolog.schema.events import Event
from egolog.util.atomic_write import atomic_write
from egolog.util.tables import Format, Row, printable
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.recording import Span
from egolog_trainer.recipes import load_recipe

TRAINING_TAKES = 6
_MARKER = "synthetic.txt"


def demo(
    folder: Annotated[
        Path, typer.Option("--output", "-o", help="Where to leave footage, labels and model.")
    ] = Path("egolog-demo"),
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other footage.")] = 0,
) -> None:
    """Render a synthetic tabletop, train on some takes and find the events in a new one."""
    from egolog.numeric import use_one_thread
    from egolog.recognition.model_file import save_model
    from egolog.recognition.recogniser import recognise_file
    from egolog_trainer.demo.footage import write_labels, write_take
    from egolog_trainer.demo.take import Take
    from egolog_trainer.training import train_model
    from egolog_trainer.workers import in_parallel

    use_one_thread()
    _claim(folder)
    takes = [Take(100 * seed + number) for number in range(TRAINING_TAKES + 1)]
    taught = {folder / f"take-{number}.mp4": take for number, take in enumerate(takes[1:], 1)}
    new, labels, model_file = (folder / n for n in ("new.mp4", "labels.csv", "model.safetensors"))
    jobs = [(take, path) for path, take in (taught | {new: takes[0]}).items()]
    list(in_parallel(write_take, jobs, "Rendering takes", show_progress))
    write_labels(taught, labels)
    write_labels({new: takes[0]}, folder / "new.csv")

    model = train_model(read_labels([labels]), load_recipe(), show_progress)
    save_model(model, model_file)
    found = [event for findings in recognise_file(model, new) for event in findings.events]

    print(f"\nThis footage is synthetic. Trained on {len(taught)} takes; in a new one:\n")
    columns = "kind", "label", "true (s)", "found (s)", "confidence"
    write_rows(columns, _side_by_side(takes[0].spans, found), Format.TABLE)
    print(f"\nThe footage, labels and model are in {printable(str(folder))}. Try:")
    # `uv run` sets this, and puts the command on the PATH of its own child alone.
    program = "uv run egolog" if "UV_RUN_RECURSION_DEPTH" in os.environ else "egolog"
    for words in (["info", model_file], ["run", model_file, new], ["events"], ["view"]):
        print(f"  {program}", printable(shlex.join(map(str, words))))


def _claim(folder: Path) -> None:
    """Create the demo's folder, and refuse one with other files, which it might overwrite."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise EgologError(f"{folder}: it holds other files; name a new folder with --output")
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / _MARKER) as draft:
        draft.write_text("Synthetic footage, made by `egolog demo`.\n", encoding="utf-8")


def _side_by_side(truth: Sequence[Span], found: Sequence[Event]) -> Iterator[Row]:
    from egolog_trainer.metrics import match_events

    hits = match_events(found, truth, 0.25)
    pairs: list[tuple[Span | Event, Span | None, Event | None]] = [
        (span, span, found[hits[number]] if number in hits else None)
        for number, span in enumerate(truth)
    ]
    pairs += [(event, None, event) for n, event in enumerate(found) if n not in hits.values()]
    for item, span, event in sorted(pairs, key=lambda pair: pair[0].start):
        confidence = f"{event.confidence:.2f}" if event else None
        yield (
            item.kind,
            item.label,
            _times(span, "(nothing)"),
            _times(event, "(missed)"),
            confidence,
        )


def _times(item: Span | Event | None, absent: str) -> str:
    return f"{item.start:4.1f} to {item.end:4.1f}" if item else absent
