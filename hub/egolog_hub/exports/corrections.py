"""Corrections as a label table, which claims no more than a person has said."""

from collections.abc import Iterator, Sequence

from egolog.log import queries
from egolog.log.database import Database
from egolog.log.edits import stated_claims
from egolog.log.queries import Scope
from egolog.log.videos import TEACH_FOLDER
from egolog.schema.events import KINDS
from egolog.schema.records import Record
from egolog.util.intervals import Interval, merged, pieces_within, without
from egolog.util.tables import Row
from egolog_hub.diaries.base import Diaries, VideoFile

LABEL_COLUMNS = "file", "start", "end", "kind", "label"

_SHORTEST_S = 0.2  # a piece shorter than a step teaches nothing


def correction_rows(diaries: Diaries, database: Database, scope: Scope) -> Iterator[Row]:
    """Yield the table's rows. Edited time is `reviewed`, and is `none` where it has no event.

    Time that an unchecked event of the same kind shares is left out, as nobody has said whether
    that event is right.
    """
    for timeline_id in queries.corrected_timelines(database, scope):
        try:
            entries = queries.on_timeline(database, scope, timeline_id)
        except queries.MissingError:
            continue
        first = entries[0]
        edits = queries.edits_of(database, scope, timeline_id)
        claims = [c for edit, c in stated_claims(edits) if edit.timeline == first.record.timeline]
        # A taught take has its label already, from its folder.
        videos = [
            v for v in diaries.footage(scope, first) if TEACH_FOLDER not in v.path.parts[-5:-3]
        ]
        for kind in KINDS:
            events = [entry.record for entry in entries if entry.record.kind == kind]
            sure = [event for event in events if event.corrected]
            spans = [claim.span for claim in claims if claim.kind == kind]
            spans += [event.span for event in sure]
            unsure = [event.span for event in events if not event.corrected]
            for video in videos:
                if video.start < video.end:
                    yield from _of_video(video, kind, sure, without(spans, unsure))
                elif spans and not unsure:  # a still
                    for label in [event.label for event in sure] or ["none"]:
                        yield str(video.path), None, None, kind, label


def _of_video(
    video: VideoFile, kind: str, events: Sequence[Record], reviewed: Sequence[Interval]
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
