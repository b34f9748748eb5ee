"""Frames scaled to the analysis size, with the results that cues and channels share."""

import math
from collections.abc import Sequence
from functools import cached_property

from egolog.errors import EgologError
from egolog.motion.flow import Motion, MotionEstimator
from egolog.motion.light import MIN_PIXELS, WhiteBalancer, balanced, inspect
from egolog.motion.pyramid import Pyramid, flows_between
from egolog.numeric import Floats
from egolog.schema.recipe import Analysis
from egolog.sources.arrays import ArrayFrame
from egolog.sources.frame import Frame, Image, Size
from egolog.sources.scaling import grey_of
from egolog.util.ticker import Ticker

Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the frame

LONGEST_FLOW_GAP_S = 1.1  # frames further apart than this are separate pictures
_SMALLEST_CUE_SIDE = 16  # optical flow needs room for its patches
_WIDEST_ASPECT = 4.0  # a panorama is squeezed to this


class View:
    """One analysed frame. Everything but its small picture is computed once, on first use."""

    def __init__(
        self,
        frame: Frame,
        is_step: bool,
        sizes: tuple[Size, Size],
        balancer: WhiteBalancer | None,
        meter: MotionEstimator,
    ) -> None:
        self.time = frame.time
        self.is_step = is_step  # whether a time step falls on this frame
        self.size, self.cue_size = sizes
        small = frame.bgr(self.cue_size)
        is_enough = small.size >= 3 * MIN_PIXELS
        self.visibility, white = inspect(small if is_enough else frame.bgr(self.size))
        usable = self.visibility == "watching"
        self._gains = balancer.gains(white, self.time) if balancer and usable else None
        self.small = balanced(small, self._gains)  # BGR at the cues' size
        self.before: View | None = None
        self.boxes: Sequence[Box] = ()  # of the handled objects, known only in evaluation
        self._frame, self._meter = frame, meter

    @cached_property
    def bgr(self) -> Image:
        """The white-balanced (H, W, 3) image at the analysis size."""
        return balanced(self._frame.bgr(self.size), self._gains)

    @cached_property
    def grey(self) -> Image:
        """The white-balanced (H, W) grey image at the analysis size."""
        return balanced(self._frame.grey(self.size), self._gains)

    @cached_property
    def small_grey(self) -> Image:
        return grey_of(self.small)

    @cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid(self.grey)

    @cached_property
    def flows(self) -> list[Floats]:
        """The (2, H, W) flow from the previous frame at each pyramid level; empty without one."""
        if self.before is None:
            return []
        return flows_between(self.before.pyramid, self.pyramid, self._meter.method)

    @cached_property
    def motion(self) -> Motion | None:
        """The motion since the last analysed frame, at the cues' size; None without one."""
        if self.before is None:
            return None
        seconds = self.time - self.before.time
        return self._meter.measure(self.small_grey, self.before.small_grey, self.time, seconds)


class FrameSampler:
    """Thins a stream of frames to the recipe's rate and scales those that it keeps."""

    def __init__(self, analysis: Analysis, meter: MotionEstimator | None = None) -> None:
        self._analysis = analysis
        self._frames, self._steps = Ticker(1 / analysis.rate), Ticker(analysis.step_s)
        self._meter = meter or MotionEstimator(analysis.flow)
        self._balancer = WhiteBalancer(analysis.balance_memory_s) if analysis.balance else None
        self._last: View | None = None
        self._latest = self._previous = -math.inf

    def push(self, frame: Frame) -> View | None:
        """Return the frame's view, or None if the frame is skipped.

        The view's motion can be computed only until the next view is made.
        """
        is_step, is_needed = self._tick(frame.time)
        if not is_step and not is_needed:
            return None
        sizes = analysis_sizes(frame.size, self._analysis)
        if self._analysis.every_frame:  # copy it, as the caller may reuse its buffer
            frame = ArrayFrame(frame.bgr(sizes[0]), frame.time)
        view = View(frame, is_step, sizes, self._balancer, self._meter)
        if (last := self._last) is not None:
            last.before = None  # otherwise the chain would keep every frame in memory
            if last.size == view.size and view.time - last.time <= LONGEST_FLOW_GAP_S:
                view.before = last
        self._last = view if view.visibility == "watching" else None
        return view

    def skip(self, frame: Frame) -> bool:
        """Advance past a frame without analysing it, and return whether a time step fell on it."""
        return self._tick(frame.time)[0]

    def _tick(self, time: float) -> tuple[bool, bool]:
        """Return whether a step falls at `time`, and whether the frame is needed for motion."""
        if not self._latest < time < math.inf:
            raise EgologError(f"a frame at {time} s: times must be finite and increase")
        self._latest = time
        if not self._frames.is_due(time):
            return False, False
        interval, self._previous = time - self._previous, time
        return self._steps.is_due(time), self._analysis.every_frame or self._steps.would_be_due(
            time + 1.3 * interval
        )


def analysis_sizes(source: Size, analysis: Analysis) -> tuple[Size, Size]:
    """Return the size of the analysis frame and the size of the cue maps, in pixels.

    The analysis frame has the recipe's area and the source's aspect ratio.
    """
    aspect = min(max(source[0] / source[1], 1 / _WIDEST_ASPECT), _WIDEST_ASPECT)
    height, shrink = math.sqrt(analysis.pixels / aspect), analysis.cue_shrink
    across = max(round(height * aspect / shrink), _SMALLEST_CUE_SIDE)
    down = max(round(height / shrink), _SMALLEST_CUE_SIDE)
    return (across * shrink, down * shrink), (across, down)
