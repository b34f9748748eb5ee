"""Save synthetic takes as video files and a label table."""

import csv
from collections.abc import Mapping
from pathlib import Path

from egolog.sources.writer import VideoWriter
from egolog_trainer.demo.take import RATE, SIZE, Take


def write_take(take: Take, path: Path) -> None:
    with VideoWriter(path, size=SIZE, rate=RATE) as video:
        for frame in take.frames():
            video.write(frame.image, frame.time)


def write_labels(takes_by_path: Mapping[Path, Take], table_path: Path) -> None:
    """One group a take. The videos lie in the table's folder or below it.

    A take in which nothing is handled is listed as reviewed throughout.
    """
    with table_path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["file", "start", "end", "kind", "label", "group"])
        for path, take in takes_by_path.items():
            video = path.resolve().relative_to(table_path.parent.resolve())
            group = video.with_suffix("").as_posix()
            for span in take.spans:
                times = f"{span.start:.2f}", f"{span.end:.2f}"
                table.writerow([video.as_posix(), *times, span.kind, span.label, group])
            if not take.spans:
                table.writerow([video.as_posix(), "", "", "reviewed", "", group])
