"""Training on more footage, and again after a label is edited: time, and the peak of memory.

uv run python benchmarks/training_scale.py LABELS.csv [--times 10]

The footage is multiplied by copies with other content digests, so each is analysed afresh. Memory
is the proportional set size of `egolog train` and its workers together. Linux only.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def multiply(table: Path, times: int, folder: Path) -> list[dict[str, str]]:
    rows, copied = list(csv.DictReader(table.read_text(encoding="utf-8").splitlines())), []
    for copy in range(times):
        for name in {row["file"] for row in rows}:
            padding = b"\0\0\0\x0cfree" + copy.to_bytes(4)  # a box that MP4 readers pass over
            (folder / f"{copy}-{Path(name).name}").write_bytes(
                (table.parent / name).read_bytes() + padding
            )
        copied += [row | {"file": f"{copy}-{Path(row['file']).name}"} for row in rows]
    return copied


def train(rows: list[dict[str, str]], folder: Path) -> tuple[float, float]:
    """Run `egolog train`, and return its time in seconds and its peak memory in gigabytes."""
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    words = [sys.executable, "-m", "egolog", "train", "labels.csv", "-o", "model.safetensors"]
    env, started, peak = os.environ | {"EGOLOG_HOME": str(folder / "home")}, time.monotonic(), 0
    process = psutil.Popen(
        words, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
            process.wait(0.2)  # its timeout is a psutil.Error too
    if process.returncode:
        raise SystemExit("egolog train failed")
    return time.monotonic() - started, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--times", type=int, default=10)
    arguments = parser.parse_args()
    for times in dict.fromkeys((1, arguments.times)):
        with tempfile.TemporaryDirectory() as scratch:
            rows = multiply(arguments.labels, times, Path(scratch))
            first, memory = train(rows, Path(scratch))
            for kind in ("object", "activity"):  # one label of each ends a second sooner
                row = next(
                    r for r in rows if r["kind"] == kind and float(r["end"]) > float(r["start"]) + 2
                )
                row["end"] = f"{float(row['end']) - 1:.2f}"
            again = train(rows, Path(scratch))[0]
        edited = f"after an edit {again:.1f} s, {first / again:.1f} times as fast"
        print(f"{times:3}×  {first:.1f} s, at most {memory:.2f} GB; {edited}", flush=True)


if __name__ == "__main__":
    main()
