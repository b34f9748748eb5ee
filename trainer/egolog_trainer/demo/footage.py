"""Save synthetic takes as video files and a label table."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

from egolog.sources.writer import VideoWriter
from egolog_trainer.demo.take import RATE, SIZE, Take


def write_take(take: Take, path: Path) -> None:
    """Render a take to a video file."""
    with VideoWriter(path, size=SIZE, rate=RATE) as video:
        for frame in take.frames():
            video.write(frame.image, frame.time)


def write_labels(takes_by_path: Mapping[Path, Take], table_path: Path) -> None:
    """Write a label table with a group for each take. The videos must be in or below its folder.

    A take in which nothing is handled is listed as reviewed throughout. The true boxes go
    to a second table: boxes.csv beside labels.csv, and NAME-boxes.csv beside any other NAME.csv.
    """
    prefix = "" if table_path.stem == "labels" else f"{table_path.stem}-"
    with (
        table_path.open("w", newline="", encoding="utf-8") as file,
        table_path.with_stem(f"{prefix}boxes").open("w", newline="", encoding="utf-8") as box_file,
    ):
        table, boxes = csv.writer(file), csv.writer(box_file)
        boxes.writerow(["file", "start", "end", "kind", "label", "box"])
        table.writerow(["file", "start", "end", "kind", "label", "group"])
        for path, take in takes_by_path.items():
            video = path.resolve().relative_to(table_path.parent.resolve())
            group = video.with_suffix("").as_posix()
            for span in take.spans:
                times = f"{span.start:.2f}", f"{span.end:.2f}"
                table.writerow([video.as_posix(), *times, span.kind, span.label, group])
            if not take.spans:
                table.writerow([video.as_posix(), "", "", "reviewed", "", group])
            boxes.writerows([video.as_posix(), *row] for row in _box_rows(take))


def _box_rows(take: Take) -> Iterator[list[str]]:
    """Yield a row for each frame that shows a held object, reaching half a frame either side."""
    for index in range(round(take.duration * RATE)):
        edges = [round(edge, 4) for edge in take.box(index / RATE) or ()]
        if edges and edges[0] < edges[2] and edges[1] < edges[3]:
            times = (f"{max(index + half, 0) / RATE:.4f}" for half in (-0.5, 0.5))
            yield [*times, "box", "", " ".join(map(str, edges))]
