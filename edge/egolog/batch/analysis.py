"""Analyse one task, possibly in a worker process. Nothing here touches the log."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from egolog.batch.planning import Task
from egolog.errors import EgologError
from egolog.numeric import use_one_thread
from egolog.recognition.findings import Scores
from egolog.recognition.model import Model
from egolog.recognition.recogniser import recognise, recognise_file
from egolog.schema.events import Coverage, Event
from egolog.sources.dates import StartTime, read_start_time
from egolog.sources.fingerprint import camera_position, picture_digest
from egolog.util.digests import content_digest


@dataclass(frozen=True)
class TaskResult:
    """What was found in one task, with its files' digests and the time that they state."""

    events: list[Event]
    coverage: list[Coverage]
    digests: list[str]
    pictures: list[str | None]  # digests that leave out the metadata
    camera: tuple[str, float] | None  # where the first file lies in a boot, if egolog recorded it
    stamp: StartTime | None


def analyse(model: Model, task: Task) -> Iterator[TaskResult]:
    """Yield the task's one result, unless none of its files can be read.

    After that, raise EgologError if any file could not be read.
    """
    use_one_thread()
    split_recording = task.split_recording
    events: list[Event] = []
    coverage: list[Coverage] = []
    errors: list[EgologError] = []
    for findings in recognise(model, split_recording.frames(errors.append)):
        events += findings.events
        coverage += findings.coverage
    if len(errors) < len(split_recording.paths):
        known = zip(split_recording.paths, task.digests, strict=True)
        digests = [digest or content_digest(path) for path, digest in known]
        pictures = list(map(picture_digest, split_recording.paths))
        camera = camera_position(split_recording.paths[0])
        yield TaskResult(
            events, coverage, digests, pictures, camera, read_start_time(split_recording)
        )
    if errors:
        raise EgologError("; ".join(map(str, errors)))


def score_file(model: Model, path: Path) -> Iterator[Scores]:
    """Yield the model's scores at each time step of a file."""
    use_one_thread()
    for findings in recognise_file(model, path):
        yield from findings.scores
