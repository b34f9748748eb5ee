"""The `egolog` command. Only the subcommand that was asked for is imported.

A command imports the vision stack inside its function, so that its help and its refusals are quick.
"""

import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import typer

from egolog.commands.printing import report_error
from egolog.errors import EgologError

INTERRUPTED = 130  # the shell's status for Ctrl-C


class Command(NamedTuple):
    target: str  # module:function
    summary: str
    extra: str | None = None  # the optional dependencies that it needs


COMMANDS = {
    "demo": Command(
        "egolog_trainer.commands.demo:demo",
        "Train and run on synthetic footage.",
        extra="trainer",
    ),
    "labels": Command(
        "egolog_trainer.commands.labels:labels",
        "Check, summarise and convert labels.",
        extra="trainer",
    ),
    "train": Command(
        "egolog_trainer.commands.train:train",
        "Train a model on labelled footage.",
        extra="trainer",
    ),
    "evaluate": Command(
        "egolog_trainer.commands.evaluate:evaluate",
        "Score a model, or cross-validate a recipe.",
        extra="trainer",
    ),
    "cache": Command(
        "egolog_trainer.commands.cache:cache",
        "Show or clear the trainer's cache.",
        extra="trainer",
    ),
    "predict": Command("egolog.commands.predict:predict", "Print every label's score over time."),
    "run": Command("egolog.commands.run:run", "Log the events in files, or from a camera."),
    "events": Command("egolog.commands.events:events", "List or export the logged events."),
    "coverage": Command("egolog.commands.events:coverage", "List when the camera was watching."),
    "view": Command("egolog_hub.commands.viewing:view", "Open the log's timeline.", extra="hub"),
    "export": Command(
        "egolog_hub.commands.viewing:exports",
        "Print a daily summary, corrections or an ELAN file.",
        extra="hub",
    ),
    "explain": Command("egolog.commands.explain:explain", "Draw what a model sees on footage."),
    "info": Command("egolog.commands.info:info", "Describe a model."),
    "record": Command("egolog.commands.record:record", "Record footage to label."),
    "teach": Command("egolog.commands.teach:teach", "Record a few takes of one thing to learn."),
    "install": Command("egolog.commands.controls:install", "Make a model the one that is worn."),
    "daemon": Command("egolog.commands.daemon:daemon", "Run the wearable, as its service does."),
    "pause": Command("egolog.commands.controls:pause", "Stop the camera."),
    "resume": Command("egolog.commands.controls:resume", "End a pause."),
    "erase": Command("egolog.commands.erase:erase", "Remove events and video for good."),
    "date": Command("egolog.commands.date:date", "List undated boots, or date one."),
    "status": Command("egolog.commands.controls:status", "Say what the wearable is doing."),
    "watch": Command("egolog.commands.watch:watch", "Show scores and events as they come."),
    "doctor": Command("egolog.commands.doctor:doctor", "Check camera, clock, disk and model."),
    "pair": Command("egolog.commands.sync:pair", "Join a hub, with the code that it printed."),
    "sync": Command("egolog.commands.sync:sync", "Send what is new to the hub."),
    "hub": Command("egolog_hub.commands:app", "Serve and manage a hub.", extra="hub"),
}


def main() -> None:
    """Run the command line and exit with its status."""
    # NumPy and SciPy each bring a BLAS, whose idle threads would spin on the other's cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # typer would search every package
    # Windows would encode a redirected stream in the local code page.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = 1
    except (EgologError, OSError) as error:
        report_error(error)
        status = 1
    _drop_unwritable_output()
    sys.exit(status)


def _dispatch(words: Sequence[str]) -> int:
    name = next((word for word in words if not word.startswith("-")), "")
    command = COMMANDS.get(name)
    try:
        # Left to read sys.argv itself, typer also expands wildcards on Windows.
        status = _build_app(name)(prog_name="egolog", standalone_mode=False)
    except typer.TyperException as mistake:
        cause = " ".join(mistake.format_message().split())
        usage = f"egolog {name} --help" if command else "egolog --help"
        report_error(EgologError(f"{cause} (see `{usage}`)"))
        return mistake.exit_code
    except ModuleNotFoundError as missing:
        if command is None or command.extra is None:
            raise
        raise EgologError(
            f"`egolog {name}` needs the {command.extra} extra ({missing}); install egolog again "
            f'with it, as by `pip install ".[{command.extra}]"` or '
            f"`uv sync --extra {command.extra}` in a clone"
        ) from missing
    return status or 0


def _build_app(chosen: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_egolog)
    for name, command in COMMANDS.items():
        function = pkgutil.resolve_name(command.target) if name == chosen else _listed_only
        if isinstance(function, typer.Typer):
            app.add_typer(function, name=name, short_help=command.summary)
        else:
            app.command(name, short_help=command.summary)(function)
    return app


def _listed_only() -> None:
    """Stand in for a command in the help and in spelling suggestions, without importing it."""


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # slow to import

        print(f"egolog {version('egolog')}")
        raise typer.Exit


def _egolog(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A diary of handled objects and activities from a body-worn camera."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def _drop_unwritable_output() -> None:
    """Discard output that cannot be written, as to a closed pipe or a full disk.

    Python flushes once more on exit, and would otherwise print an error.
    """
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
