"""The metadata that a model file stores as JSON beside its tensors."""

from typing import Literal

from msgspec import Struct

from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe

Window = tuple[float, float]  # seconds from a step: negative is the past
HeadName = Literal["object", "activity", "long_activity"]


class HeadSettings(Struct, frozen=True):
    """The labels and the temporal context of the classifiers of one head."""

    kind: Kind
    labels: tuple[str, ...]
    exclusive: bool  # one label at a time; "none" is then an output too, after the labels
    windows: tuple[Window, ...]
    history_s: tuple[float, ...] = ()  # the lengths of time over which it sees what was found
    history_of: tuple[HeadName, ...] = ("object",)  # the earlier heads whose findings those are
    durations_s: tuple[float, ...] = ()  # how long each label usually lasts, if they are long

    @property
    def is_long(self) -> bool:
        """Whether the labels are long activities, which are decoded with a lag of their own."""
        return bool(self.durations_s)

    @property
    def name(self) -> HeadName:
        """The name that tells this head from the model's others, and prefixes its tensors."""
        return "long_activity" if self.is_long else self.kind

    @property
    def sources(self) -> tuple[HeadName, ...]:
        """The heads whose probabilities this one takes as input."""
        return self.history_of if self.history_s else ()

    @property
    def outputs(self) -> int:
        return len(self.labels) + self.exclusive


class ClassFigures(Struct, frozen=True):
    """How much training data a class had, and how well it was found in held-out groups."""

    kind: Kind
    label: str
    examples: int  # labelled spans or files
    seconds: float
    groups: int
    # None where no other group has the class. Events count at an overlap of a quarter.
    average_precision: float | None
    recall: float | None  # the share of its events that were found
    precision: float | None  # the share of the found ones that were true


class Description(Struct):
    """Everything in a model file that is not a tensor."""

    recipe: Recipe
    pooled: dict[str, int]  # the size of each block that has no vocabulary
    heads: tuple[HeadSettings, ...]
    familiarity: dict[str, float]  # the similarity threshold of each histogram, by name
    figures: tuple[ClassFigures, ...]
    trained_on: tuple[str, ...]
