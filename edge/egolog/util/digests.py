"""Identify a file by its content rather than by its name."""

import hashlib
from pathlib import Path


def content_digest(path: Path) -> str:
    """Return the SHA-256 of the whole file in hex, reading it in constant memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
