"""Running independent jobs on all cores, or elsewhere, with progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol, TypeVar

import joblib

from egolog.numeric import thread_pools, use_one_thread

_MAX_THREADS = 4  # each holds its own buffers
_Item = TypeVar("_Item")
Runner = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]  # gives the results in order


class Progress(Protocol):
    """A callback that passes `items` through while it reports how many of `total` are done."""

    def __call__(self, items: Iterable[_Item], stage: str, total: int) -> Iterable[_Item]: ...


def no_progress(items: Iterable[_Item], stage: str, total: int) -> Iterable[_Item]:
    """Pass the items through without reporting anything."""
    return items


def _on_all_cores(calls: Sequence[Callable[[], Any]]) -> Iterable[Any]:
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(n_jobs=-1, return_as="generator", max_nbytes=None)
    results: Iterable[Any] = parallel(joblib.delayed(call)() for call in calls)
    return results


_runner: ContextVar[Runner] = ContextVar("runner", default=_on_all_cores)


@contextmanager
def running_jobs_with(runner: Runner) -> Iterator[None]:
    """Make `in_parallel` hand its jobs to `runner` for the duration of the block."""
    earlier = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(earlier)


def in_parallel(
    work: Callable[..., _Item], jobs: Sequence[tuple[Any, ...]], stage: str, progress: Progress
) -> Iterator[_Item]:
    """Yield `work(*job)` for each job, in order, computed in worker processes.

    Each job has one thread, so that results repeat exactly. A job may be run again if its worker is
    lost, so it must write its files atomically.
    """
    if jobs:
        calls = [partial(_on_one_thread, work, *job) for job in jobs]
        yield from progress(_runner.get()(calls), stage, len(jobs))


def _on_one_thread(work: Callable[..., _Item], *arguments: Any) -> _Item:
    use_one_thread()
    return work(*arguments)


def in_threads(work: Callable[[Any], _Item], items: Iterable[Any]) -> list[_Item]:
    """Return `work(item)` for each item, in order, computed in threads.

    It uses no more threads than BLAS is allowed, which is one inside a job of `in_parallel`.
    """
    with thread_pools().limit(limits=1, user_api="blas") as before:
        threads = min(before.get_original_num_threads()["blas"] or 1, _MAX_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, items))
