"""A trained model: all that inference needs."""

from dataclasses import dataclass, field

from msgspec import Struct

from egolog.channels.base import Assets
from egolog.recognition.familiarity import Familiarity
from egolog.recognition.head import Head
from egolog.recognition.vocabulary import Words
from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe


class ClassFigures(Struct, frozen=True):
    """What training saw of a class, and how it did on groups that the SVM was not fitted to."""

    kind: Kind
    label: str
    examples: int  # labelled spans or files
    seconds: float
    groups: int
    # None where no other group has the class. Events count at an overlap of a quarter.
    average_precision: float | None
    recall: float | None  # the share of its events that were found
    precision: float | None  # the share of the found ones that were true


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    vocabularies: dict[str, Words]  # by block
    assets: Assets
    heads: tuple[Head, ...]  # objects before activities
    familiarity: dict[str, Familiarity] = field(default_factory=dict)  # by part; any one will do
    figures: tuple[ClassFigures, ...] = ()
    trained_on: tuple[str, ...] = ()  # the files' content digests
    digest: str = field(default="", compare=False)  # of the model file, once there is one
