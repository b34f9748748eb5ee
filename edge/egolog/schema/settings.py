"""What all sections of a recipe share: their base class, and the ranges of their values."""

from typing import Annotated

from msgspec import Meta, Struct

MAX_WORDS = 16_384

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Seconds = Annotated[float, Meta(ge=0, le=60)]
Count = Annotated[int, Meta(ge=1, le=MAX_WORDS)]
Amount = Annotated[float, Meta(ge=0, le=1e6)]
LogOdds = Annotated[float, Meta(ge=-10, le=10)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of all recipe sections, which makes a misspelt setting an error."""
