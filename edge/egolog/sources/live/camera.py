"""What every live camera offers. Importing this loads no video library."""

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


@dataclass(frozen=True)
class Coding:
    """How to show encoded pictures. The Pi's encoders state this wrongly or not at all."""

    rate: float  # nominal frames a second
    quarter_turns: int  # anticlockwise, from the stored picture to the upright one
    matrix: int  # H.264's code for the colour matrix
    full_range: bool = False


@dataclass(frozen=True)
class Packet:
    """One picture of H.264 in Annex B form, with no B-frames. A keyframe brings SPS and PPS."""

    data: bytes
    time: float  # that of its frame
    keyframe: bool
    coding: Coding


class Camera(ABC):
    """An open camera. Capture goes on whether or not its frames are collected."""

    dropped: int = 0  # frames that came and were never handed out

    @abstractmethod
    def frame(self, timeout_s: float) -> Frame | None:
        """The newest frame not yet given, or None if none comes in time.

        Its time is on the `boot_time` clock, and later than the last. It may be kept.
        Raises CameraError once the camera has broken, and FootageEnded after a file's last frame.
        """

    @abstractmethod
    def set_encoding(self, on: bool) -> None:
        """Start the encoder, at a keyframe; or stop it, and discard the packets not collected."""

    @abstractmethod
    def packets(self) -> list[Packet]:
        """What has been encoded since the last call. After a loss, it resumes at a keyframe."""

    @abstractmethod
    def close(self) -> None:
        """Stop the camera. Safe to repeat, never raises, and waits a few seconds at most."""
