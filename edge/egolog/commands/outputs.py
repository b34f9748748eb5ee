"""Checking where a command's result is to go."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from egolog.errors import EgologError


def require_writable(output: Path, inputs: Iterable[Path]) -> None:
    """Find out before the long work, not after it, that the result has nowhere safe to go."""
    if output.is_dir():
        raise EgologError(f"{output}: a folder; name the file to write")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise EgologError(f"{output}: this is one of the inputs; name another file to write")
    try:
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise EgologError(f"{output}: cannot be written ({error.strerror})") from None
