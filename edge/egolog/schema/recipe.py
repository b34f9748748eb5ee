"""The recipe: every setting that decides how a model is trained and what it computes.

Times are seconds. Sizes are pixels of the analysis frame or shares of its longer side (a
"length"), so that nothing depends on the camera's resolution or frame rate.
"""

from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import force_setattr, replace

from egolog.schema.events import KINDS, Kind
from egolog.schema.settings import MAX_WORDS, Amount, Count, Positive, Seconds, Settings, Share
from egolog.schema.training import Training

CueName = Literal[
    "spatial", "temporal", "geometric", "hand", "boxes", "tensor-h", "tensor-s", "tensor-k"
]
ChannelKind = Literal[
    "surf", "colour", "hog", "hof", "mbh", "layout", "neural", "cuboids", "trajectories"
]
FRAME_CHANNELS = ("cuboids", "trajectories")  # they follow every frame, not only the steps


class Analysis(Settings, frozen=True):
    """Settings for which frames are analysed, and at what size."""

    pixels: Annotated[int, Meta(ge=96 * 96, le=1280 * 960)] = 320 * 240  # the frame's area
    rate: Annotated[float, Meta(ge=1, le=60)] = 15.0  # flow is measured over one frame at this rate
    step_s: Annotated[float, Meta(ge=0.1, le=1)] = 0.2  # one histogram and one score a step
    cue_shrink: Annotated[int, Meta(ge=1, le=6)] = 4  # flow and cues are this many times smaller
    flow: Literal["lucas-kanade", "farneback", "half-farneback"] = "lucas-kanade"
    balance: bool = True  # undo the camera's exposure and white balance
    balance_memory_s: Seconds = 10.0  # how long the level of white is remembered
    every_frame: bool = False  # not only those around a step; set where a cue or channel needs it


class Cues(Settings, frozen=True):
    """Settings for how the saliency cues are computed."""

    compacting: Literal["lpf", "fgs"] = "lpf"  # of the spatial and temporal cues
    blur: Share = 0.02  # lengths: the σ of lpf
    full_speed: Positive = 0.1  # lengths a second of residual motion that count as fully salient
    verify_motion: bool = True  # believe flow only where it fits better than the camera's motion
    motion_memory_s: Seconds = 0.55  # how long a place stays salient after it moved
    field_of_view_deg: Annotated[float, Meta(gt=0, le=360)] = 90.0  # along the longer side
    sigma_deg: Positive = 19.0  # of the geometric cue
    rest: tuple[Share, Share] = (0.5, 0.5)  # its place for a still camera: across, down
    look_away: bool = False  # invert each pool's map; training makes negatives this way
    lead_s: Seconds = 1 / 15  # it moves by this much of the camera's motion


class Pool(Settings, frozen=True):
    """A saliency weighting of the frame. With no cues, every patch counts the same."""

    cues: tuple[CueName, ...] = ()
    fusion: Literal["square", "mult", "mean", "max", "log"] = "square"
    floor: Share = 0.0  # each cue is raised to at least this, so that none has a veto


class Channel(Settings, frozen=True):
    """One kind of descriptor on one grid. It gives a histogram for each of its pools."""

    kind: ChannelKind
    pools: Annotated[tuple[str, ...], Meta(min_length=1)]
    spacing: Annotated[int, Meta(ge=1, le=32)] = 4  # pixels between patches
    # The side of a descriptor's cells, in spacings. Several sizes share the patches and words.
    scales: Annotated[tuple[Annotated[int, Meta(ge=1, le=8)], ...], Meta(min_length=1)] = (2,)
    patches: Annotated[int, Meta(ge=0)] = 0  # about this many are kept for a pool; 0 keeps all
    weight: Literal["centre", "maximum", "none"] = "centre"  # of the saliency under a patch
    keep: Annotated[float, Meta(ge=0.01, le=1)] = 1.0  # the share that survives pruning
    pruning: Literal["weibull", "random"] = "weibull"  # by the first pool's saliency, or not
    words: tuple[Count, Count] = (32, 32)  # branches, and words on each; one branch is exact
    period_s: Annotated[float, Meta(ge=0, le=2)] = 0.0  # steps within it repeat its histograms
    used_for: Annotated[tuple[Kind, ...], Meta(min_length=1)] = KINDS
    clip_prior: Positive = 1.0  # its starting weight where activities are taught by whole clips
    network: str = ""  # neural: an .onnx file, a folder saved by timm, or a Hugging Face name
    outputs: tuple[str, ...] = ()  # neural: the network's feature maps to pool
    zoom: Annotated[float, Meta(ge=0.25, le=4)] = 1.0  # neural: its input, in analysis frames

    def __post_init__(self) -> None:
        if self.words[0] * self.words[1] > MAX_WORDS:
            raise ValueError(f"a vocabulary has at most {MAX_WORDS} words")
        if self.kind == "neural" and not (self.network and self.outputs):
            raise ValueError("a neural channel needs `network` and `outputs`")
        if self.keep < 1 and (self.patches or self.kind in ("layout", "neural")):
            raise ValueError("`keep` needs a channel with words, and with no `patches`")
        if self.kind in FRAME_CHANNELS and (
            self.patches or self.period_s or self.weight == "maximum"
        ):
            raise ValueError(f"{self.kind} take no `patches`, `period_s` or weight `maximum`")

    @property
    def prunes_by_saliency(self) -> bool:
        return self.keep < 1 and self.pruning == "weibull"


