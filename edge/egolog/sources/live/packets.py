"""Pass encoded packets from an encoder's thread to the recorder."""

from collections import deque
from threading import Lock

from egolog.sources.live.camera import Packet, cause_of

BITRATE = 2_000_000  # bits a second, which is 0.9 GB an hour
MOST_PIXELS = 1280 * 720  # of a recorded picture
_LONGEST_S = 10.0


class PacketQueue:
    """A thread-safe queue for the packets of one encoder run.

    When it grows too long, the oldest packets are dropped up to a keyframe, so the rest still
    decode.
    """

    def __init__(self) -> None:
        self._packets: deque[Packet] = deque()
        self._lock = Lock()
        self._needs_keyframe = True
        self.failure: str | None = None  # why the run has ended early

    def fail(self, error: Exception) -> None:
        """Note that the encoder has failed. Only the first cause is kept."""
        self.failure = self.failure or cause_of(error)

    def add(self, packet: Packet) -> None:
        with self._lock:
            waiting = self._packets
            waiting.append(packet)
            while packet.time - waiting[0].time > _LONGEST_S:
                waiting.popleft()
                self._needs_keyframe = True
            while self._needs_keyframe and waiting:
                if waiting[0].keyframe:
                    self._needs_keyframe = False
                else:
                    waiting.popleft()

    def drain(self) -> list[Packet]:
        """Remove and return all packets."""
        with self._lock:
            packets = list(self._packets)
            self._packets.clear()
        return packets
