"""How many processes are worth starting."""

import os
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from egolog.errors import EgologError
from egolog.sources.files import is_still

MOST_JOBS = 8  # unless more are asked for; each takes some 240 MB
_WORTHWHILE_S = 70.0  # of video; less is done here before a worker has loaded its libraries
_STILL_S = 0.4  # of video that costs as much
_BYTES_A_S = 500_000  # that cost as much to decode as a second does to analyse


def jobs_for(first_files: Sequence[Path]) -> int:
    """For tasks that begin with these files."""
    if len(first_files) < 2 or all(s < _WORTHWHILE_S for s in accumulate(map(_cost, first_files))):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_JOBS)


def _cost(path: Path) -> float:
    if is_still(path):
        return _STILL_S
    from egolog.sources.video import recorded_length  # FFmpeg is slow to load

    try:
        return recorded_length(path) + path.stat().st_size / _BYTES_A_S if path.is_file() else 0.0
    except EgologError:
        return 0.0
