"""Apply the user's options to the rows of any format, which gives those of a plain label table."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.schema.events import KINDS, Kind
from egolog.sources.files import is_still
from egolog.util.intervals import Interval, without
from egolog.util.names import checked_label, tidy_label
from egolog_trainer.labels.media import MediaFinder, is_present
from egolog_trainer.labels.options import ReadOptions
from egolog_trainer.labels.rows import KIND_NAMES, ROUNDING, LabelRow, is_none, name_key

_WHOLE = (0.0, math.inf)
_MAX_TIERS_NAMED = 12


def normalise_rows(
    rows: list[LabelRow], options: ReadOptions, finder: MediaFinder
) -> dict[Path, list[LabelRow]]:
    """Return the rows by file, each with a kind and with one spelling of its label and group."""
    rows = _with_kinds(rows, options)
    given = {row.label for row in rows if row.kind in KINDS}
    rows = _renamed(rows, options)
    if not rows:
        raise EgologError("--tier skips every label; map a tier to object or activity")
    if all(row.box for row in rows):
        raise EgologError(f"{rows[0].where}: there are only boxes; give the labels' table too")
    _check_labels(rows)
    taught = [kind for kind in KINDS if any(row.kind == kind for row in rows)] or list(KINDS)
    labels = _spellings(row.label for row in rows if row.kind in KINDS)
    groups = _spellings(row.group for row in rows if not row.box)
    files = _by_file(rows)
    for option in options.unmatched_options(given, files):
        logging.getLogger("egolog").warning(f"{option}: it matches nothing")

    prepared = {}
    for path, own in files.items():
        chosen, still = options.group_of(path), is_still(path)
        stated = next((groups[row.group] for row in own if not row.box and groups[row.group]), "")
        tidy = [
            replace(
                row,
                path=path,
                kind=kind,
                label=_label(row, labels),
                group="" if row.box else chosen or groups[row.group] or stated,
                times=_times(row, still, options.point_width, finder),
            )
            for row in own
            for kind in ([row.kind] if row.kind else taught)
        ]
        prepared[path] = list(
            _with_plain_nones(_without_overruled_reviews(tidy), options.fully_reviewed)
        )
    return prepared


def _with_kinds(rows: list[LabelRow], options: ReadOptions) -> list[LabelRow]:
    kind_of = cache(options.kind_of)
    kept: list[LabelRow] = []
    unknown: dict[str, LabelRow] = {}
    for row in rows:
        kind = kind_of(row.tier, row.kind) if row.tier else row.kind
        if kind != "skip" and row.kind in ("reviewed", "ignored", "box"):
            kept.append(row)
        elif kind == "unknown":
            unknown.setdefault(row.tier, row)
        elif kind in KINDS and not name_key(row.label):  # a span that was marked, but never named
            kept.append(replace(row, kind="ignored", label=kind))
        elif kind != "skip":
            kept.append(replace(row, kind=kind))
    if unknown:
        named = [_with_example(row) for row in unknown.values()]
        more = ", …" * (len(named) > _MAX_TIERS_NAMED)
        raise EgologError(
            f"{next(iter(unknown.values())).where}: no kind is known for the tiers "
            f"{', '.join(named[:_MAX_TIERS_NAMED])}{more}; give each as --tier NAME=object, "
            "activity or skip, or all the rest as in --tier '*=skip'"
        )
    return kept


def _with_example(row: LabelRow) -> str:
    return repr(row.tier) + f" (with {row.label[:30]!r})" * (row.label not in ("", row.tier))


def _renamed(rows: list[LabelRow], options: ReadOptions) -> list[LabelRow]:
    renamed = cache(options.renamed)

    def change(row: LabelRow) -> LabelRow:
        if row.kind not in KINDS or is_none(row.label):
            return row
        if (label := renamed(row.label)) is None:
            return replace(row, kind="ignored", label=row.kind)
        return replace(row, label=label, overridable=is_none(label))

    return list(map(change, rows))


def _check_labels(rows: list[LabelRow]) -> None:
    """Refuse the first unfit label. This follows renaming, so that an option can mend it."""
    check = cache(checked_label)
    for row in (row for row in rows if row.kind in KINDS):
        try:
            check(row.label, allow_none=True)
        except EgologError as error:
            raise EgologError(f"{row.where}: {error}; change it, or use --merge") from None


def _spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each name to its commonest spelling; a tie goes to lower case."""
    given = Counter(names)
    counts: Counter[str] = Counter()
    for name, count in given.items():
        counts[tidy_label(name)] += count
    ranked = sorted(counts, key=lambda name: (counts[name], -len(name.encode()), name))
    best = {name_key(name): name for name in ranked}
    return {name: best[name_key(name)] for name in given}


