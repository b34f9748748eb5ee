"""Label Studio's timeline labels: a JSON export, one task of it, or a webhook's payload."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec
from msgspec import Meta, Struct, field

from egolog.errors import EgologError
from egolog.sources.files import is_video
from egolog_trainer.labels.formats.label_file import LabelFile, UnknownFormatError
from egolog_trainer.labels.media import is_present
from egolog_trainer.labels.rows import LabelRow

_USUAL_RATE = "24"  # of a Video tag that states none
_VIDEO_TAG = re.compile(r"<Video\s[^>]*>")
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*["']([^"']*)""")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")

_Frame = Annotated[int, Meta(ge=0, le=10**9)]


class _Range(Struct):
    start: _Frame
    end: _Frame


class _Region(Struct):
    ranges: list[_Range]
    timelinelabels: list[str] = []


class _Result(Struct):
    type: str = ""
    from_name: str = "labels"
    to_name: str = ""
    value: Any = None


class _Annotation(Struct):
    result: list[_Result]
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Task(Struct):
    data: dict[str, Any]
    id: int | None = None
    annotations: list[_Annotation] = []


class _Project(Struct):
    label_config: str = ""


class _Webhook(Struct):
    task: _Task
    annotation: _Annotation
    project: _Project = field(default_factory=_Project)


def rows(file: LabelFile) -> Iterator[LabelRow]:
    try:
        document = msgspec.json.decode(file.text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise EgologError(f"{file.path}: not JSON, or cut off ({error})") from None
    if '"timelinelabels"' not in file.text:
        raise UnknownFormatError(f"{file.path}: it holds no timeline labels of Label Studio")
    several = 0
    for number, item in enumerate(document if isinstance(document, list) else [document], 1):
        where = f"{file.path}, item {number}"
        try:
            task, config = _task(item)
            done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
            several += len(done) > 1
            if done:
                chosen = max(reversed(done), key=lambda a: (a.ground_truth, a.updated_at or ""))
                where = where if task.id is None else f"{file.path}, task {task.id}"
                yield from _task_rows(file, where, task, chosen, config)
        except ValueError as error:  # msgspec's too
            raise EgologError(
                f"{where}: {error}; export the project from Label Studio as JSON, not JSON-MIN"
            ) from None
    if several:
        logging.getLogger("egolog").warning(
            f"{file.path}: of several annotations, the ground truth or else the latest is read "
            f"(tasks with several: {several})"
        )


def _task(item: object) -> tuple[_Task, str]:
    """Return the task, and the project's labelling configuration, which only a webhook has."""
    if isinstance(item, dict) and "annotation" in item:
        hook = msgspec.convert(item, _Webhook)
        return _Task(hook.task.data, hook.task.id, [hook.annotation]), hook.project.label_config
    return msgspec.convert(item, _Task), ""


def _task_rows(
    file: LabelFile, where: str, task: _Task, annotation: _Annotation, config: str
) -> Iterator[LabelRow]:
    tags = [
        {key.lower(): value for key, value in _ATTRIBUTE.findall(tag)}
        for tag in _VIDEO_TAG.findall(config)
    ]
    results = [result for result in annotation.result if result.type == "timelinelabels"]
    if not results:  # submitted with nothing marked
        yield LabelRow(where, _video(file, where, task, ""), None, "none", overridable=True)
    for result in results:
        tag = next((tag for tag in tags if tag.get("name") == result.to_name), {})
        video = _video(file, where, task, tag.get("value", result.to_name).removeprefix("$"))
        stated = tag.get("framerate", _USUAL_RATE) if tag else file.options.frame_rate
        rate, region = _rate(where, stated, task), msgspec.convert(result.value, _Region)
        for frames in region.ranges:  # counted from 1, with both ends included
            times = max(frames.start - 1, 0) / rate, frames.end / rate
            for label in region.timelinelabels or [""]:
                yield LabelRow(where, video, "unknown", label, times=times, tier=result.from_name)


def _rate(where: str, stated: str | None, task: _Task) -> float:
    """Return the project's frames a second, at which Label Studio counts frames in any video."""
    try:
        text = stated or ""
        rate = float(task.data[text[1:]] if text.startswith("$") else text)
        if 0.001 <= rate <= 1000:
            return rate if rate >= 1 else 1 / rate  # Label Studio takes that for a frame's length
    except (KeyError, TypeError, ValueError):
        pass
    cause = f"{stated!r} gives no frame rate" if stated else "an export holds no frame rate"
    raise EgologError(
        f"{where}: {cause}; give --frame-rate the frameRate of the project's Video tag, such as "
        f"30 or '$fps', or {_USUAL_RATE} if the tag has none"
    )


def _video(file: LabelFile, where: str, task: _Task, key: str) -> Path:
    """Return the local path of a task's video. A URL only gives its name, and is not fetched."""
    named = {name: _local_name(url) for name, url in task.data.items() if isinstance(url, str)}
    videos = [named[key]] if key in named else [n for n in named.values() if is_video(Path(n))]
    if len(videos) != 1:
        raise EgologError(f"{where}: its data names {len(videos)} videos, and one is needed")
    uploaded = _UPLOAD_PREFIX.sub("", Path(videos[0]).name)
    if "/upload/" not in videos[0]:
        return file.find(videos[0])
    found = file.find(Path(videos[0]).name)
    found = found if is_present(found) else file.find(uploaded, videos[0])
    if (other := file.finder.uploads.setdefault((file.path, found), videos[0])) != videos[0]:
        raise EgologError(
            f"{where}: {videos[0]} and {other} both lead to {found.name}; give --media the "
            "folder of Label Studio's uploads, where they have these names"
        )
    return found


def _local_name(url: str) -> str:
    if "://" not in url and not url.startswith("/data/"):
        return url
    parts = urlsplit(url)
    return parse_qs(parts.query).get("d", [unquote(parts.path)])[0]  # d: local storage