class Inference(Settings, frozen=True):
    """The thresholds that apply while a model runs, and that training does not learn.

    Similarities are in multiples of the model's threshold for a familiar scene.
    """

    # Log-odds by which every label trails "none" in an unfamiliar scene, at the least. An activity
    # that needs motion trails by as much in a still one.
    rejection_margin: Amount = 8.0
    # In a model with objects, an activity without any loses log-odds below this similarity. The
    # penalty is what it would lose at 0. Hands move much alike in every home, whatever they do.
    activity_similarity: Positive = 1.15
    activity_penalty: Amount = 40.0
    # Motion is the mean speed against the background, as a share of `motion_speed` in lengths a
    # second. Sensor noise gives under 0.001, and the slowest pouring 0.003.
    motion_speed: Positive = 0.1
    still_below: Share = 0.002
    motion_window_s: Seconds = 1.2  # longer than the pause at the turn of a movement
    coverage_cost: Amount = 0.6  # seconds of evidence to change coverage, so it does not flicker
    replayed_s: Annotated[float, Meta(ge=1, le=60)] = 1.0  # stands in for a lapse; one to and fro
    # An activity does not list an object that is seen only in this share of it, at either end.
    edge_share: Annotated[float, Meta(ge=0, le=0.5)] = 0.25
    longest_edge_s: Seconds = 1.0


class Recipe(Settings, frozen=True):
    """A whole recipe. Creating one checks that its sections agree with each other."""

    name: str
    pools: dict[str, Pool]
    channels: Annotated[dict[str, Channel], Meta(min_length=1)]
    analysis: Analysis = field(default_factory=Analysis)
    cues: Cues = field(default_factory=Cues)
    training: Training = field(default_factory=Training)
    inference: Inference = field(default_factory=Inference)

    def __post_init__(self) -> None:
        for name, settings in self.channels.items():
            if unknown := sorted(set(settings.pools) - set(self.pools)):
                raise ValueError(f"channel {name!r} uses the pool {unknown[0]!r}, which is not set")
            cues = set(self.pools[settings.pools[0]].cues)
            if settings.prunes_by_saliency and (not cues or cues & {"hand", "boxes"}):
                raise ValueError(
                    f"channel {name!r} prunes by its first pool, which needs cues, and neither "
                    'hand nor boxes; or set pruning = "random"'
                )
        kinds = {channel.kind for channel in self.channels.values()}
        if kinds & {*FRAME_CHANNELS} or any(cue.startswith("tensor") for cue in self.used_cues):
            force_setattr(self, "analysis", replace(self.analysis, every_frame=True))
        for name in self.training.familiarity:
            channel, _, pool = name.partition("/")
            if channel not in self.channels or pool not in self.channels[channel].pools:
                raise ValueError(f"training.familiarity names {name!r}, which no channel gives")
            if self.channels[channel].kind in ("layout", "neural", *FRAME_CHANNELS):
                raise ValueError(
                    f"training.familiarity needs a channel of patches with words, not {channel!r}"
                )

    @property
    def used_pools(self) -> dict[str, Pool]:
        """The pools that at least one channel uses, by name."""
        used = {name for channel in self.channels.values() for name in channel.pools}
        return {name: pool for name, pool in self.pools.items() if name in used}

    @property
    def used_cues(self) -> set[CueName]:
        """The cues that at least one used pool needs."""
        return {cue for pool in self.used_pools.values() for cue in pool.cues}
