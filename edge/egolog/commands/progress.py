"""Show progress on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def show_progress(items: Iterable[_Item], stage: str, total: int) -> Iterator[_Item]:
    """Yield the items, with a progress bar on a terminal and one line for the stage elsewhere."""
    if sys.stderr.isatty():
        from rich.console import Console  # slow to import
        from rich.progress import track

        yield from track(items, f"{stage:<24}", total, console=Console(stderr=True))
    else:
        print(f"{stage} ({total})", file=sys.stderr)
        yield from items
