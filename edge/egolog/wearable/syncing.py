"""Syncing this wearable: once, with a few retries, or whenever the hub is in reach."""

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
from egolog.wearable.asking import perform
from egolog.wearable.status import boots_now, read_status

_RETRIES_S = (0.3, 1.0)
_INTERVAL_S, _MAX_WAIT_S = 60.0, 600.0
_INSTALL_TIMEOUT_S = 600.0


def _install(path: Path) -> str:
    """In a process of its own, which may crash, and which gives its memory back."""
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
    """`folders` of video are uploaded besides those in the settings."""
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
    note_outcome(f"synced as {outcome.name} at {(read_status().time or 'an unknown time')[:16]}")


def sync_forever(folders: Sequence[str]) -> Iterator[Outcome | EgologError | OSError]:
    """Each attempt's result. Failures double the wait, and jitter keeps a fleet from bunching."""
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
