"""The `egolog cache` command."""

from typing import Annotated

import typer

from egolog.errors import EgologError
from egolog.util.home import home_folder
from egolog.util.tables import printable
from egolog_trainer.cache import LIMIT_VARIABLE, cache_limit, cache_size, trim_cache


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove everything in it.")] = False,
) -> None:
    """Show the size of the cache that `train` and `evaluate` keep, or clear it."""
    if clear and not trim_cache(0):
        raise EgologError("the cache is in use by a training or an evaluation; try again after it")
    size = cache_size()
    folder = printable(str(home_folder() / "cache"))
    print(f"{folder}: {size / 1e9:.2f} GB of {cache_limit() / 1e9:g} ({LIMIT_VARIABLE})")
