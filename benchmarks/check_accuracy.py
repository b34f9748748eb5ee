"""Fail if `standard`, cross-validated on GTEA, has fallen below the committed baseline.

uv run python benchmarks/check_accuracy.py GTEA/labels.csv [--update]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

BASELINE = Path(__file__).with_name("gtea_baseline.json")
ALLOWED_FALL = 0.03


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--update", action="store_true", help="make these figures the baseline")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.check_output(
            [sys.executable, "-m", "egolog", "evaluate", arguments.labels, "--json"],
            env=os.environ | {"EGOLOG_HOME": home},
        )
    figures = json.loads(output)["variants"][0]["figures"]
    baseline = json.loads(BASELINE.read_text())
    for name, before in baseline.items():
        print(f"{name:16}{figures[name]:.3f}  (baseline {before:.3f})")
    if arguments.update:
        BASELINE.write_text(
            json.dumps({n: round(figures[n], 3) for n in baseline}, indent=2) + "\n"
        )
    elif fallen := [n for n, before in baseline.items() if figures[n] < before - ALLOWED_FALL]:
        sys.exit(f"fell by more than {ALLOWED_FALL}: {', '.join(fallen)}")


if __name__ == "__main__":
    main()
