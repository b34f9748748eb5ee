"""Turning a page's content into HTML. Every value is escaped, and every address is built here."""

from datetime import UTC, date, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from egolog.log.queries import Entry, Undated
from egolog.schema.boots import short
from egolog.util.wording import counted, spoken_duration
from egolog_hub.diaries.days import local_day
from egolog_hub.pages.chart import clock_text, colour_of


def url(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def place_of(entry: Entry) -> str:
    """Return the address of the page that shows a record."""
    if day := local_day(entry.record):
        return url("/day", who=entry.record.person, date=day)
    return url("/timeline", line=entry.timeline_id)


def _time(entry: Entry, of_day: bool = True, seconds: bool = False) -> str:
    record = entry.record
    if of_day and record.unix_start is not None:
        return clock_text(
            record.unix_start + (record.utc_offset or 0), of_day=True, seconds=seconds
        )
    return clock_text(record.span[0], of_day=False, seconds=True)


def _timeline_name(item: Entry | Undated) -> str:
    if item.source is not None:
        return item.source.replace("\\", "/").rpartition("/")[2]
    return f"Boot {short((item.record if isinstance(item, Entry) else item).boot_id or '')}"


def _offset(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"UTC{'−' if seconds < 0 else '+'}{hours}" + f":{minutes:02}" * bool(minutes)


def _long_date(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def _moment(time: float) -> str:
    """Return a Unix time in this machine's zone."""
    return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M}"


def _ago(time: float) -> str:
    seconds = max(datetime.now(UTC).timestamp() - time, 0)
    return (
        f"{spoken_duration(seconds) if seconds < 172_800 else f'{seconds // 86_400:.0f} days'} ago"
    )


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("egolog_hub.pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"url": url, "counted": counted, "days": timedelta, "clock": clock_text}
_templates.filters |= {
    "ago": _ago,
    "colour": colour_of,
    "day": lambda entry: local_day(entry.record),
    "duration": spoken_duration,
    "lasted": lambda entry: spoken_duration(entry.record.span[1] - entry.record.span[0]),
    "long_date": _long_date,
    "offset": _offset,
    "moment": _moment,
    "place": place_of,
    "time": _time,
    "timeline_name": _timeline_name,
}


def render(request: Request, template: str, status: int = 200, **content: Any) -> HTMLResponse:
    """Fill a template with `content`, and with the form token and notice in `request.state`."""
    common = {name: getattr(request.state, name, None) for name in ("token", "notice")}
    common["is_hub"] = request.app.state.is_hub
    here = f"{request.url.path}?{request.url.query}"
    page = _templates.get_template(f"{template}.html")
    return HTMLResponse(page.render({"who": None, "here": here, **common, **content}), status)
