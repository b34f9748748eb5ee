"""Time `train` on all cores and `run` on one, through the command line, decoding included.

uv run python benchmarks/first_way.py LABELS.csv [--preset NAME]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from egolog_trainer.labels import read_labels

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def timed(words: list[object], environment: dict[str, str]) -> tuple[float, float]:
    """Wall seconds and CPU seconds of one command, start-up included."""
    line = [sys.executable, "-m", "egolog", *map(str, words)]
    started, before = time.perf_counter(), os.times()
    subprocess.run(line, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return time.perf_counter() - started, sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--preset", default="standard")
    arguments = parser.parse_args()
    recordings = read_labels([arguments.labels])
    footage = sum(recording.duration for recording in recordings)
    with tempfile.TemporaryDirectory() as scratch:
        home, model = {"EGOLOG_HOME": scratch}, Path(scratch, "model.safetensors")
        train, _ = timed(
            ["train", arguments.labels, "-o", model, "--preset", arguments.preset], home
        )
        run, cpu = timed(["run", model, *(r.path for r in recordings)], home | ONE_THREAD)
        megabytes = model.stat().st_size / 1e6
    print(f"footage  {footage:.0f} s in {len(recordings)} files")
    print(f"train    {train:.1f} s on {os.cpu_count()} cores")
    print(f"run      {footage / run:.0f} times real time, using {cpu / run:.2f} cores")
    print(f"model    {megabytes:.2f} MB")


if __name__ == "__main__":
    main()
