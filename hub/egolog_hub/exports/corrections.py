"""Corrections as a label table, which claims no more than a person has said."""

import sqlite3
from collections.abc import Iterator, Sequence

from egolog.log.videos import TEACH_FOLDER
from egolog.schema.events import KINDS
from egolog.schema.records import Record
from egolog.util.intervals import Interval, merged, pieces_within, without
from egolog.util.tables import Row
from egolog_hub.diaries import queries
from egolog_hub.diaries.base import Diaries, Footage

LABEL_COLUMNS = "file", "start", "end", "kind", "label"

_SHORTEST_S = 0.2  # a piece shorter than a step teaches nothing


def correction_rows(diaries: Diaries, database: sqlite3.Connection) -> Iterator[Row]:
    """For each kind, the corrected time is `reviewed`, and what is left of it unlabelled is none.

    Time that an unreviewed event of the kind shares is left out, as nobody has said if it is right.
    """
    lines = "SELECT line FROM corrections UNION SELECT line FROM entries WHERE corrected"
    for (line,) in database.execute(lines).fetchall():
        try:
            entries = queries.on_line(database, line)
        except queries.MissingError:
            continue
        masks = database.execute("SELECT * FROM corrections WHERE line = ?", [line]).fetchall()
        # A taught take has its label already, from its folder.
        footage = [
            f for f in diaries.footage(entries[0]) if TEACH_FOLDER not in f.path.parts[-5:-3]
        ]
        for kind in KINDS:
            events = [entry.record for entry in entries if entry.record.kind == kind]
            sure = [event for event in events if event.corrected]
            spans = [(mask["start"], mask["end"]) for mask in masks if mask["kind"] == kind]
            spans += [event.span for event in sure]
            unsure = [event.span for event in events if not event.corrected]
            for video in footage:
                if video.start < video.end:
                    yield from _of_video(video, kind, sure, without(spans, unsure))
                elif spans and not unsure:  # a still
                    for label in [event.label for event in sure] or ["none"]:
                        yield str(video.path), None, None, kind, label


def _of_video(
    video: Footage, kind: str, events: Sequence[Record], reviewed: Sequence[Interval]
) -> Iterator[Row]:
    def rows(spans: Sequence[Interval], *what: str) -> Iterator[Row]:
        for span in spans:
            if span[1] - span[0] >= _SHORTEST_S:
                yield str(video.path), *(round(time - video.start, 3) for time in span), *what

    inside = pieces_within(video.start, video.end, merged(reviewed))
    yield from rows(inside, "reviewed", kind)
    for event in events:
        yield from rows(pieces_within(*event.span, inside), kind, event.label)
    yield from rows(without(inside, [event.span for event in events]), kind, "none")
