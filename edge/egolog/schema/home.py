"""The folder that holds the log and all other state."""

import os
from pathlib import Path

import platformdirs

from egolog.schema.errors import EgologError


def home_folder() -> Path:
    """$EGOLOG_HOME, or the platform's user data folder. It need not exist."""
    chosen = os.environ.get("EGOLOG_HOME") or platformdirs.user_data_dir("egolog", appauthor=False)
    folder = Path(chosen).expanduser().absolute()
    if folder.exists() and not folder.is_dir():
        raise EgologError(f"{folder}: not a folder; set EGOLOG_HOME to a folder")
    return folder


def make_home_folder(*subfolders: str) -> Path:
    """Create the home folder, and a path of `subfolders` in it, for their owner alone.

    A folder that exists keeps its permissions, since it may serve other purposes too.
    """
    folder = home_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in subfolders:
        folder /= name
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder
