"""Check where a command's result is to be written."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from egolog.errors import EgologError


def require_writable(output: Path, inputs: Iterable[Path]) -> None:
    """Raise EgologError if `output` cannot be written, or is one of the `inputs`.

    Call this before long work, so that the result is not lost at the end.
    """
    if output.is_dir():
        raise EgologError(f"{output}: a folder; name the file to write")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise EgologError(f"{output}: this is one of the inputs; name another file to write")
    try:
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise EgologError(f"{output}: cannot be written ({error.strerror})") from None
