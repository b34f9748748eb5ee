"""BORIS's export of aggregated events. Its times run on across an observation's media files."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog_trainer.labels.formats.label_file import LabelFile
from egolog_trainer.labels.formats.sheets import Layout, Sheet
from egolog_trainer.labels.formats.times import read_seconds, shows_decimal_comma
from egolog_trainer.labels.media import is_present
from egolog_trainer.labels.rows import ROUNDING, LabelRow

_MODIFIERS = ("modifiers", *(f"modifier#{number}" for number in range(1, 10)))
_UNTIL_7, _SINCE_8 = ("mediafile", "totallength"), ("source", "mediaduration", "timeoffset")
LAYOUT = Layout(
    ("observationid", "behavior", "start", "stop"),
    ("subject", "behavioralcategory", *_MODIFIERS, *_UNTIL_7, *_SINCE_8),
)
_PLAYER = re.compile(r"\|?\s*player #\d+:\s*", re.IGNORECASE)
_ABSENT = ("", "NA")


@dataclass(frozen=True)
class _Event:
    where: str
    cells: dict[str, str]
    start: float  # seconds from the start of the first media file
    stop: float


def rows(file: LabelFile, sheet: Sheet) -> Iterator[LabelRow]:
    comma = shows_decimal_comma(cells[key] for _, cells in sheet.rows for key in ("start", "stop"))
    observations = defaultdict(list)
    for where, cells in sheet.rows:
        if (cells["source"] or cells["mediafile"]) in (*_ABSENT, "LIVE") or cells["start"] == "NA":
            raise EgologError(f"{where}: not an observation of a video; export only those that are")
        offset = _seconds(where, cells["timeoffset"] or "0", comma)
        start, stop = (_seconds(where, cells[key], comma) - offset for key in ("start", "stop"))
        observations[cells["observationid"]].append(_Event(where, cells, start, stop))
    modifiers = [name for name in _MODIFIERS if file.options.named_kind(name) != "unknown"]
    for name, events in observations.items():
        subjects = {event.cells["subject"] for event in events} - {"", "No focal subject"}
        if len(subjects) > 1:
            logging.getLogger("egolog").warning(
                f"{sheet.name}: {name} has the subjects {', '.join(sorted(subjects))}, and all "
                "are read; export the wearer alone if the others are bystanders"
            )
        videos, starts, placed = _playlist(file, events)
        for event in events:
            for video, times in _pieces(event, videos, starts):
                for tier, label in _labels(event.cells, modifiers):
                    row = LabelRow(event.where, video, "unknown", label, times=times, tier=tier)
                    yield replace(row, unplaced=not placed)


def _seconds(where: str, cell: str, comma: bool) -> float:
    sign = -1 if cell.startswith("-") else 1
    return sign * read_seconds(where, cell.removeprefix("-"), comma)


def _labels(cells: dict[str, str], modifiers: list[str]) -> Iterator[tuple[str, str]]:
    """Yield an event's (tier, label) pairs. A behaviour without a category is its own tier."""
    category = cells["behavioralcategory"]
    yield cells["behavior"] if category in ("", "Not defined") else category, cells["behavior"]
    for column in modifiers:
        for value in map(str.strip, re.split("[|,]", cells[column])):
            if value not in (*_ABSENT, "None"):
                yield column, value


def _playlist(file: LabelFile, events: list[_Event]) -> tuple[list[Path], list[float], bool]:
    """Return the videos, the second at which each starts, and whether those times are known."""
    where, cells = events[0].where, events[0].cells
    first_events: dict[str, float] = {}
    if players := list(filter(None, _PLAYER.split(cells["source"]))):
        first_player, *others = players
        names = first_player.split(";")
        if others:
            logging.getLogger("egolog").warning(f"{where}: of its players, only the first is read")
        lengths = cells["mediaduration"].split("|")[0].split(";")
        if len(lengths) == len(names) and not set(lengths) & set(_ABSENT):
            seconds = [read_seconds(where, each, "," in each) for each in lengths[:-1]]
            return [file.find(name) for name in names], [0, *accumulate(seconds)], True
    else:  # each event names the file in which it starts, and files without events go unnamed
        for event in sorted(events, key=lambda event: event.start):
            first_events.setdefault(event.cells["mediafile"], event.start)
        names = list(first_events)
    videos = [file.find(name) for name in names]
    if not all(map(is_present, videos)):
        later = [first_events.get(name, math.inf) for name in names[1:]]
        return videos, [0, *later], bool(cells["source"]) and not later
    *starts, total = 0.0, *accumulate(map(file.finder.length, videos))
    if first_events and cells["totallength"] not in _ABSENT:
        stated = read_seconds(where, cells["totallength"], "," in cells["totallength"])
        if abs(stated - total) > ROUNDING * len(videos):
            raise EgologError(
                f"{where}: the observation lasts {stated:g} s and the videos that it names "
                f"{total:g} s, so its events cannot be placed; export it from BORIS 8 or later"
            )
    return videos, starts, True


def _pieces(
    event: _Event, videos: list[Path], starts: list[float]
) -> Iterator[tuple[Path, tuple[float, float]]]:
    """Yield each video that an event touches, with the event's start and end in that video.

    An event beyond either end of the playlist stays with the nearest video, whose check then
    reports it.
    """
    edges = [-math.inf, *starts[1:], math.inf]
    for video, start, first, last in zip(videos, starts, edges, edges[1:], strict=False):
        if first <= event.start < last or event.start < first < event.stop:
            yield video, (max(event.start, first) - start, min(event.stop, last) - start)
