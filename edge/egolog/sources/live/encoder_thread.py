"""Run an encoder apart from the capture, so that its failure or hang costs only video."""

from abc import ABC, abstractmethod
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self

from egolog.sources.live.packets import PacketQueue

_FINISHING_S = 1.5  # well within the time that a camera has to close
_MAX_UNFINISHED = 3  # a thread that hangs keeps its encoder's memory for good
_unfinished: list[Thread] = []  # runs that were told to stop, of all cameras


class ThreadedEncoder(ABC):
    """Gives each run of an encoder its own thread, and reports failures on the run's queue.

    Leaving the `with` block ends the current run, and waits briefly for it to finish.
    """

    def __init__(self) -> None:
        self._queue: PacketQueue | None = None
        self._inbox: SimpleQueue[Any] | None = None  # of the current run
        self._thread: Thread | None = None  # of the latest run

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.follow(None)
        if self._thread:
            self._thread.join(_FINISHING_S)

    @abstractmethod
    def _encode(self, queue: PacketQueue, inbox: SimpleQueue[Any]) -> None:
        """Start the encoder, fill `queue` until `inbox` gives None, and release the encoder."""

    def follow(self, queue: PacketQueue | None) -> None:
        """Encode onto `queue` from now on, or stop if it is None. This never blocks or raises."""
        if queue is self._queue:
            return
        if self._inbox and self._thread:
            self._inbox.put(None)
            _unfinished.append(self._thread)
        self._queue, self._inbox = queue, None
        _unfinished[:] = filter(Thread.is_alive, _unfinished)
        if queue is None:
            return
        inbox: SimpleQueue[Any] = SimpleQueue()
        thread = Thread(
            target=self._run, args=(queue, inbox, self._thread), name="encoder", daemon=True
        )
        try:
            if len(_unfinished) >= _MAX_UNFINISHED:
                raise RuntimeError("it hangs every time; restart egolog")
            thread.start()
        except RuntimeError as error:
            queue.fail(error)
        else:
            self._inbox, self._thread = inbox, thread

    def _run(self, queue: PacketQueue, inbox: SimpleQueue[Any], previous: Thread | None) -> None:
        if previous:
            previous.join(_FINISHING_S)  # a board may have room for only one encoder
        try:
            self._encode(queue, inbox)
        except Exception as error:  # encoders and their bindings raise all sorts
            queue.fail(error)
