"""The `egolog watch` command."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from egolog.errors import EgologError
from egolog.schema.events import KINDS, Event, Kind
from egolog.schema.requests import AskFindings, LiveFindings
from egolog.util.tables import printable
from egolog.util.ticker import Ticker
from egolog.util.wording import spoken_duration
from egolog.wearable.control_socket import NoDaemonError, ask

if TYPE_CHECKING:
    from rich.console import RenderableType

_POLL_S = 0.25
_SCORE_LINE_S = 1.0
_LEADING = 4  # labels of each kind
_BAR_WIDTH = 24

_Update = tuple[LiveFindings, list[str]]  # the daemon's answer, and a line for each change in it


def watch() -> None:
    """Show the running daemon's scores and events as they come, until Ctrl-C."""
    has_screen = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    with suppress(KeyboardInterrupt):
        (_draw if has_screen else _print_lines)(_updates(_first_findings()))


def _first_findings() -> LiveFindings:
    try:
        findings = ask(AskFindings(), LiveFindings)
    except NoDaemonError as error:
        raise EgologError(f"{error}; start one, as with `egolog run MODEL camera:0`") from None
    if findings.model is None:
        raise EgologError("the daemon has no model; give it one with `egolog install MODEL`")
    return findings


def _updates(now: LiveFindings) -> Iterator[_Update]:
    """Poll the daemon for as long as it answers, and then raise EgologError."""
    before = None
    while True:
        yield now, list(_changes(before, now))
        time.sleep(_POLL_S)
        try:
            before, now = now, ask(AskFindings(), LiveFindings)
        except EgologError:
            raise EgologError("the daemon has stopped, or no longer answers") from None


def _changes(before: LiveFindings | None, now: LiveFindings) -> Iterator[str]:
    """Yield a line for a new model or state, and for each event that has begun or ended."""
    was_open = _by_identity(before.ongoing if before else ())
    had_ended = _by_identity((before or now).ended)
    is_open = _by_identity(now.ongoing)
    # An event may vanish without its end, as in an erasure. It then ends where it was last seen.
    events = was_open | _by_identity(now.ended) | is_open
    edges = []
    for key, event in events.items():
        if key not in was_open and key not in had_ended:
            edges.append((event.start, "began", _name(event)))
        if key not in is_open and key not in had_ended:
            edges.append((event.end, "ended", _summary(event)))
    for moment, edge, text in sorted(edges, key=lambda each: each[0]):
        yield _line(edge, text, now.boot_s - moment)
    if before and now.model and before.model != now.model:
        yield _line("model", now.model[:12])
    if not (before and before.state == now.state):
        yield _line("state", now.state)


def _by_identity(events: Iterable[Event]) -> dict[tuple[Kind, str, float], Event]:
    return {(event.kind, event.label, event.start): event for event in events}


def _name(event: Event) -> str:
    return f"{event.kind} {event.label}"


def _summary(event: Event) -> str:
    objects = f", with {', '.join(event.objects)}" if event.objects else ""
    length = spoken_duration(event.end - event.start)
    return f"{_name(event)}: {length}, confidence {event.confidence:.2f}{objects}"


def _line(topic: str, text: str, seconds_ago: float = 0.0) -> str:
    moment = datetime.now().astimezone() - timedelta(seconds=seconds_ago)
    return f"{moment:%H:%M:%S}  {topic:<6}  {printable(text)}"


def _leading(findings: LiveFindings, kind: Kind) -> list[tuple[str, float]]:
    """Return the labels of a kind that score highest, with their scores, best first."""
    own = [(label, score) for of_kind, label, score in findings.scores if of_kind == kind]
    return sorted(own, key=lambda each: -each[1])[:_LEADING]


def _print_lines(updates: Iterable[_Update]) -> None:
    """Print each change, and once a second the leading scores of each kind."""
    ticker = Ticker(_SCORE_LINE_S)
    for findings, lines in updates:
        for kind in KINDS if ticker.is_due(findings.boot_s) else ():
            if scores := [f"{label} {score:.2f}" for label, score in _leading(findings, kind)]:
                lines.append(_line("scores", f"{kind} {', '.join(scores)}"))
        for line in lines:
            print(line, flush=True)


def _draw(updates: Iterable[_Update]) -> None:
    """Let the changes scroll by above a panel that is redrawn in place."""
    from rich.live import Live  # slow to import
    from rich.text import Text

    with Live(auto_refresh=False, transient=True) as live:
        for findings, lines in updates:
            for line in lines:
                live.console.print(Text(line))
            live.update(_panel(findings, live.console.width), refresh=True)


def _panel(findings: LiveFindings, columns: int) -> "RenderableType":
    """Return the state and a bar for each leading label. `Text` keeps labels from being markup."""
    from rich.bar import Bar
    from rich.console import Group
    from rich.table import Table
    from rich.text import Text

    lengths = {(e.kind, e.label): spoken_duration(e.end - e.start) for e in findings.ongoing}
    bars = Table.grid(padding=(0, 2))
    for width in (len("activity"), min(_BAR_WIDTH, columns // 3), len("0.00"), None):
        bars.add_column(width=width, no_wrap=width is not None)
    for kind in KINDS:
        for rank, (label, score) in enumerate(_leading(findings, kind)):
            length = lengths.get((kind, label))
            name = printable(f"{label}, for {length}" if length else label)
            bars.add_row(
                "" if rank else kind,
                Bar(1, 0, score, color="green" if length else "default"),
                f"{score:.2f}",
                Text(name, "bold" if length else "", no_wrap=True, overflow="ellipsis"),
            )
    colour = "green" if findings.state == "watching" else "yellow"
    state = Text.assemble("\n", (findings.state, f"bold {colour}"), ("  Ctrl-C ends this", "dim"))
    return Group(state, bars)
