"""Names that people choose, and that become folders on any system."""

import re
import unicodedata

from egolog.schema.errors import EgologError

_UNFIT = re.compile(r'[<>:"/\\|?*]|^\.|\.$|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)', re.IGNORECASE)
_MOST_BYTES = 100


def folder_name(text: str) -> str:
    """`text` with its spaces and accents in one form."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (name and name.isprintable()) or _UNFIT.search(name) or len(name.encode()) > _MOST_BYTES:
        raise EgologError(f"{text[:120]!r} cannot be a folder's name; use a few plain words")
    return name
