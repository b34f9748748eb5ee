"""The `egolog pause`, `resume`, `status` and `install` commands."""

import json
from typing import Annotated

import msgspec
import typer

from egolog.commands.arguments import ModelArgument
from egolog.commands.printing import print_facts
from egolog.commands.times import parse_duration
from egolog.schema.requests import Pause, Resume, Status
from egolog.util.wording import spoken_duration
from egolog.wearable.daemon_client import perform
from egolog.wearable.model_install import install_model
from egolog.wearable.status import read_status


def pause(
    length: Annotated[
        float | None,
        typer.Option("--for", parser=parse_duration, metavar="TIME", help="Such as 30m or 2h."),
    ] = None,
) -> None:
    """Stop the camera until `egolog resume`, or for a set time. A reboot does not end it."""
    print(perform(Pause(length)))


def resume() -> None:
    """End a pause. Quiet hours still hold."""
    print(perform(Resume()))


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say what the wearable is doing, and what is wrong, if anything."""
    now = read_status()
    if as_json:
        print(json.dumps(msgspec.to_builtins(now)))
    else:
        print_facts([*_facts(now), *(("problem", problem) for problem in now.problems)])


def _facts(now: Status) -> list[tuple[str, str]]:
    left = f", for another {spoken_duration(now.pause_left_s)}" if now.pause_left_s else ""
    camera = "recording" if now.recording else "on" if now.camera_on else "off"
    steps = f"{now.analysed_steps} steps analysed, {now.held_steps} held to save power"
    heat = "unknown" if now.temperature_c is None else f"{now.temperature_c:.0f} °C"
    supply = {True: "too weak", False: "good", None: "unknown"}[now.undervoltage]
    return [
        ("state", now.state + left),
        ("camera", f"{now.camera}: {camera}; {now.frames} frames, {now.dropped_frames} dropped"),
        ("model", f"{now.model[:12]}: {steps}" if now.model else "none in use"),
        ("time", f"{now.time} ({now.clock})" if now.time else "unknown; see `egolog date`"),
        ("disk", f"{now.disk_free_gb:g} GB free; {now.video_gb:g} GB of video"),
        ("board", f"temperature {heat}; power supply {supply}"),
        ("hub", now.hub or "not paired; nothing leaves this device"),
    ]


def install(model_file: ModelArgument) -> None:
    """Verify and try a model, and make it the daemon's, without a restart."""
    print(install_model(model_file))
