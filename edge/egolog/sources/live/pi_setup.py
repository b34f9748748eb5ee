"""Choose a Pi camera's sensor mode, streams and controls."""

import math
from typing import Any

import libcamera

from egolog.sources.frame import Size
from egolog.sources.live.packets import MOST_PIXELS

_ALIGNMENT = 128  # rows of such a width need no padding on any Pi
# Well above the 320×240 pixels that are analysed: shrinking by only a little blurs, and a
# model would then see softer pictures than the recordings that it was trained on.
_ANALYSIS_WIDTH = 512
_FOCUS_DIOPTRES = 2.0  # half a metre, where the hands are
_BUFFERS = 6

_modes: dict[str, list[dict[str, Any]]] = {}  # by sensor; listing them tries each, which is slow


def configuration(camera: Any, upside_down: bool, rate: float) -> Any:
    """Return a `Picamera2` configuration for the sensor's whole field of view.

    The `main` stream is for recording, and the `lores` stream is for analysis.
    """
    sensor, size = {}, camera.sensor_resolution
    if "ColorFilterArrangement" in camera.camera_properties:  # only a bare sensor has modes
        model = camera.camera_properties["Model"]
        if model not in _modes:
            _modes[model] = camera.sensor_modes
        mode = widest_mode(_modes[model], rate)
        size = mode["size"]
        sensor = {"output_size": size, "bit_depth": mode["bit_depth"]}
    main, lores = stream_sizes(size)
    return camera.create_video_configuration(
        main={"size": main, "format": "YUV420"},
        lores={"size": lores, "format": "YUV420"},
        raw=None,
        sensor=sensor,
        transform=libcamera.Transform(hflip=upside_down, vflip=upside_down),
        colour_space=libcamera.ColorSpace.Rec709(),
        buffer_count=_BUFFERS,
        controls=_controls(camera.camera_controls, rate),
        display=None,
    )


def widest_mode(modes: list[dict[str, Any]], rate: float) -> dict[str, Any]:
    """Return the smallest of the modes that are fast enough and see the most of the sensor."""

    def rank(mode: dict[str, Any]) -> tuple[float, ...]:
        view, pixels = math.prod(mode["crop_limits"][2:]), math.prod(mode["size"])
        return min(mode["fps"], rate), view, -pixels, mode["bit_depth"]

    return max(modes, key=rank)


def stream_sizes(sensor: Size) -> tuple[Size, Size]:
    """Return the sizes of `main` and `lores` in the sensor's aspect ratio, to avoid a crop."""
    fitting = min(math.isqrt(MOST_PIXELS * sensor[0] // sensor[1]), sensor[0])
    width = fitting - fitting % _ALIGNMENT
    main, lores = (
        (across, across * sensor[1] // sensor[0] // 2 * 2)
        for across in (width, min(width, _ANALYSIS_WIDTH))
    )
    return main, lores


def _controls(offered: dict[str, Any], rate: float) -> dict[str, Any]:
    frame_us = round(1e6 / rate)
    wanted = {
        "FrameDurationLimits": (frame_us, frame_us),
        "AeExposureMode": libcamera.controls.AeExposureModeEnum.Short,  # noise rather than blur
        # A lens that hunts for focus would show up as motion.
        "AfMode": libcamera.controls.AfModeEnum.Manual,
        "LensPosition": _FOCUS_DIOPTRES,
    }
    return {name: value for name, value in wanted.items() if name in offered}
