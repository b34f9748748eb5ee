"""The length of a recorded video, for code that must start without loading a decoder."""

from pathlib import Path


def video_length(path: Path) -> float:
    """Return a video's length in seconds."""
    from egolog.sources.video import video_duration  # slow to import, and seldom needed

    return video_duration(path)
