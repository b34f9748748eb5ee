"""Read a recipe's settings from a built-in preset or a TOML file."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from egolog.errors import EgologError


def read_preset(preset: str) -> dict[str, Any]:
    """Return the settings of a preset name or TOML path, merged over any preset it extends."""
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
    return _merged(read_preset(base), settings)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }
