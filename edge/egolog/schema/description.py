"""The metadata that a model file stores as JSON beside its tensors."""

from msgspec import Struct

from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe

Window = tuple[float, float]  # seconds from a step: negative is the past


class HeadSettings(Struct, frozen=True):
    """The labels and the temporal context of the classifier for one kind of label."""

    kind: Kind
    labels: tuple[str, ...]
    exclusive: bool  # one label at a time; "none" is then an output too, after the labels
    windows: tuple[Window, ...]
    history_s: tuple[float, ...] = ()  # the lengths of time over which it sees the objects handled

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
