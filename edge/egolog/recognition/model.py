"""A trained model: all that inference needs."""

from dataclasses import dataclass, field

from msgspec import Struct

from egolog.recognition.head import Head
from egolog.recognition.vocabulary import Vocabulary
from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe


class ClassFigures(Struct, frozen=True):
    """What training saw of a class, and how it did on groups that the SVM was not fitted to."""

    kind: Kind
    label: str
    examples: int  # labelled spans or files
    seconds: float
    groups: int
    average_precision: float | None  # None where nothing could be held out


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    vocabularies: dict[str, Vocabulary]  # by block
    heads: tuple[Head, ...]  # objects before activities
    figures: tuple[ClassFigures, ...] = ()
    trained_on: tuple[str, ...] = ()  # the files' content digests
    digest: str = field(default="", compare=False)  # of the model file, once there is one
