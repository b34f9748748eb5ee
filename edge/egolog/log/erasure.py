"""Which seconds of which boots a wearer's erasure covers. Any doubt widens it."""

import json
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from egolog.errors import EgologError
from egolog.log.database import record_from_row
from egolog.log.edit_tables import EditedRecording, erase_edits
from egolog.log.salvage import keep_secret, logs_set_aside
from egolog.log.sources import WHOLE_FILE, digests_of, forget_empty_sources
from egolog.log.writer import LogWriter
from egolog.schema.boots import Boot, possible_origins
from egolog.schema.records import FOREVER
from egolog.schema.requests import EraseAll, EraseLast, EraseRange
from egolog.util.footage_cache import forget_contents
from egolog.util.intervals import Interval, IntervalIndex, overlaps, shifted

UNLOGGED_S = 10.0  # a boot may have run this long after it last wrote
EVERYTHING = (-FOREVER, FOREVER)

TimelineSpan = tuple[str, Interval]  # a content or a boot's id, and seconds of it


class ErasurePlan(NamedTuple):
    """An erasure, as a span of each boot's own seconds. A span may lie wholly outside its boot."""

    boots: Sequence[Boot]  # in order, the present one last
    spans: Sequence[Interval]
    wall: Interval | None  # in Unix time, if that is known

    def covered(self) -> dict[str, Interval]:
        """Return the span that is to be erased from each boot, by the boot's id."""
        return {
            boot.id: (round(max(start, -FOREVER), 3), round(min(end, boot.seen + UNLOGGED_S), 3))
            for boot, (start, end) in zip(self.boots, self.spans, strict=True)
            if start <= boot.seen + UNLOGGED_S and end >= 0
        }

    def begins_after(self, boot_id: str, time: float) -> bool:
        """Tell whether all up to this moment is spared. An unknown boot precedes all others."""
        spans = dict(zip((boot.id for boot in self.boots), self.spans, strict=True))
        return spans[boot_id][0] > time if boot_id in spans else self.spans[0][0] > 0


def plan_erasure(request: EraseLast | EraseRange | EraseAll, boots: Sequence[Boot]) -> ErasurePlan:
    match request:
        case EraseLast(seconds):
            return _plan_last(boots, seconds)
        case EraseRange(since, until):  # an undated boot loses all that could lie in it
            spans = [(since - o.latest, until - o.earliest) for o in possible_origins(boots)]
            return ErasurePlan(boots, spans, (since, until))
        case _:
            return ErasurePlan(boots, [EVERYTHING] * len(boots), EVERYTHING)


def _plan_last(boots: Sequence[Boot], seconds: float) -> ErasurePlan:
    """Count back from now. Time off between two boots counts only if both are dated."""
    spans: list[Interval] = []
    start, later = boots[-1].seen - seconds, None
    for boot in reversed(boots):
        if later:
            # Measured to this boot's end from the next one's start, as short as it can have been.
            ends = possible_origins([boot, later])
            off = ends[1].earliest - ends[0].latest - boot.seen
            start += boot.seen + (max(off, 0) if boot.anchors and later.anchors else 0)
        spans.insert(0, (start, FOREVER))
        later = boot
    anchor = boots[-1].anchor_at(boots[-1].seen)
    now = anchor.origin + boots[-1].seen if anchor else None
    return ErasurePlan(boots, spans, None if now is None else (now - seconds, now))


def erase_records(
    writer: LogWriter, plan: ErasurePlan, videos: Sequence[Path], keeps_takes: bool
) -> int:
    """Erase from boots, from dated files, and from files that were run on the erased `videos`.

    Return the number of events that were touched.
    """
    with writer.transaction():
        spans = plan.covered()
        present = plan.boots[-1]
        if present.id in spans:  # what comes next is not to be erased
            spans[present.id] = spans[present.id][0], min(spans[present.id][1], present.seen)
        spans = {boot: span for boot, span in spans.items() if span[0] <= span[1]}
        files = [*_dated_files(writer, plan.wall), *files_run_on(writer, videos)]
        return erase_timelines(writer, [*spans.items(), *files], keeps_takes)


def erase_timelines(
    writer: LogWriter, spans: Iterable[TimelineSpan], keeps_takes: bool = False
) -> int:
    """Erase spans of timelines, inside a transaction. Return the number of events touched.

    `keeps_takes` tells the hub to spare the video for training that shows those seconds.
    """
    spans = list(dict.fromkeys(spans))
    events = sum(_erase(writer, *span, keeps_takes) for span in spans)
    events += sum(_erase(writer, *span, False) for span in list(_overhangs(writer, spans)))
    timelines = {timeline for timeline, _ in spans}
    forget_empty_sources(writer.database, timelines)
    forget_contents(digests_of(writer.database, timelines))
    # Labels that no record needs could tell what was erased.
    writer.database.execute(
        """DELETE FROM model_classes WHERE iif(declared,
            model NOT IN (SELECT model FROM records),
            (model, kind, label) NOT IN (SELECT model, kind, label FROM records))"""
    )
    return events


