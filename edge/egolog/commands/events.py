"""The `egolog events` and `egolog coverage` commands."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from egolog.commands.printing import FormatOption, write_rows
from egolog.commands.times import parse_end_time, parse_time
from egolog.log.export import COVERAGE_COLUMNS, EVENT_COLUMNS, export_row
from egolog.log.queries import EVERYONE, Entry, Scope, Selection, read_log
from egolog.schema.boots import short
from egolog.schema.events import KINDS, CoverageState, Kind
from egolog.util.tables import Format

# A terminal has room for fewer columns than an export.
WHEN = ("start", "source", "source_start", "duration_s")
EVENT_TABLE = (*WHEN, "kind", "label", "confidence", "objects")
COVERAGE_TABLE = (*WHEN, "state")


SourceOption = Annotated[
    Path | None, typer.Option(help="Only from this file, this folder, or files of this name.")
]
SinceOption = Annotated[
    datetime | None,
    typer.Option(
        parser=parse_time,
        metavar="TIME",
        help="From this ISO date or time on. Leaves out what is undated.",
    ),
]
UntilOption = Annotated[
    datetime | None,
    typer.Option(
        parser=parse_end_time,
        metavar="TIME",
        help="Before this ISO time, or to the end of this date. Leaves out what is undated.",
    ),
]
WearerOption = Annotated[list[str] | None, typer.Option(help="Only this wearer; repeatable.")]
DeviceOption = Annotated[list[str] | None, typer.Option(help="Only this device; repeatable.")]


@dataclass(frozen=True)
class Listings:
    """The `events` and `coverage` commands, reading from either a device's log or a hub."""

    read: Callable[[Scope, Selection], AbstractContextManager[Iterator[Entry]]]
    first_columns: tuple[str, ...] = ()  # of the table

    def events(
        self,
        output_format: FormatOption = Format.TABLE,
        kind: Annotated[Kind | None, typer.Option(help="Only this kind.")] = None,
        label: Annotated[
            list[str] | None, typer.Option(help="Only this label; repeatable.")
        ] = None,
        source: SourceOption = None,
        since: SinceOption = None,
        until: UntilOption = None,
        min_confidence: Annotated[
            float | None, typer.Option(min=0, max=1, help="Only events at least this sure.")
        ] = None,
        wearer: WearerOption = None,
        device: DeviceOption = None,
    ) -> None:
        """List or export the logged events. CSV and JSON Lines have more columns than the table."""
        kinds = (kind,) if kind else KINDS
        selection = Selection(
            kinds, label or (), source, since, until, min_confidence, device or ()
        )
        self._print(
            EVERYONE.only(wearer or ()), selection, output_format, EVENT_COLUMNS, EVENT_TABLE
        )

    def coverage(
        self,
        output_format: FormatOption = Format.TABLE,
        state: Annotated[CoverageState | None, typer.Option(help="Only this state.")] = None,
        source: SourceOption = None,
        since: SinceOption = None,
        until: UntilOption = None,
        wearer: WearerOption = None,
        device: DeviceOption = None,
    ) -> None:
        """List when the camera was watching, or why it was not."""
        states = (state,) if state else ()
        selection = Selection(("coverage",), states, source, since, until, None, device or ())
        self._print(
            EVERYONE.only(wearer or ()), selection, output_format, COVERAGE_COLUMNS, COVERAGE_TABLE
        )

    def _print(
        self,
        scope: Scope,
        selection: Selection,
        output_format: Format,
        columns: tuple[str, ...],
        table_columns: tuple[str, ...],
    ) -> None:
        with self.read(scope, selection) as entries:
            if output_format is Format.TABLE:
                columns, entries = self.first_columns + table_columns, map(_for_terminal, entries)
            write_rows(columns, (export_row(entry, columns) for entry in entries), output_format)


events, coverage = Listings(read_log).events, Listings(read_log).coverage


def _for_terminal(entry: Entry) -> Entry:
    """Shorten an entry for the table: show a file by its name, and live records by their boot."""
    record = entry.record
    if record.boot_id is None:
        return entry._replace(source=entry.source and Path(entry.source).name)
    shown = replace(record, source_start=record.boot_start, source_end=record.boot_end)
    return Entry(replace(shown, boot_start=None, boot_end=None), f"boot {short(record.boot_id)}")
