"""Running independent jobs on all cores, with progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import joblib

from egolog.numeric import use_one_thread

_Item = TypeVar("_Item")


class Progress(Protocol):
    def __call__(self, items: Iterable[_Item], stage: str, total: int) -> Iterable[_Item]: ...


def no_progress(items: Iterable[_Item], stage: str, total: int) -> Iterable[_Item]:
    return items


def in_parallel(
    work: Callable[..., _Item], jobs: Sequence[tuple[Any, ...]], stage: str, progress: Progress
) -> Iterator[_Item]:
    """`work(*job)` for each job, in order. Each has one thread, so results repeat exactly."""
    if not jobs:
        return
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(n_jobs=-1, return_as="generator", max_nbytes=None)
    results = parallel(joblib.delayed(_on_one_thread)(work, *job) for job in jobs)
    yield from progress(results, stage, len(jobs))


def _on_one_thread(work: Callable[..., _Item], *arguments: Any) -> _Item:
    use_one_thread()
    return work(*arguments)