def _label(row: LabelRow, spellings: dict[str, str]) -> str:
    if row.kind in ("reviewed", "ignored"):
        return KIND_NAMES.get(name_key(row.label), "")
    return spellings[row.label] if row.kind in KINDS else row.label


def _by_file(rows: list[LabelRow]) -> dict[Path, list[LabelRow]]:
    """Group rows by absolute path, treating all the ways to spell a path as one file."""
    names: dict[Path, Path] = {}

    @cache
    def named(path: Path) -> Path:
        try:  # a link keeps its own name, and with it its suffix
            return names.setdefault(path.resolve(), path.parent.resolve() / path.name)
        except (
            OSError,
            RuntimeError,
            ValueError,
        ):  # such as a loop of links, which opening the file reports
            return path.absolute()

    files = defaultdict(list)
    for row in rows:
        files[named(row.path)].append(row)
    return files


def _times(row: LabelRow, still: bool, width: float | None, finder: MediaFinder) -> Interval | None:
    if row.times is None or (still and row.times == (0, 0)):
        return None
    start, end = row.times
    if start == end >= 0 and width and not still and not row.box:
        length = finder.length(row.path) if is_present(row.path) else math.inf
        last = length if start <= length else math.inf
        start, end = max(0.0, start - width / 2), min(last, end + width / 2)
    return round(start, 6), round(end, 6)


def _without_overruled_reviews(rows: list[LabelRow]) -> list[LabelRow]:
    """Drop the `reviewed` rows that would hide the labels of another table.

    Exported corrections review only a few spans, and must not shrink a table that has labels beyond
    those. A table of `reviewed` rows alone is kept, since that can be its only purpose.
    """
    for kind, other in (KINDS, KINDS[::-1]):
        reviews = [row for row in rows if row.kind == "reviewed" and row.label in (kind, "")]
        limiting = {row.source for row in reviews}
        unlimited = [r.times or _WHOLE for r in rows if r.kind == kind and r.source not in limiting]
        beyond = without(unlimited, (row.times or _WHOLE for row in reviews))
        has_own = limiting <= {row.source for row in rows if row.kind == kind}
        if reviews and has_own and any(end - start > ROUNDING for start, end in beyond):
            rows = [row for row in rows if row.kind != "reviewed" or row.label == other]
            rows += [replace(row, label=other) for row in reviews if not row.label]
    return rows


def _with_plain_nones(rows: list[LabelRow], fully_reviewed: bool) -> Iterator[LabelRow]:
    """Yield one file's rows, with each overridable "none" cut down to where no label holds."""
    yield from (row for row in rows if not row.overridable)
    for kind in KINDS:
        if overridable_rows := [row for row in rows if row.overridable and row.kind == kind]:
            for times in _unlabelled(overridable_rows, rows, kind):
                yield replace(overridable_rows[0], label="none", times=times, overridable=False)
    labelled = [row for row in rows if not row.box]
    if fully_reviewed and labelled:
        scopes = {row.label for row in rows if row.kind == "reviewed"}
        for kind in (kind for kind in KINDS if not scopes & {kind, ""}):
            yield replace(labelled[0], kind="reviewed", label=kind, times=None, overridable=False)


def _unlabelled(
    overridable_rows: list[LabelRow], rows: list[LabelRow], kind: Kind
) -> list[Interval | None]:
    labelled = [row.times or _WHOLE for row in rows if row.kind == kind and not is_none(row.label)]
    if not labelled:
        return list(dict.fromkeys(row.times for row in overridable_rows))
    # These only explain gaps, since the labels have already made unlabelled time "none".
    pieces = without((row.times or _WHOLE for row in overridable_rows), labelled)
    return [(start, end) for start, end in pieces if ROUNDING < end - start < math.inf]
