"""Run tasks on several processes, with the same output as if they ran here one after another.

The pool is pebble's. Unlike the standard library's pools, it replaces a worker that crashes, and
can be stopped in the middle of a task.
"""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, contextmanager, suppress
from itertools import accumulate
from logging.handlers import QueueHandler
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

from egolog.errors import EgologError
from egolog.sources.files import is_still

if TYPE_CHECKING:
    from pebble import ProcessPool

_Task = TypeVar("_Task")
_Item = TypeVar("_Item")

MAX_DEFAULT_JOBS = 8  # each worker takes about 240 MB
_MAX_AHEAD = 32  # tasks per worker; their results wait in memory for an earlier task

# Costs are in seconds of video to analyse.
_MIN_PARALLEL_COST = 70.0  # less is finished here before a worker has loaded its libraries
_STILL_COST = 0.4
_BYTES_PER_COST = 500_000  # decoding this much takes as long as analysing a second

_work: Callable[[Any], Iterable[object]]  # set in each worker process


def default_jobs(first_files: Sequence[Path]) -> int:
    """Return how many processes are worth starting, given the first file of each task."""
    totals = accumulate(map(_cost, first_files))
    if len(first_files) < 2 or all(total < _MIN_PARALLEL_COST for total in totals):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_JOBS)


def _cost(path: Path) -> float:
    if is_still(path):
        return _STILL_COST
    from egolog.sources.video import recorded_length  # FFmpeg is slow to load

    with suppress(EgologError):
        if path.is_file():
            return recorded_length(path) + path.stat().st_size / _BYTES_PER_COST
    return 0.0


@contextmanager
def in_order(
    work: Callable[[_Task], Iterable[_Item]], tasks: Sequence[_Task], jobs: int
) -> Iterator[Iterator[Iterable[_Item]]]:
    """Yield an iterator over `work(task)` for each task, computed by up to `jobs` processes.

    `work` must be a generator function that can be pickled. Iterating over one task's result
    logs its warnings and raises its error. A crash becomes an EgologError that names the task by
    its `str`. Leaving the block ends all workers.
    """
    jobs = min(jobs, len(tasks))
    if jobs <= 1:
        yield map(work, tasks)
        return
    with closing(_outputs(work, tasks, jobs)) as outputs:
        yield map(_replay, outputs)


def _outputs(
    work: object, tasks: Sequence[object], jobs: int
) -> Generator[list[object], None, None]:
    """Yield each task's log records, items and error, as one list per task."""
    from pebble import ProcessExpired

    done = 0
    while done < len(tasks):
        with _open_pool(work, jobs) as pool:
            futures: deque[Future[list[object]]] = deque()
            broken = False
            while done < len(tasks) and not broken:
                try:
                    for task in tasks[done + len(futures) : done + _MAX_AHEAD * jobs]:
                        futures.append(pool.schedule(_run_task, [task]))
                    output = _wait_for(futures.popleft(), pool)
                except ProcessExpired:
                    output = [_crash_error(tasks[done])]
                except RuntimeError:  # pebble gives up if a worker dies while no task is running
                    output, broken = [_crash_error(tasks[done])], True
                done += 1
                yield output


def _wait_for(future: Future[list[object]], pool: "ProcessPool") -> list[object]:
    """Return the future's result. A pool that breaks never completes the tasks it had queued."""
    while pool.active:
        with suppress(TimeoutError):
            return future.result(timeout=1)
    raise BrokenExecutor


@contextmanager
def _open_pool(work: object, jobs: int) -> Iterator["ProcessPool"]:
    from pebble import ProcessPool

    context = multiprocessing.get_context("spawn")  # a fork would share the log's connection
    # As bytes, so that starting a worker does not wait for it to import what `work` needs.
    pool = ProcessPool(jobs, 0, _start_worker, [pickle.dumps(work)], context)
    try:
        with _quiet_children():
            _ = pool.active  # starts the workers
        yield pool
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()


@contextmanager
def _quiet_children() -> Iterator[None]:
    """Keep processes that start in this block from printing when we are interrupted or killed."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    # The tracker removes a killed parent's semaphores, and would warn that it had to.
    sys.warnoptions.append("ignore:resource_tracker")
    resource_tracker.ensure_running()
    sys.warnoptions.pop()
    # Children inherit the mask, so Ctrl-C cannot reach one before pebble has it ignored.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _replay(output: Iterable[object]) -> Iterator[Any]:
    for item in output:
        if isinstance(item, logging.LogRecord):
            logging.getLogger(item.name).handle(item)
        elif isinstance(item, Exception):
            raise item
        else:
            yield item


def _crash_error(task: object) -> EgologError:
    return EgologError(f"{task}: its process crashed; if memory ran out, try `--jobs 1`")


def _start_worker(pickled_work: bytes) -> None:
    global _work
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # pebble's handler would wait for native code
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _work = pickle.loads(pickled_work)


def _exit_with_parent() -> None:
    """End this worker when its parent dies, which pebble notices only between tasks."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_task(task: object) -> list[object]:
    """Return the task's log records, items and error, in the order in which they occurred."""
    output: list[object] = []
    queue: Any = SimpleNamespace(put_nowait=output.append)
    logger, handler = logging.getLogger("egolog"), QueueHandler(queue)
    logger.addHandler(handler)
    try:
        output.extend(_work(task))
    except (EgologError, OSError) as error:
        output.append(error)
    except Exception:  # a bug or a lack of memory must not cost the other files
        traceback.print_exc()
        return [_crash_error(task)]
    finally:
        logger.removeHandler(handler)
    return output
