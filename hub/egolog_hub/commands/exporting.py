"""`egolog export` and `egolog hub export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.events import SinceOption, UntilOption, WearerOption
from egolog.commands.printing import FormatOption, write_rows
from egolog.errors import EgologError
from egolog.log import queries
from egolog.log.queries import EVERYONE, Selection, TimeRange, select
from egolog.log.videos import as_video
from egolog.schema.records import RECORD_KINDS
from egolog.util.tables import Format
from egolog_hub.diaries.base import Diaries
from egolog_hub.exports.corrections import LABEL_COLUMNS, correction_rows
from egolog_hub.exports.elan import elan_document
from egolog_hub.exports.summary import SUMMARY_COLUMNS, summary_rows


def export_commands(diaries: Diaries) -> typer.Typer:
    app = typer.Typer(
        help="Print a daily summary, corrections or an ELAN file.", rich_markup_mode=None
    )

    @app.command()
    def summary(
        output_format: FormatOption = Format.CSV,
        wearer: WearerOption = None,
        since: SinceOption = None,
        until: UntilOption = None,
    ) -> None:
        """Counts and durations for every wearer, day and label; empty where nothing looked."""
        scope = EVERYONE.only(wearer or ())
        with diaries.reading() as database:
            rows = summary_rows(database, scope, TimeRange(since, until))
            write_rows(SUMMARY_COLUMNS, rows, output_format)
            people = queries.people(database, scope)
            if any(queries.undated(database, scope.only([person])) for person in people):
                print(
                    "What is undated is left out: see `egolog date`, or `run --start`.",
                    file=sys.stderr,
                )

    @app.command()
    def corrections() -> None:
        """The corrections that have footage, as a label table for `egolog train`."""
        with diaries.reading() as database:
            write_rows(LABEL_COLUMNS, correction_rows(diaries, database, EVERYONE), Format.CSV)

    @app.command()
    def elan(video: Annotated[Path, typer.Argument(help="One that was run, or recorded.")]) -> None:
        """A video's events and coverage, for ELAN."""
        with diaries.reading() as database:
            selection = Selection(RECORD_KINDS, source=video.absolute())
            ids = [entry.timeline_id for entry in select(database, EVERYONE, selection)]
            if not ids and (segment := as_video(video)):
                ids = queries.timelines_of_boot(database, EVERYONE, segment.boot)
            for timeline_id in dict.fromkeys(ids):
                entries = queries.on_timeline(database, EVERYONE, timeline_id)
                for footage in diaries.footage(EVERYONE, entries[0]):
                    if footage.path.name == video.name:
                        sys.stdout.buffer.write(elan_document((e.record for e in entries), footage))
                        return
        raise EgologError(f"{video}: nothing is logged for it, or it has moved; `egolog run` it")

    return app
