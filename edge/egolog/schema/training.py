"""The recipe's `training` section: the priors and thresholds by which a model is learnt."""

from typing import Annotated, Literal

from msgspec import Meta, field

from egolog.schema.settings import Amount, Count, LogOdds, Positive, Settings, Share


class Calibration(Settings, frozen=True):
    """The prior on the curve that turns SVM scores into log-odds.

    Its four parameters are the log slope, the slope's power of the weights' length, the intercept,
    and the intercept's share of the label's log frequency. The means are those of fits to plenty
    of footage, so that a model with little starts from there.
    """

    exclusive: tuple[float, float, float, float] = (2.7, -0.5, 0.0, 1.0)
    independent: tuple[float, float, float, float] = (3.3, -1.0, -3.5, 0.0)
    strength: tuple[Positive, Positive, Positive, Positive] = (1.0, 100.0, 0.3, 3.0)  # in examples
    label_strength: Positive = 30.0  # examples that hold a label's own intercept at the common one
    independence_s: Positive = 2.0  # steps closer than this say much the same


class Events(Settings, frozen=True):
    """The decoder's starting thresholds and costs, and the search around them.

    Offsets are log-odds in favour of a label, and costs are log-odds × seconds.
    """

    # An event must reach this probability at some step. Fainter ones are mostly false, and a
    # higher bar loses true ones in other light.
    min_peak: Share = 0.3
    offset: LogOdds = 0.7  # an event's edges are fainter than its middle
    cost: Amount = 1.8  # of switching a label on or off, for each second that its window reaches
    rarity_offset: Amount = 0.3  # exclusive labels get back this share of their rarity
    rarest_share: Annotated[float, Meta(gt=0, le=1)] = 0.02  # so that no label gets too much
    exclusive_cost: Amount = 0.1  # of any change between exclusive labels
    surprise_cost: Amount = 0.12  # for each nat by which a change is unexpected
    # The search tries these evenly spaced shifts of the offsets, from -1 to 2.5, and these factors
    # on the costs.
    shifts: Annotated[tuple[LogOdds, ...], Meta(min_length=1)] = tuple(
        half / 2 for half in range(-2, 6)
    )
    cost_scales: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (0.25, 0.5, 1.0, 2.0)
    # It departs from the start only for a gain that chance cannot explain: this is the F1 × √events
    # that one log-odds, or a fourfold cost, must gain.
    min_gain: Amount = 0.1
    # An activity needs motion if fewer of its steps than this are still. Reading has many more.
    still_share: Share = 0.05
    # Held-out figures are given from this many groups up. With two, each fold learns from one.
    groups_for_figures: Annotated[int, Meta(ge=2)] = 3


class Clips(Settings, frozen=True):
    """What differs where labels are clips, with nothing known before or after them."""

    object_regularisation: Positive = (
        10.0  # a factor; a clip's steps repeat, and would be overfitted
    )
    activity_regularisation: Positive = 0.04  # a factor; a sample is a whole clip, and far steadier
    sample_s: Positive = 10.0  # a longer clip of an activity gives several samples
    min_peak: Annotated[float, Meta(gt=0, lt=1)] = 0.4  # stricter, as clips calibrate less well
    # An object's event extends over the steps that score this many standard deviations above those
    # without it, and must reach the second number.
    extent_deviations: Amount = 1.0
    peak_deviations: Amount = 1.75
    # Both are at least this without any footage of empty hands, which then score like objects.
    decoy_deviations: Amount = 2.0
    # Clips show an object more clearly than daily use does. So if they score far above the rest,
    # the threshold lies this many log-odds below their lower quartile.
    margin: Amount = 1.0
    cost_scale: Positive = 0.125  # clips give flatter scores, which the usual cost would smother
    # "None" is raised until a wrong activity beats it on only this share of the held-out steps.
    # What the other labels' clips score is the best guess at what an untaught activity will.
    false_share: Share = 0.02
    # Clips are short enough to keep whole, so a step is compared with each of an object's views, by
    # the branches of its words. The penalty is the log-odds lost at a similarity of 0.
    view_similarity: Annotated[float, Meta(gt=0, le=1)] = 0.92
    view_penalty: Amount = 15.0
    # An object lying on the table also resembles its views, but less than those of empty hands. It
    # loses this many log-odds for each unit of that difference.
    empty_penalty: Amount = 20.0
    # With fewer objects than this, an SVM learns only that something is in the hand. The views must
    # then tell the object from all others, so falling short by a hundredth rules it out.
    objects_for_contrast: Annotated[int, Meta(ge=0)] = 3
    strict_similarity: Annotated[float, Meta(gt=0, le=1)] = 0.96
    strict_penalty: Amount = 500.0
    # An object that hardly differs from empty hands needs a closer match than a striking one. The
    # threshold moves by this share of how far their similarity lies from the usual one.
    empty_share: Share = 0.1
    usual_empty_similarity: Share = 0.87


class Prototypes(Settings, frozen=True):
    """Settings for the prototypes that stand for what the training footage looks like."""

    count: Annotated[int, Meta(ge=16, le=1024)] = 96
    samples: Count = 2000  # the steps that are clustered
    # A scene is familiar from a margin below the similarity that all but this share of the held-out
    # steps reach. Takes from one sitting are more alike than tomorrow will be, so it is capped.
    novel_share: Share = 0.02
    margin: Share = 0.95
    max_threshold: Annotated[float, Meta(ge=0.01, le=1)] = 0.6
    # A prototype shows an object if this share of its steps does; it may show several.
    object_share: Share = 0.2
    # An object loses log-odds once its own prototypes are less similar than this many thresholds,
    # and the penalty is what it would lose at a similarity of 0. Other rooms lie just below.
    object_similarity: Positive = 1.05
    object_penalty: Amount = 40.0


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
    prototypes: Prototypes = field(default_factory=Prototypes)
    calibration: Calibration = field(default_factory=Calibration)
    events: Events = field(default_factory=Events)
    clips: Clips = field(default_factory=Clips)
