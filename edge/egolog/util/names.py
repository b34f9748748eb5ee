"""Names of our own videos, and names that people choose and that become folders anywhere."""

import re
import unicodedata

from egolog.errors import EgologError

# Of recorded video: its number, its local time, its boot, and its start in milliseconds of that.
SEGMENT_NAME = re.compile(r"(\d{1,12})_[\w-]{1,20}_([0-9a-f]{8})_(\d{1,15})\.mkv", re.ASCII)

_UNFIT = re.compile(r'[<>:"/\\|?*]|^\.|\.$|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)', re.IGNORECASE)
_MOST_BYTES = 100


def folder_name(text: str) -> str:
    """`text` with its spaces and accents in one form."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (name and name.isprintable()) or _UNFIT.search(name) or len(name.encode()) > _MOST_BYTES:
        raise EgologError(f"{text[:120]!r} cannot be a folder's name; use a few plain words")
    return name
