"""The recipe: every setting that decides how a model is trained and what it computes.

Times are seconds. Sizes are pixels of the analysis frame or shares of its longer side (a
"length"), so that nothing depends on the camera's resolution or frame rate.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr, replace

from egolog.schema.events import KINDS, Kind

MAX_WORDS = 16_384

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Seconds = Annotated[float, Meta(ge=0, le=60)]
Count = Annotated[int, Meta(ge=1, le=MAX_WORDS)]

CueName = Literal[
    "spatial", "temporal", "geometric", "hand", "boxes", "tensor-h", "tensor-s", "tensor-k"
]
ChannelKind = Literal[
    "surf", "colour", "hog", "hof", "mbh", "layout", "neural", "cuboids", "trajectories"
]
FRAME_CHANNELS = ("cuboids", "trajectories")  # they follow every frame, not only the steps


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of all recipe sections, which makes a misspelt setting an error."""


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


class LongActivities(Settings, frozen=True):
    """Settings for activities that last so long that they have steps and pauses of their own.

    Shares are of a label's usual duration, which is the median of its timed spans.
    """

    # Single actions, such as stirring, seldom take this long, and whole tasks seldom take less.
    from_s: Positive = 20.0
    # The decoder adds up the evidence, so a longer window would only make boundaries late.
    window_s: Annotated[float, Meta(ge=0, le=120)] = 4.0
    # The history of objects and verbs has this many lengths, in equal ratios up to the longest
    # label's duration. The shortest is brief, since a long one still shows the task before.
    history_lengths: Annotated[int, Meta(ge=1, le=16)] = 4
    shortest_history_s: Positive = 1.0
    # In log-odds. Neighbouring steps err together, so none deserves the trust that it claims.
    max_evidence: Annotated[float, Meta(gt=0, le=6)] = 2.0
    # An event must have the fullest evidence for this share, and a pause must to split one.
    shortest_share: Share = 0.2
    # A pause or an unfamiliar stretch of this length ends an event, however long those last.
    longest_pause_s: Annotated[float, Meta(gt=0, le=600)] = 30.0
    # A step is decided this share of the longest label later, when most of an event has been seen.
    lag_share: Annotated[float, Meta(gt=0, le=4)] = 1.0
    # This bounds the decoder's memory and work, and how much a power cut can lose.
    longest_lag_s: Annotated[float, Meta(ge=1, le=600)] = 120.0
    # Log-odds in favour of the labels, to try on held-out events. The best one depends on how much
    # of the footage is idle. Larger ones would outweigh the margin of an unfamiliar scene.
    offset_shifts: Annotated[
        tuple[Annotated[float, Meta(ge=-3, le=3)], ...], Meta(min_length=1)
    ] = (-1.0, 0.0, 1.0, 2.0)

    def __post_init__(self) -> None:
        if self.shortest_share > self.lag_share or self.longest_pause_s > self.longest_lag_s:
            raise ValueError("the lag must be at least as long as the pause that ends an event")


class Training(Settings, frozen=True):
    """Settings for fitting the vocabularies and the classifiers."""

    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    descriptors: Annotated[int, Meta(ge=1000, le=2_000_000)] = 60_000  # for each vocabulary
    descriptors_a_frame: Annotated[int, Meta(ge=1)] = 200
    starts: Annotated[int, Meta(ge=1, le=32)] = 1  # of k-means; the best is kept
    samples: Annotated[int, Meta(ge=100, le=20_000)] = 5000  # steps that an SVM is fitted to
    loss: Literal["squared", "hinge"] = "squared"
    regularisation: Annotated[float, Meta(ge=0.01, le=1000)] = 0.7  # for hinge loss, 1 / C
    context: bool = True  # False classifies each step alone
    learn_mix: bool = True  # False gives every histogram the same weight
    decoys: bool = True  # make negatives from the surroundings if the labels give none
    familiarity: tuple[str, ...] = ()  # histograms that detect a new scene, as "colour/focus"
    long_activities: LongActivities = field(default_factory=LongActivities)


class Recipe(Settings, frozen=True):
    """A whole recipe. Creating one checks that its sections agree with each other."""

    name: str
    pools: dict[str, Pool]
    channels: Annotated[dict[str, Channel], Meta(min_length=1)]
    analysis: Analysis = field(default_factory=Analysis)
    cues: Cues = field(default_factory=Cues)
    training: Training = field(default_factory=Training)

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
