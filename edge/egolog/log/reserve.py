"""Disk space that is held beside the log, so that it can be erased once the disk has filled."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from egolog.log.database import OWNER_ONLY, stored_bytes

_NAME = "reserve"
_BLOCK = 4096
_MARGIN_BYTES = 1_000_000
_SPARE_BYTES = 2_000_000


class Reserve:
    """A file that is large enough to pay for rewriting the whole log, with a little to spare.

    Other writes may use up the spare part, but never the rest. Only the holder of the log's lock
    may change it, and none of its methods fails for lack of space.
    """

    def __init__(self, log: Path) -> None:
        self._log, self._path = log, log.with_name(_NAME)

    def is_needed(self) -> bool:
        """Tell whether the disk is too full to rewrite the log without the reserve."""
        return shutil.disk_usage(self._log.parent).free < self._erasure_bytes() + _SPARE_BYTES

    def release(self) -> None:
        with suppress(OSError):
            os.truncate(self._path, 0)  # the file stays, as inodes can run out too

    def keep(self, *, closing: bool = False) -> None:
        """Take back what is missing. On a full disk, an open log is left the spare part."""
        least = self._erasure_bytes()
        most = least + _SPARE_BYTES
        with suppress(OSError):
            self._path.touch(OWNER_ONLY)
            if self._path.stat().st_size > most:
                os.truncate(self._path, most)
            _grow(self._path, most if closing or not self.is_needed() else least)

    def _erasure_bytes(self) -> int:
        # Every page may pass through the write-ahead log, and tombstones add some more.
        return stored_bytes(self._log) * 5 // 4 + _MARGIN_BYTES


def _grow(path: Path, size: int) -> None:
    """Extend the file to `size` with real blocks, or as far as the disk allows."""
    step = size
    while step >= _BLOCK and (held := path.stat().st_size) < size:
        try:
            _allocate(path, held, min(step, size - held))
        except OSError:
            step //= 2


def _allocate(path: Path, offset: int, length: int) -> None:
    with path.open("r+b", buffering=0) as file:
        if sys.platform == "linux":
            os.posix_fallocate(file.fileno(), offset, length)
        else:
            file.seek(offset)
            file.write(bytes(min(length, _SPARE_BYTES)))
