"""Video that devices send, in folders that `egolog train` takes as they are."""

import logging
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from egolog.errors import EgologError
from egolog.log.database import Database, replace_statement
from egolog.log.queries import Scope
from egolog.log.videos import (
    FOLDERS,
    ROOM_FOR_THE_LOG,
    Video,
    as_video,
    erase_videos,
    is_take,
    remove_video,
)
from egolog.schema.sync import Chunk, Upload
from egolog.util.digests import content_digest
from egolog.util.home import make_home_folder
from egolog.util.intervals import Interval, overlaps
from egolog.util.names import folder_name
from egolog_hub.store.database import FOLDER, hub_folder
from egolog_hub.store.timelines import StoredTimeline

_UPLOADS, _PARTS = "uploads", "parts"
_LARGEST = 4_000_000_000


class NoRoomError(EgologError):
    """The hub's disk is too full for an upload."""


def uploads_folder() -> Path:
    return hub_folder() / _UPLOADS


def uploads_in(
    database: Database, scope: Scope, timeline_id: str, span: Interval
) -> list[tuple[Path, Interval]]:
    """Return a boot's videos that overlap `span`, in order, each with the seconds that it shows."""
    whose, values = scope.condition("coalesce(wearer, '/' || device)")
    rows = database.execute(
        f"""SELECT path, start, end FROM uploads JOIN timelines ON number = timeline_id
        WHERE number = ? AND end >= ? AND start <= ? AND path NOTNULL AND {whose} ORDER BY start""",
        [timeline_id, *span, *values],
    )
    return [(uploads_folder() / row["path"], (row["start"], row["end"])) for row in rows]


def wanted(database: Database, log: str, sizes: Mapping[str, int]) -> list[str]:
    """Return the names of the files that are not here whole, and were never erased."""
    rows = database.execute("SELECT name, size, path FROM uploads WHERE log = ?", [log])
    settled = {
        row["name"]
        for row in rows
        if row["path"] is None
        or (row["size"] == sizes.get(row["name"]) and (uploads_folder() / row["path"]).exists())
    }
    lacking = (name for name, size in sizes.items() if size and name not in settled)
    return [name for name in lacking if not _is_withdrawn(database, log, name)]


def receive(database: Database, log: str, device: str, chunk: Chunk) -> int:
    """Store a chunk, inside a transaction, and return how many of the file's bytes are here."""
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
        _store_upload(database, log, device, video, part)
    finally:
        part.unlink(missing_ok=True)
    return upload.size


def erase_uploads(
    database: Database, condition: str, values: Sequence[object], keeps_takes: bool = False
) -> int:
    """Delete the videos whose rows meet an SQL condition, for good, and return their number."""
    query = f"SELECT rowid, path FROM uploads WHERE path NOTNULL AND {condition}"
    paths = {
        row["rowid"]: uploads_folder() / row["path"] for row in database.execute(query, values)
    }
    paths = {number: path for number, path in paths.items() if not (keeps_takes and is_take(path))}
    erase_videos([*paths.values()])
    database.executemany("UPDATE uploads SET path = NULL WHERE rowid = ?", [[n] for n in paths])
    return len(paths)


def erase_named_upload(database: Database, log: str, name: str) -> bool:
    """Delete a video that its device has removed, for good, and tell whether it was here."""
    drop_parts(log)
    database.execute(
        "INSERT OR IGNORE INTO uploads (log, name, start, end, time, size)"
        " VALUES (?, ?, 0, 0, 0, 0)",
        [log, name],
    )
    return bool(erase_uploads(database, "log = ? AND name = ?", [log, name]))


def refile_uploads(database: Database, timeline_id: int) -> None:
    """Move a timeline's videos to the folders of their wearers, after those have changed."""
    query = "SELECT rowid, start, path FROM uploads WHERE timeline_id = ? AND path NOTNULL"
    for row in database.execute(query, [timeline_id]).fetchall():
        timeline, path = StoredTimeline(database, timeline_id), row["path"]
        wearer = timeline.wearer_of(row["start"])
        old, new = uploads_folder() / path, Path(wearer or timeline.device, *Path(path).parts[1:])
        if old.exists() and new.as_posix() != path:
            old.replace(make_home_folder(FOLDER, _UPLOADS, *new.parent.parts) / new.name)
            remove_video(old)
        query = "UPDATE uploads SET wearer = ?, path = ? WHERE rowid = ?"
        database.execute(query, [wearer, new.as_posix(), row["rowid"]])


def remove_wearers_folder(database: Database, wearer: str) -> None:
    """Delete the videos there that the hub has no row for, as after a restore."""
    known = set(database.column("SELECT path FROM uploads WHERE path NOTNULL"))
    folder = uploads_folder() / wearer
    paths = folder.rglob("*.mkv")
    erase_videos([p for p in paths if p.relative_to(uploads_folder()).as_posix() not in known])
    if not any(path.is_file() for path in folder.rglob("*")):
        shutil.rmtree(folder, ignore_errors=True)


def drop_parts(log: str = "*") -> None:
    """Delete unfinished uploads, which may show what was just erased and can be sent again."""
    for part in (hub_folder() / _PARTS).glob(f"{log}_*"):
        part.unlink(missing_ok=True)


def _timeline_of(database: Database, log: str, video: Video) -> StoredTimeline | None:
    query = "SELECT number FROM timelines WHERE log = ? AND substr(id, 1, 8) = ? AND source ISNULL"
    row = database.execute(query, [log, video.boot]).fetchone()
    return StoredTimeline(database, row["number"]) if row else None


def _is_withdrawn(database: Database, log: str, name: str) -> bool:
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


def _store_upload(database: Database, log: str, device: str, video: Video, part: Path) -> None:
    """Move a finished upload to its wearer's folder, or its device's, unless it is erased."""
    from egolog.sources.video import video_duration  # slow to import

    try:
        span = video.start, video.start + video_duration(part)
    except EgologError:  # cut off by a power cut before its first frame; it would stop a training
        logging.getLogger("egolog").warning(f"{video.path.name} from {device} holds no video")
        span = None
    timeline_id, wearer, recorded, keep = None, None, time.time(), span is not None
    if span and (timeline := _timeline_of(database, log, video)):
        timeline_id, wearer = timeline.number, timeline.wearer_of(span[0])
        query = "SELECT start, end FROM erasures WHERE timeline_id = ? AND NOT (keeps_takes AND ?)"
        erasures = database.execute(query, [timeline_id, is_take(video.path)])
        erased = any(overlaps(span, (row["start"], row["end"])) for row in erasures)
        keep = not erased and not timeline.has_withdrawn(timeline.wearers_at(span[1]))
        if anchor := timeline.boot.anchor_at(span[0]):
            recorded = anchor.origin + span[1]
    erase_uploads(database, "log = ? AND name = ?", [log, video.path.name])
    path, size = Path(wearer or device, video.path), part.stat().st_size
    if keep:
        part.replace(make_home_folder(FOLDER, _UPLOADS, *path.parent.parts) / path.name)
    start, end = span or (0, 0)
    row = {"log": log, "name": path.name, "timeline_id": timeline_id, "start": start, "end": end}
    row |= {"wearer": wearer, "time": recorded, "size": size}
    row["path"] = path.as_posix() if keep else None
    database.execute(replace_statement("uploads", [*row]), row)
