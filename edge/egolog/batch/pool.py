"""Work on several processes that behaves as if it were done here, one task after another.

Unlike the standard library's pools, it outlives a worker that crashes, and stops at once.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import wait
from types import SimpleNamespace
from typing import Any, TypeVar

from egolog.errors import EgologError

_Task = TypeVar("_Task")
_Item = TypeVar("_Item")
_MOST_AHEAD = 32  # tasks a worker, whose results wait in memory for an earlier one


@contextmanager
def in_order(
    work: Callable[[_Task], Iterable[_Item]], tasks: Sequence[_Task], jobs: int
) -> Iterator[Iterator[Iterable[_Item]]]:
    """`work(task)` for each task. Iterating over one gives its warnings, and raises its error.

    `work` is a generator function that can be pickled. A task's `str` names it in errors.
    """
    if min(jobs, len(tasks)) <= 1:
        yield map(work, tasks)
        return
    workers: list[_Worker] = []
    try:
        for _ in range(min(jobs, len(tasks))):
            workers.append(_Worker())
        yield _gather(workers, work, tasks)
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would share the log's connection
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        # The child inherits this, so Ctrl-C cannot catch it while it starts.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        far_end.close()
        self._has_work = False
        self.busy_with: int | None = None

    def give(self, work: object, task: object, number: int) -> None:
        with suppress(OSError):  # it has died, which shows when its result is read
            if not self._has_work:
                self.pipe.send(work)
            self.pipe.send(task)
        self._has_work, self.busy_with = True, number

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _gather(workers: list[_Worker], work: object, tasks: Sequence[object]) -> Iterator[Any]:
    done: dict[int, list[object]] = {}
    given = 0

    def collect(timeout: float | None) -> None:
        nonlocal given
        busy = [worker.pipe for worker in workers if worker.busy_with is not None]
        ready = wait(busy, timeout) if busy else []
        for place, worker in enumerate(workers):
            if (number := worker.busy_with) is not None and worker.pipe in ready:
                try:
                    done[number], worker.busy_with = worker.pipe.recv(), None
                except (EOFError, OSError):
                    cause = "its process crashed; if memory ran out, try `--jobs 1`"
                    done[number] = [EgologError(f"{tasks[number]}: {cause}")]
                    worker.stop()
                    worker = workers[place] = _Worker()
            has_room = len(done) < _MOST_AHEAD * len(workers)
            if worker.busy_with is None and given < len(tasks) and has_room:
                worker.give(work, tasks[given], given)
                given += 1

    for wanted in range(len(tasks)):
        collect(0)
        while wanted not in done:
            collect(None)
        yield _replay(done.pop(wanted))


def _replay(happenings: Iterable[object]) -> Iterator[object]:
    for happening in happenings:
        if isinstance(happening, logging.LogRecord):
            logging.getLogger(happening.name).handle(happening)
        elif isinstance(happening, Exception):
            raise happening
        else:
            yield happening


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not inherit it
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    happenings: list[object] = []
    queue: Any = SimpleNamespace(put_nowait=happenings.append)
    logging.getLogger("egolog").addHandler(QueueHandler(queue))
    with suppress(EOFError, OSError):  # the parent has gone
        work = pipe.recv()
        while True:
            task = pipe.recv()
            try:
                happenings.extend(work(task))
            except (EgologError, OSError) as error:
                happenings.append(error)
            pipe.send(happenings)
            happenings.clear()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
