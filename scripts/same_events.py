"""Fails unless two outputs of `egolog events --format jsonl` hold the same events.

Usage: same_events.py FIRST SECOND
"""

import json
import sys
from difflib import unified_diff
from pathlib import Path
from typing import Any

ENDS = ("source_start", "source_end")
# Processors round differently, which may move a boundary by one step of `standard`.
TOLERANCES = dict.fromkeys(ENDS, 0.2) | {"confidence": 0.02}

Row = dict[str, Any]


def read(path: str) -> list[Row]:
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def names(events: list[Row]) -> list[str]:
    return [f"{event['kind']} {event['label']}" for event in events]


def compare(first_file: str, second_file: str) -> None:
    first, second = read(first_file), read(second_file)
    if names(first) != names(second):
        changes = unified_diff(names(first), names(second), first_file, second_file, lineterm="")
        sys.exit("\n".join(["The events differ:", *changes]))
    if not first:
        sys.exit("Neither side found an event, which shows nothing; use footage with events.")
    print(f"{len(first)} events, with the same kinds and labels in the same order")
    pairs, exceeded = list(zip(first, second, strict=True)), []
    # Confidence is a mean over an event's steps, so it compares only where those are the same.
    unmoved = [(a, b) for a, b in pairs if all(a[end] == b[end] for end in ENDS)]
    print(f"{len(unmoved)} of them at the same times")
    if 2 * len(unmoved) < len(pairs):
        exceeded.append("the times of most")
    for column, tolerance in TOLERANCES.items():
        compared = pairs if column in ENDS else unmoved
        largest = max((abs(a[column] - b[column]) for a, b in compared), default=0)
        print(f"{column:<12}  largest difference {largest:.4f}, tolerance {tolerance}")
        if round(largest, 6) > tolerance:
            exceeded.append(column)
    if exceeded:
        sys.exit(f"The events differ in {' and '.join(exceeded)}.")


if __name__ == "__main__":
    compare(*sys.argv[1:])
