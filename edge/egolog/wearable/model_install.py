"""Install a model on the wearable, after verifying it and timing a trial run."""

import os
import shutil
import tempfile
from pathlib import Path

from egolog.config.settings import MODEL_NAME
from egolog.log.database import OWNER_ONLY
from egolog.schema.requests import UseModel
from egolog.util.home import make_home_folder
from egolog.wearable.daemon_client import perform

MAX_CPU_SHARE = 0.8  # of a core; the camera and the log need the rest


def install_model(path: Path) -> str:
    """Install the model and return a message about it. On an error, the previous model stays."""
    from egolog.numeric import use_one_thread
    from egolog.recognition.cost import cpu_share
    from egolog.recognition.model_file import load_model

    use_one_thread()
    share = cpu_share(load_model(path))
    with tempfile.TemporaryDirectory(dir=make_home_folder(), prefix=".egolog-") as folder:
        copy = Path(folder, MODEL_NAME)
        copy.touch(OWNER_ONLY)  # its labels say what the wearer does
        with path.open("rb") as original, copy.open("wb") as file:
            shutil.copyfileobj(original, file)
            file.flush()
            os.fsync(file.fileno())
        done = perform(UseModel(str(copy)))
    return f"{done} It {describe_load(share)}."


def describe_load(share: float) -> str:
    """Return a phrase such as "takes 40% of a core", with a warning if that is too much."""
    load = f"takes {max(share, 0.01):.0%} of a core"  # never 0%
    if share <= MAX_CPU_SHARE:
        return load
    return f"{load}, which is too slow for this board: frames will be dropped; try a lighter preset"
