"""The folder that holds the log and all other state."""

import os
from pathlib import Path

import platformdirs

from egolog.errors import EgologError

SERVICE_HOME = Path("/var/lib/egolog")  # made by the wearable's installer


def home_folder() -> Path:
    """Return $EGOLOG_HOME, or the service's folder if there is one, or the user's data folder.

    The folder need not exist.
    """
    chosen = os.environ.get("EGOLOG_HOME") or (
        SERVICE_HOME
        if SERVICE_HOME.is_dir()
        else platformdirs.user_data_dir("egolog", appauthor=False)
    )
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
    if folder == SERVICE_HOME and folder.stat().st_uid != os.geteuid():
        # Even root would leave files there that the service cannot open.
        raise EgologError(f"{folder}: belongs to {folder.owner()}; use that login, without sudo")
    for name in subfolders:
        folder /= name
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder
