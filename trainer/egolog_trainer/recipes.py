"""Finding a recipe, from a preset's name or a TOML file, and varying its settings."""

import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

import msgspec

from egolog.schema.errors import EgologError
from egolog.schema.recipe import Recipe

DEFAULT_PRESET = "standard"

_QUOTED_OR_BARE_WORD = re.compile(
    r""""[^"]*"|'[^']*'|(?<![\w.])(?!(?:true|false)(?![\w-]))([a-zA-Z][\w-]*)"""
)


def load_recipe(preset: str = DEFAULT_PRESET, changes: Sequence[str] = ()) -> Recipe:
    """`changes` are like "cues.blur=0.05"."""
    return sweep_recipes(preset, changes, ())[0][1]


def sweep_recipes(
    preset: str, changes: Sequence[str], sweeps: Sequence[str]
) -> list[tuple[dict[str, Any], Recipe]]:
    """Each combination of `sweeps`, such as "cues.blur=0,0.05": its values and its recipe."""
    fixed = dict(map(_parse, changes))
    if several := [key for key, values in fixed.items() if len(values) > 1]:
        raise EgologError(f"{several[0]}: one value only; write a list in brackets, as [1,2]")
    varied: dict[str, list[Any]] = {}
    for key, options in map(_parse, sweeps):
        varied.setdefault(key, []).extend(options)
    recipes = []
    for values in product(*varied.values()):
        settings, chosen = _read(preset), dict(zip(varied, values, strict=True))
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
            raise EgologError(f"{preset}: {error}") from None
    return recipes


def _parse(assignment: str) -> tuple[str, list[Any]]:
    """Values are TOML, but words need no quotation marks, which a shell would eat."""
    key, _, text = assignment.partition("=")
    text = _QUOTED_OR_BARE_WORD.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], text)
    try:
        if values := tomllib.loads(f"values = [{text}]")["values"]:
            return key.strip(), values
    except tomllib.TOMLDecodeError:
        pass
    raise EgologError(f"{assignment}: write a setting as in cues.blur=0.05")


def _read(preset: str) -> dict[str, Any]:
    presets = {
        entry.name.removesuffix(".toml"): entry
        for entry in files("egolog_presets").iterdir()
        if entry.name.endswith(".toml")
    }
    source = presets.get(preset) or Path(preset)
    if not source.is_file():
        raise EgologError(f"{preset}: not a recipe file or a preset ({', '.join(sorted(presets))})")
    try:
        settings = {"name": Path(source.name).stem} | tomllib.loads(source.read_text("utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise EgologError(f"{preset}: {error}") from None
    if (base := settings.pop("extends", None)) is None:
        return settings
    if not isinstance(base, str) or base not in presets:
        raise EgologError(f"{preset}: it can extend only a preset ({', '.join(sorted(presets))})")
    return _merged(_read(base), settings)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }
