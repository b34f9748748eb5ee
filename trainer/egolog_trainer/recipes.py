"""Finding a recipe, from a preset's name or a TOML file, and varying its settings."""

import re
import tomllib
from collections.abc import Sequence
from itertools import product
from typing import Any

import msgspec

from egolog.config.presets import read_preset
from egolog.errors import EgologError
from egolog.schema.recipe import Recipe

DEFAULT_PRESET = "standard"

_QUOTED_OR_BARE_WORD = re.compile(
    r""""[^"]*"|'[^']*'|(?<![\w.])(?!(?:true|false)(?![\w-]))([a-zA-Z][\w-]*)"""
)


def load_recipe(preset: str | Recipe = DEFAULT_PRESET, changes: Sequence[str] = ()) -> Recipe:
    """Return the recipe of a preset or TOML file, with `changes` like "cues.blur=0.05" applied."""
    return sweep_recipes(preset, changes, ())[0][1]


def sweep_recipes(
    preset: str | Recipe, changes: Sequence[str], sweeps: Sequence[str]
) -> list[tuple[dict[str, Any], Recipe]]:
    """Return a recipe for each combination of `sweeps`, which are like "cues.blur=0,0.05".

    Each recipe is paired with its swept values. `changes` apply to all of them.
    """
    fixed = dict(map(_parse, changes))
    if several := [key for key, values in fixed.items() if len(values) > 1]:
        raise EgologError(f"{several[0]}: one value only; write a list in brackets, as [1,2]")
    varied: dict[str, list[Any]] = {}
    for key, options in map(_parse, sweeps):
        varied.setdefault(key, []).extend(options)
    recipes = []
    for values in product(*varied.values()):
        settings = read_preset(preset) if isinstance(preset, str) else msgspec.to_builtins(preset)
        chosen = dict(zip(varied, values, strict=True))
        for key, value in ({key: value for key, [value] in fixed.items()} | chosen).items():
            *sections, name = key.split(".")
            table = settings
            for section in sections:
                if not isinstance(table := table.setdefault(section, {}), dict):
                    raise EgologError(f"{key}: {section} is a value, with no settings of its own")
            table[name] = value
        try:
            recipes.append((chosen, msgspec.convert(settings, Recipe)))
        except msgspec.ValidationError as error:
            raise EgologError(f"{getattr(preset, 'name', preset)}: {error}") from None
    return recipes


def _parse(assignment: str) -> tuple[str, list[Any]]:
    """Split "key=a,b" into the key and its values.

    Values are TOML, except that words need no quotation marks, which a shell would remove.
    """
    key, _, text = assignment.partition("=")
    text = _QUOTED_OR_BARE_WORD.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], text)
    try:
        if values := tomllib.loads(f"values = [{text}]")["values"]:
            return key.strip(), values
    except tomllib.TOMLDecodeError:
        pass
    raise EgologError(f"{assignment}: write a setting as in cues.blur=0.05")
