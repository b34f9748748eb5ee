"""The `egolog doctor` command."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from egolog.commands.arguments import require_writable
from egolog.commands.printing import print_facts
from egolog.commands.record import CameraOption, judge_quality
from egolog.config.presets import read_preset
from egolog.config.settings import MODEL_NAME, load_settings
from egolog.errors import EgologError
from egolog.log.clock import Clock
from egolog.log.videos import ROOM_FOR_THE_LOG
from egolog.schema.recipe import Recipe
from egolog.schema.requests import StartTake
from egolog.util.home import home_folder
from egolog.wearable.model_install import MAX_CPU_SHARE, describe_load
from egolog.wearable.status import read_status
from egolog.wearable.take_client import ensure_daemon, record_take

if TYPE_CHECKING:
    from egolog.recognition.model import Model

CheckResult = tuple[bool, str]  # whether all is well, and what was found

_PRESETS = ("light", "standard")  # `accurate` needs its network, which only a model holds
_CAMERA_TEST_S = 2.0


def doctor(
    model_file: Annotated[
        Path | None, typer.Argument(metavar="[MODEL]", help="By default, the installed one.")
    ] = None,
    source: CameraOption = None,
    snapshot: Annotated[
        Path | None, typer.Option(help="Save what the camera sees as this JPEG, for aiming it.")
    ] = None,
    warm: Annotated[
        bool, typer.Option("--warm", help="Only compile the kernels, for a quick first start.")
    ] = False,
) -> None:
    """Check the camera, clock, disk and model, and measure this board's speed."""
    from egolog.numeric import use_one_thread
    from egolog.recognition.cost import warm_up

    use_one_thread()
    if warm:
        for preset in _PRESETS:
            warm_up(_untrained(preset))
        return
    if snapshot:
        require_writable(snapshot, [])
    load_settings()
    healthy = True
    for name, check in _checks(model_file, source, snapshot):
        try:
            good, text = check()
        except (EgologError, OSError) as error:
            good, text = False, str(error)
        print_facts([(name, f"{'ok     ' if good else 'PROBLEM'}  {text}")])
        healthy &= good
    if not healthy:
        raise typer.Exit(1)


def _checks(
    model_file: Path | None, source: str | None, snapshot: Path | None
) -> Iterator[tuple[str, Callable[[], CheckResult]]]:
    yield "daemon", _daemon
    yield "camera", lambda: _camera(source, snapshot)
    yield "clock", _clock
    yield "disk", _disk
    yield "model", lambda: _model(model_file)
    for preset in _PRESETS:
        yield preset, partial(_preset, preset)


def _daemon() -> CheckResult:
    status = read_status()
    weak = ["the power supply is too weak"] * bool(status.undervoltage)
    return not (status.problems or weak), "; ".join([status.state, *status.problems, *weak])


def _camera(source: str | None, snapshot: Path | None) -> CheckResult:
    with ensure_daemon(source):
        report, interrupted = record_take(StartTake(_CAMERA_TEST_S, None, snapshot is not None))
    if interrupted:
        raise KeyboardInterrupt
    if report.problem:
        return False, report.problem
    good, reason = judge_quality(report)
    text = f"{(report.frames - 1) / report.seconds:.0f} frames a second; the picture is {reason}"
    if snapshot and report.snapshot:
        snapshot.write_bytes(report.snapshot)
        return good, f"{text}; saved as {snapshot}"
    return good, f"{text}; --snapshot FILE saves one for aiming"


def _clock() -> CheckResult:
    status, has_rtc = read_status(), Clock().rtc_time() is not None
    now = f"{status.time}, by {status.clock}" if status.time else "the time is unknown"
    if not has_rtc:
        now += "; no RTC: fit one if days are spent offline, or they stay undated"
    elif not status.time:
        now += "; the RTC has lost it: connect to a network once, and check its battery"
    return status.time is not None, now


def _disk() -> CheckResult:
    status = read_status()
    text = f"{status.disk_free_gb:g} GB free; {status.video_gb:g} GB of video"
    roomy = status.disk_free_gb * 1e9 > ROOM_FOR_THE_LOG
    return roomy, text if roomy else f"{text}; the log needs more room"


def _model(model_file: Path | None) -> CheckResult:
    from egolog.recognition.cost import cpu_share
    from egolog.recognition.model_file import load_model

    path = model_file or home_folder() / MODEL_NAME
    if model_file is None and not path.exists():
        return False, "none is installed; see `egolog teach`, `train` and `install`"
    model = load_model(path)
    share = cpu_share(model)
    return share <= MAX_CPU_SHARE, f"{model.recipe.name}: {_speed(model, share)}"


def _preset(preset: str) -> CheckResult:
    """Time a preset. Being too slow is not a failure, since the user can choose another."""
    from egolog.recognition.cost import cpu_share

    model = _untrained(preset)
    return True, _speed(model, cpu_share(model))


def _speed(model: "Model", share: float) -> str:
    needed = 1 / model.recipe.analysis.step_s
    rates = f"can analyse {needed / share:.0f} frames a second and needs {needed:g}"
    return f"{rates}, so it {describe_load(share)}"


def _untrained(preset: str) -> "Model":
    from egolog.recognition.cost import untrained_model

    return untrained_model(msgspec.convert(read_preset(preset), Recipe))
