"""Finding a recipe: a preset's name, or a TOML file."""

import tomllib
from importlib.resources import files
from pathlib import Path

import msgspec

from egolog.schema.errors import EgologError
from egolog.schema.recipe import Recipe

DEFAULT_PRESET = "standard"


def load_recipe(preset: str = DEFAULT_PRESET) -> Recipe:
    presets = {
        entry.name.removesuffix(".toml"): entry
        for entry in files("egolog_presets").iterdir()
        if entry.name.endswith(".toml")
    }
    source = presets.get(preset) or Path(preset)
    if not source.is_file():
        raise EgologError(f"{preset}: not a recipe file or a preset ({', '.join(sorted(presets))})")
    try:
        settings = tomllib.loads(source.read_text(encoding="utf-8-sig"))
        return msgspec.convert({"name": Path(source.name).stem} | settings, Recipe)
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise EgologError(f"{preset}: {error}") from None
