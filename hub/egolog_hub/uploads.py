"""Video that devices send, in folders that `egolog train` takes as they are."""

import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from egolog.errors import EgologError
from egolog.log.masks import overlaps
from egolog.log.videos import FOLDERS, ROOM_FOR_THE_LOG, Video, as_video, remove_video
from egolog.schema.sync import Chunk, Upload
from egolog.util.digests import content_digest
from egolog.util.home import make_home_folder
from egolog.util.names import folder_name
from egolog_hub.database import FOLDER, hub_folder
from egolog_hub.timelines import Timeline

_UPLOADS, _PARTS = "uploads", "parts"
_LARGEST = 4_000_000_000


class NoRoomError(EgologError):
    pass


def uploads_folder() -> Path:
    return hub_folder() / _UPLOADS


def wanted(database: sqlite3.Connection, log: str, sizes: Mapping[str, int]) -> list[str]:
    """The names of the files that are not here whole, and were never erased."""
    rows = database.execute("SELECT name, size, path FROM uploads WHERE log = ?", [log])
    settled = {
        name
        for name, size, path in rows
        if path is None or (size == sizes.get(name) and (uploads_folder() / path).exists())
    }
    lacking = (name for name, size in sizes.items() if size and name not in settled)
    return [name for name in lacking if not _is_withdrawn(database, log, name)]


def receive(database: sqlite3.Connection, log: str, device: str, chunk: Chunk) -> int:
    """Inside a transaction. Gives how many bytes the hub has; all, once the file is in place."""
    upload = chunk.upload
    video = _checked(upload)
    if not wanted(database, log, {video.path.name: upload.size}):
        return upload.size
    parts = make_home_folder(FOLDER, _PARTS)
    part = parts / f"{log}_{upload.sha256}"
    have = part.stat().st_size if part.exists() else 0
    if shutil.disk_usage(parts).free < upload.size - have + ROOM_FOR_THE_LOG:
        raise NoRoomError("it has no room for more video")
    if chunk.data and chunk.offset == have:
        part.touch(0o600)
        with part.open("ab") as file:
            have += file.write(chunk.data)
            file.flush()
            os.fsync(file.fileno())
    if have < upload.size:
        return have
    try:
        if content_digest(part) != upload.sha256:
            raise EgologError(f"{video.path.name} does not match its checksum; sync again")
        _file_away(database, log, device, video, part)
    finally:
        part.unlink(missing_ok=True)
    return upload.size


def erase_uploads(database: sqlite3.Connection, condition: str, values: Sequence[object]) -> None:
    query = f"SELECT rowid, path FROM uploads WHERE path NOTNULL AND {condition}"
    for number, path in database.execute(query, values).fetchall():
        remove_video(uploads_folder() / path)
        database.execute("UPDATE uploads SET path = NULL WHERE rowid = ?", [number])


def refile_uploads(database: sqlite3.Connection, line: int) -> None:
    """After a timeline's wearers have changed."""
    query = "SELECT rowid, start, path FROM uploads WHERE line = ? AND path NOTNULL"
    for number, start, path in database.execute(query, [line]).fetchall():
        timeline = Timeline(database, line)
        wearer = timeline.wearer_of(start)
        old, new = uploads_folder() / path, Path(wearer or timeline.device, *Path(path).parts[1:])
        if old.exists() and new.as_posix() != path:
            old.replace(make_home_folder(FOLDER, _UPLOADS, *new.parent.parts) / new.name)
            remove_video(old)
        query = "UPDATE uploads SET wearer = ?, path = ? WHERE rowid = ?"
        database.execute(query, [wearer, new.as_posix(), number])


def remove_wearers_folder(database: sqlite3.Connection, wearer: str) -> None:
    """A restored hub may not know all that lies there. What it knows as another's stays."""
    known = {row[0] for row in database.execute("SELECT path FROM uploads")}
    for path in list((uploads_folder() / wearer).rglob("*.mkv")):
        if path.relative_to(uploads_folder()).as_posix() not in known:
            remove_video(path)


def drop_parts(log: str = "*") -> None:
    """Half a file may be of what was just erased, and costs little to send again."""
    for part in (hub_folder() / _PARTS).glob(f"{log}_*"):
        part.unlink(missing_ok=True)


def _timeline_of(database: sqlite3.Connection, log: str, video: Video) -> Timeline | None:
    query = "SELECT number FROM timelines WHERE log = ? AND substr(id, 1, 8) = ? AND source ISNULL"
    row = database.execute(query, [log, video.boot]).fetchone()
    return Timeline(database, row[0]) if row else None


def _is_withdrawn(database: sqlite3.Connection, log: str, name: str) -> bool:
    video = as_video(Path(name))
    timeline = _timeline_of(database, log, video) if video else None
    return bool(video and timeline and timeline.has_withdrawn(timeline.wearers_at(video.start)))


def _checked(upload: Upload) -> Video:
    *folders, name = upload.path
    video = as_video(Path(*folders, name))
    plain = folders[0] in FOLDERS and all(folder_name(part) == part for part in upload.path)
    if video is None or not plain or not 0 < upload.size <= _LARGEST:
        raise EgologError("that is not a recording's name and size")
    return video


def _file_away(
    database: sqlite3.Connection, log: str, device: str, video: Video, part: Path
) -> None:
    """It goes under its wearer's name, or else its device's; or nowhere, if it is erased."""
    from egolog.sources.video import video_duration  # slow to import

    try:
        span = video.start, video.start + video_duration(part)
    except EgologError:  # cut off by a power cut before its first frame; it would stop a training
        logging.getLogger("egolog").warning(f"{video.path.name} from {device} holds no video")
        span = None
    line, wearer, recorded, keep = None, None, time.time(), span is not None
    if span and (timeline := _timeline_of(database, log, video)):
        line, wearer = timeline.number, timeline.wearer_of(span[0])
        erased = any(overlaps(span, mask.span) for mask in timeline.masks if mask.kind is None)
        keep = not erased and not timeline.has_withdrawn(timeline.wearers_at(span[1]))
        if anchor := timeline.boot.anchor_at(span[0]):
            recorded = anchor.origin + span[1]
    erase_uploads(database, "log = ? AND name = ?", [log, video.path.name])
    path, size = Path(wearer or device, video.path), part.stat().st_size
    if keep:
        part.replace(make_home_folder(FOLDER, _UPLOADS, *path.parent.parts) / path.name)
    database.execute(
        "REPLACE INTO uploads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            log,
            path.name,
            line,
            *(span or (0, 0)),
            wearer,
            recorded,
            size,
            path.as_posix() if keep else None,
        ],
    )
