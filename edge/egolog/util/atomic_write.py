"""Write a file so that it appears whole or not at all."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block ends without an error."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".egolog-") as folder:
            draft = Path(folder, path.name)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        if error.errno == errno.ENOSPC and not error.filename:  # say which disk is full
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
