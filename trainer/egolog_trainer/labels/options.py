"""The user's choices about how label files are read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from egolog.errors import EgologError
from egolog.util.names import checked_label
from egolog_trainer.labels.rows import KIND_NAMES, RowKind, name_key

TierKind = RowKind | Literal["skip"]

_TIER_KINDS: dict[str, TierKind] = {**KIND_NAMES, "reviewed": "reviewed", "skip": "skip"}
_NUMBERED_OR_OWNED = re.compile(r"\d*(@.*)?$")  # "object 2", and ELAN's "object@p01"
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "{}": "([^/]+?)"}


@dataclass(frozen=True)
class ReadOptions:
    """The options for reading labels.

    `tiers`, `groups` and `merges` hold PATTERN=VALUE strings, as they were typed.
    """

    media: Path | None = None
    tiers: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    merges: tuple[str, ...] = ()
    drops: tuple[str, ...] = ()
    point_width: float | None = None  # seconds
    frame_rate: str | None = None  # a number, or $field of a Label Studio task
    fully_reviewed: bool = False

    def __post_init__(self) -> None:
        if self.media and not self.media.is_dir():
            raise EgologError(f"--media {self.media}: no such folder")
        for tier, kind in _pairs(self.tiers):
            if not tier or name_key(kind) not in _TIER_KINDS:
                raise EgologError(
                    f"--tier {tier}={kind}: write NAME=object, activity, reviewed or skip"
                )
        for merge, pair in zip(self.merges, _pairs(self.merges), strict=True):
            if not all(pair):
                raise EgologError(f"--merge {merge}: write OLD=NEW, as in cup=mug")
            try:
                checked_label(pair[1], allow_none=True)
            except EgologError as error:
                raise EgologError(f"--merge {pair[0]}=…: {error}") from None
        for group, pair in zip(self.groups, _pairs(self.groups), strict=True):
            if "{}" not in group and not all(pair):
                raise EgologError(
                    f"--group {group}: write FILES=GROUP, as in 'p01/*=p01', or put {{}} where "
                    "the path holds the group, as in '{}/*'"
                )
        if self.point_width is not None and not 0.001 <= self.point_width <= 3600:
            raise EgologError(f"--point-width {self.point_width}: give 0.001 to 3600 seconds")

    def named_kind(self, tier: str) -> TierKind:
        """Return the kind that --tier gives to exactly this name, or "unknown"."""
        given = (kind for name, kind in _pairs(self.tiers) if name_key(name) == name_key(tier))
        return _TIER_KINDS.get(name_key(next(given, "")), "unknown")

    def kind_of(self, tier: str, usual: RowKind = "unknown") -> TierKind:
        """Return the kind of a tier's labels, or "unknown".

        The first of these decides: its exact name in --tier, the `usual` kind in its format, its
        own name, and a pattern in --tier.
        """
        own = _NUMBERED_OR_OWNED.sub("", name_key(tier))
        kinds: list[TierKind] = [self.named_kind(tier), usual, _TIER_KINDS.get(own, "unknown")]
        kinds += [
            _TIER_KINDS[name_key(k)]
            for name, k in _pairs(self.tiers)
            if matches_pattern(tier, name)
        ]
        return next((kind for kind in kinds if kind != "unknown"), "unknown")

    def renamed(self, label: str) -> str | None:
        """Return a label's class after --merge, or None if --drop removes it."""
        merged = next(
            (new for old, new in _pairs(self.merges) if matches_pattern(label, old)), label
        )
        dropped = any(
            matches_pattern(name, drop) for drop in self.drops for name in (label, merged)
        )
        return None if dropped else merged

    def unmatched_options(self, labels: Iterable[str], paths: Iterable[Path]) -> list[str]:
        """Return the options that match no label or path, which are usually typing mistakes."""
        labels, paths = list(labels), list(paths)
        labels += [new for _, new in _pairs(self.merges)]
        named = [("--merge", old) for old, _ in _pairs(self.merges)]
        named += [("--drop", drop) for drop in self.drops]
        unmatched = [
            (o, name)
            for o, name in named
            if not any(matches_pattern(label, name) for label in labels)
        ]
        unmatched += [("--group", g) for g in self.groups if not any(_group(g, p) for p in paths)]
        return [f"{option} {value}" for option, value in unmatched]

    def group_of(self, path: Path) -> str:
        """Return the group from the first --group that matches the path, or "" if none does."""
        return next(filter(None, (_group(rule, path) for rule in self.groups)), "")


def matches_pattern(name: str, pattern: str) -> bool:
    """Return whether a name matches a pattern, ignoring case and spaces. * matches anything."""
    expression = ".*".join(map(re.escape, name_key(pattern).split("*")))
    return bool(re.fullmatch(expression, name_key(name)))


def _pairs(options: Iterable[str]) -> list[tuple[str, str]]:
    return [
        (left.strip(), right.strip()) for left, _, right in (o.rpartition("=") for o in options)
    ]


def _group(rule: str, path: Path) -> str:
    pattern, name = (rule, "") if "{}" in rule else _pairs([rule])[0]
    pieces = re.split(r"(\*\*/?|\*|\{\})", pattern.replace("\\", "/").lstrip("/"))
    expression = "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    match = re.fullmatch(f"(?:.*/)?{expression}", path.as_posix(), re.IGNORECASE)
    return (name or " ".join(match.groups())) if match else ""
