"""`egolog run`."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from egolog.commands.arguments import Failures, FootageArgument, ModelArgument
from egolog.commands.printing import counted, printable
from egolog.commands.progress import show_progress
from egolog.log.store import EventLog
from egolog.numeric import use_one_thread
from egolog.recognition.findings import Findings
from egolog.recognition.model_file import load_model
from egolog.recognition.recogniser import recognise_file
from egolog.schema.content import content_digest
from egolog.schema.events import Coverage
from egolog.sources.files import media_files


def run(model_file: ModelArgument, sources: FootageArgument) -> None:
    """Log the events in footage. Running a file again replaces its events."""
    use_one_thread()
    model, failures, files = load_model(model_file), Failures(), media_files(sources)
    logged: dict[str, tuple[Path, int]] = {}  # by content: the file and its number of events
    with EventLog.open_for_writing() as log:
        for path in show_progress(files, "Watching files", len(files)):
            with failures.reported():
                found = Findings()
                for findings in recognise_file(model, path):
                    found.events += findings.events
                    found.coverage += findings.coverage
                content = content_digest(path)
                if content in logged:
                    _note(f"{path}: the same footage as {logged[content][0]}; logged once")
                    continue
                log.replace_recording(
                    source=path,
                    content=content,
                    model=model.digest,
                    events=found.events,
                    coverage=found.coverage,
                )
                _tell_if_unwatched(path, found.coverage)
                logged[content] = path, len(found.events)
    events = counted(sum(count for _, count in logged.values()), "event")
    print(f"Found {events} in {counted(len(logged), 'file')}. `egolog events` lists them.")
    failures.exit_if_any()


def _tell_if_unwatched(path: Path, coverage: Sequence[Coverage]) -> None:
    seconds: dict[str, float] = defaultdict(float)
    for span in coverage:
        seconds[span.state] += span.end - span.start or 1e-3  # a still has no length
    watched = seconds.pop("watching", 0.0)
    if (unwatched := sum(seconds.values())) > watched:
        share, states = unwatched / (unwatched + watched), " or ".join(sorted(seconds))
        _note(f"{path}: {share:.0%} of it is {states}, and gives no events; see `egolog coverage`")


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)
