"""A file is known by its content, not by its name."""

import hashlib
from pathlib import Path


def content_digest(path: Path) -> str:
    """The SHA-256 of the whole file, in hex, read in constant memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
