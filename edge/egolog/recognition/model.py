"""A trained model: all that inference needs."""

from dataclasses import dataclass, field

from egolog.channels.base import Assets
from egolog.recognition.familiarity import Familiarity
from egolog.recognition.head import Head
from egolog.recognition.vocabulary import BlockEncoder
from egolog.schema.description import ClassFigures
from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe
from egolog.schema.records import storable_text


@dataclass(frozen=True)
class Model:
    """A recipe, with everything that training learned for it."""

    recipe: Recipe
    vocabularies: dict[str, BlockEncoder]  # by block
    assets: Assets
    heads: tuple[Head, ...]  # objects, then short activities, then long ones
    # By histogram. One match suffices.
    familiarity: dict[str, Familiarity] = field(default_factory=dict)
    figures: tuple[ClassFigures, ...] = ()
    trained_on: tuple[str, ...] = ()  # the files' content digests
    digest: str = field(default="", compare=False)  # of the model file, once there is one

    @property
    def labels(self) -> dict[Kind, tuple[str, ...]]:
        """The labels of each kind, over all of its heads, in the order of their scores."""
        labels: dict[Kind, tuple[str, ...]] = {}
        for settings in (head.settings for head in self.heads):
            labels[settings.kind] = labels.get(settings.kind, ()) + settings.labels
        return labels

    @property
    def classes(self) -> list[tuple[str, str]]:
        """The kind and the label of everything that the model looks for."""
        return [(kind, storable_text(name)) for kind, own in self.labels.items() for name in own]