def _erase(writer: LogWriter, timeline: str, span: Interval, keeps_takes: bool) -> int:
    database = writer.database
    query = "SELECT * FROM entries WHERE timeline_id = ? AND kind != 'coverage'"
    events = map(record_from_row, database.execute(query, [timeline]))
    touched = sum(overlaps(event.span, span) for event in events)
    query = """INSERT INTO erasures (timeline_id, start, end, keeps_takes, wearer)
        VALUES (?1, ?2, ?3, ?4, (SELECT wearer FROM recordings WHERE content = ?1))"""
    database.execute(query, [timeline, *span, keeps_takes])
    erase_edits(database, timeline, span)
    writer.reconcile(timeline, writer.records(timeline), "erased")
    return touched


def _overhangs(writer: LogWriter, spans: Sequence[TimelineSpan]) -> Iterator[TimelineSpan]:
    """Yield the erased seconds that events of a recording's earlier files run on into."""
    sequences = writer.database.column(
        """SELECT min(content) FROM recordings WHERE sequence NOTNULL
        AND content IN (SELECT value FROM json_each(?)) GROUP BY sequence""",
        [json.dumps([timeline for timeline, _ in spans])],
    )
    for recording in (EditedRecording(writer.database, part) for part in sequences):
        erased = [recording.erased_span(*span) for span in spans if span[0] in recording.offsets]
        holes = IntervalIndex((hole, hole) for hole in erased)
        for record in recording.found:
            offset = recording.offsets[record.timeline]
            if record.kind != "coverage" and record.span[0] < record.span[1]:
                for hole in holes.overlapping(shifted(record.span, offset)):
                    yield record.timeline, shifted(hole, -offset)


def note_erased_videos(writer: LogWriter, videos: Iterable[Path]) -> None:
    """Have the hub remove its copies of these videos, inside a transaction."""
    names = [[video.name] for video in videos]
    writer.database.executemany("REPLACE INTO erased_videos (name) VALUES (?)", names)


def wipe(writer: LogWriter, order: str) -> None:
    """Empty the log on a hub's order and give it a new identity, inside a transaction.

    Only the digests and erased spans of files stay, so that running one again logs nothing there.
    """
    database = writer.database
    kept = "SELECT timeline_id FROM erasures"
    database.execute("DELETE FROM erasures WHERE timeline_id IN (SELECT id FROM boots)")
    database.execute("UPDATE erasures SET wearer = NULL")
    database.execute(f"DELETE FROM recordings WHERE content NOT IN ({kept})")
    database.execute(f"DELETE FROM file_keys WHERE timeline_id NOT IN ({kept})")
    for table in database.column("SELECT name FROM sqlite_schema WHERE type = 'table'"):
        if table in ("recordings", "erasures"):
            database.execute(f"UPDATE {table} SET sent = -1 - abs(random() / 2)")
        elif table not in ("log", "file_keys"):
            database.execute(f"DELETE FROM {table}")
    forget_empty_sources(database, database.column(kept))
    database.execute("UPDATE log SET secret = ?, wiped = ?", [secrets.token_hex(16), order])
    keep_secret(database, writer.path)


class TracesLeftError(EgologError):
    """An erasure is done, but old pages are still on the disk."""


def remove_traces(writer: LogWriter, plan: ErasurePlan | None) -> int:
    """Remove what was erased from free pages, the write-ahead log and logs that were set aside.

    A damaged log cannot be edited, so one that may hold anything erased is deleted whole. Return
    the number of those.
    """
    clean = writer.scrub()
    affected = [
        log.folder
        for log in logs_set_aside()
        if plan is None or not (log.boot_id and plan.begins_after(log.boot_id, log.time))
    ]
    for folder in affected:
        shutil.rmtree(folder)
    if not clean:
        raise TracesLeftError(
            "erased, but the log keeps traces while the disk is full or a program is reading it; "
            "free some space or close that program, and erase again"
        )
    return len(affected)


def files_run_on(writer: LogWriter, videos: Sequence[Path]) -> list[TimelineSpan]:
    """Return the files that are these recorded videos, or copies of them under the same name."""
    names = {video.name for video in videos}
    rows = writer.database.execute("SELECT * FROM sources JOIN recordings ON content = timeline_id")
    return [(row["content"], WHOLE_FILE) for row in rows if Path(row["path"]).name in names]


def _dated_files(writer: LogWriter, wall: Interval | None) -> Iterator[TimelineSpan]:
    """Yield the part of each file that lies between these Unix times."""
    query = "SELECT content, start FROM recordings WHERE source != ''"
    for row in writer.database.execute(query).fetchall():
        content, start = row["content"], row["start"]
        if wall == EVERYTHING:
            yield content, WHOLE_FILE
        elif wall and start:
            origin = datetime.fromisoformat(start).timestamp()
            last = max((record.span[1] for record in writer.records(content)), default=0.0)
            if wall[1] >= origin and wall[0] <= origin + last:
                yield content, (max(wall[0] - origin, 0.0), min(wall[1] - origin, FOREVER))
