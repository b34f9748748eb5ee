"""A trained model: all that inference needs."""

from dataclasses import dataclass, field

from egolog.channels.base import Assets
from egolog.recognition.familiarity import Familiarity
from egolog.recognition.head import Head
from egolog.recognition.vocabulary import Words
from egolog.schema.description import ClassFigures
from egolog.schema.recipe import Recipe


@dataclass(frozen=True)
class Model:
    """A recipe, with everything that training learned for it."""

    recipe: Recipe
    vocabularies: dict[str, Words]  # by block
    assets: Assets
    heads: tuple[Head, ...]  # objects before activities
    familiarity: dict[str, Familiarity] = field(
        default_factory=dict
    )  # by histogram; one match suffices
    figures: tuple[ClassFigures, ...] = ()
    trained_on: tuple[str, ...] = ()  # the files' content digests
    digest: str = field(default="", compare=False)  # of the model file, once there is one
