"""The interface of every live camera. Importing this module loads no video library."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from egolog.errors import EgologError
from egolog.sources.frame import Frame


class CameraError(EgologError):
    """The camera cannot be opened, or has broken. Opening it again later may work."""


class CameraStuckError(CameraError):
    """An earlier opening hangs in the driver and holds the device. Only a new process frees it."""


class FootageEnded(Exception):  # noqa: N818 (it is no error)
    """A file that stands in for a camera has been played to its end."""


def cause_of(error: Exception) -> str:
    """Return one line that says why a driver or a library raised an error."""
    return " ".join(str(error.__cause__ or error).split()) or type(error).__name__


@dataclass(frozen=True)
class StreamFormat:
    """The rate, rotation and colours needed to display a stream.

    They are carried separately, because the Pi's encoders state them wrongly or not at all.
    """

    rate: float  # nominal frames a second
    quarter_turns: int  # anticlockwise, from the stored picture to the upright one
    matrix: int  # H.264's code for the colour matrix
    full_range: bool = False


@dataclass(frozen=True)
class Packet:
    """One H.264 picture in Annex B form, never a B-frame. A keyframe includes its SPS and PPS."""

    data: bytes
    time: float  # the same as its frame's
    keyframe: bool
    stream_format: StreamFormat


class Camera(ABC):
    """An open camera. Capture goes on whether or not its frames are collected."""

    dropped: int = 0  # frames that came and were never handed out

    @abstractmethod
    def frame(self, timeout_s: float) -> Frame | None:
        """Return the newest frame not yet returned, or None if none arrives in time.

        Its time is on the `boot_time` clock, and later than the previous frame's. The caller may
        keep it. Raises CameraError once the camera has broken, and FootageEnded after a file's last
        frame.
        """

    @abstractmethod
    def set_encoding(self, on: bool) -> None:
        """Start the encoder at a keyframe, or stop it and discard any uncollected packets."""

    def encoder_failure(self) -> str | None:
        """Return why the encoder has failed, if it has. Frames keep coming regardless.

        Switching the encoder off and on tries it again.
        """
        return None

    @abstractmethod
    def packets(self) -> list[Packet]:
        """Return the packets encoded since the last call. After a loss, a keyframe is first."""

    @abstractmethod
    def close(self) -> None:
        """Stop the camera. This is safe to repeat, never raises, and takes seconds at most."""
