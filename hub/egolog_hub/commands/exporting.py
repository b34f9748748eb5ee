"""`egolog export` and `egolog hub export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.events import SinceOption, UntilOption, WearerOption
from egolog.commands.printing import FormatOption, write_rows
from egolog.errors import EgologError
from egolog.log.reading import Selection, select
from egolog.log.videos import as_video
from egolog.schema.records import RECORD_KINDS
from egolog.util.tables import Format
from egolog_hub.diaries import queries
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
        with diaries.reading() as database:
            days = (time.date() if time else None for time in (since, until))
            write_rows(SUMMARY_COLUMNS, summary_rows(database, wearer or (), *days), output_format)
            if any(
                queries.undated(database, person) for person in wearer or queries.people(database)
            ):
                print(
                    "What is undated is left out: see `egolog date`, or `run --start`.",
                    file=sys.stderr,
                )

    @app.command()
    def corrections() -> None:
        """The corrections that have footage, as a label table for `egolog train`."""
        with diaries.reading() as database:
            write_rows(LABEL_COLUMNS, correction_rows(diaries, database), Format.CSV)

    @app.command()
    def elan(video: Annotated[Path, typer.Argument(help="One that was run, or recorded.")]) -> None:
        """A video's events and coverage, for ELAN."""
        with diaries.reading() as database:
            lines = [
                entry.line
                for entry in select(database, Selection(RECORD_KINDS, source=video.absolute()))
            ]
            if not lines and (segment := as_video(video)):
                query = "SELECT DISTINCT line FROM entries WHERE substr(boot_id, 1, 8) = ?"
                lines = [str(row[0]) for row in database.execute(query, [segment.boot])]
            for line in dict.fromkeys(lines):
                entries = queries.on_line(database, line)
                for footage in diaries.footage(entries[0]):
                    if footage.path.name == video.name:
                        sys.stdout.buffer.write(elan_document((e.record for e in entries), footage))
                        return
        raise EgologError(f"{video}: nothing is logged for it, or it has moved; `egolog run` it")

    return app
