"""Sync this wearable with its hub, either once or whenever the hub can be reached."""

import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from egolog.config.settings import load_settings
from egolog.errors import EgologError
from egolog.sync.link import Link, UnreachableError
from egolog.sync.pairing import load_pairing, note_outcome
from egolog.sync.session import Device, Outcome, Session
from egolog.util.home import make_home_folder
from egolog.wearable.daemon_client import perform
from egolog.wearable.status import boots_now, read_status

_RETRIES_S = (0.3, 1.0)
_INTERVAL_S, _MAX_WAIT_S = 60.0, 600.0
_INSTALL_TIMEOUT_S = 600.0


def _install(path: Path) -> str:
    """Install a model in a subprocess, which contains any crash and frees its memory on exit."""
    words = [sys.executable, "-m", "egolog", "install", str(path)]
    try:
        done = subprocess.run(
            words, capture_output=True, encoding="utf-8", timeout=_INSTALL_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise EgologError("its trial never ended") from None
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2]
        raise EgologError(last.removeprefix("egolog: ") or "its trial crashed")
    return done.stdout.strip()


THIS_DEVICE = Device(perform, read_status, boots_now, _install)


def sync_once(outcome: Outcome, folders: Sequence[str] = ()) -> None:
    """Sync, with a few quick retries if the hub is unreachable, and fill in `outcome`.

    Video is uploaded from `folders` as well as from the folders in the settings.
    """
    if (pairing := load_pairing()) is None:
        raise EgologError("not paired with a hub; run `egolog hub invite NAME` there")
    settings = load_settings()
    folders = sorted({*folders, *settings.upload})
    with FileLock(make_home_folder() / "sync.lock", mode=0o600), closing(Link(pairing)) as link:
        try:
            for wait_s in (*_RETRIES_S, None):
                try:
                    Session(link, THIS_DEVICE, outcome).run(settings.keep_days, folders)
                    break
                except UnreachableError:
                    if wait_s is None:
                        raise
                    time.sleep(wait_s)
        except EgologError as error:
            note_outcome(f"the last sync failed: {error}")
            raise
    when = (read_status().time or "an unknown time")[:16]
    doubt = f", but {outcome.clock_problem}" if outcome.clock_problem else ""
    note_outcome(f"synced as {outcome.name} at {when}{doubt}")


def sync_forever(folders: Sequence[str]) -> Iterator[Outcome | EgologError | OSError]:
    """Sync repeatedly, and yield each attempt's error, if any, and then its outcome.

    Each failure doubles the wait. Random jitter keeps many devices from syncing at the same time.
    """
    wait_s = _INTERVAL_S
    while True:
        outcome = Outcome()
        try:
            if load_pairing():
                sync_once(outcome, folders)
            wait_s = _INTERVAL_S
        except (EgologError, OSError) as error:
            wait_s = min(2 * wait_s, _MAX_WAIT_S)
            yield error
        yield outcome
        time.sleep(wait_s * random.uniform(0.8, 1.2))
