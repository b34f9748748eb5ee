"""The file names of recorded video, and a check of user-chosen names that become folders."""

import re
import unicodedata

from egolog.errors import EgologError

# A segment's name holds its number, local time, boot id, and start in milliseconds since booting.
SEGMENT_NAME = re.compile(r"(\d{1,12})_[\w-]{1,20}_([0-9a-f]{8})_(\d{1,15})\.mkv", re.ASCII)

LONGEST_LABEL = 100

_UNFIT = re.compile(r'[<>:"/\\|?*]|^\.|\.$|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)', re.IGNORECASE)
_MOST_BYTES = 100


def folder_name(text: str) -> str:
    """Return `text` with its spaces and accents normalised.

    Raises EgologError unless it is a valid folder name on Linux, macOS and Windows.
    """
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (name and name.isprintable()) or _UNFIT.search(name) or len(name.encode()) > _MOST_BYTES:
        raise EgologError(f"{text[:120]!r} cannot be a folder's name; use a few plain words")
    return name


def checked_label(text: str) -> str:
    """Return a label with its spaces and accents normalised, or raise EgologError."""
    label = " ".join(unicodedata.normalize("NFC", text).split())
    if not label:
        raise EgologError("the label is empty")
    if len(label) > LONGEST_LABEL or not label.isprintable():
        raise EgologError(f"a label needs 1 to {LONGEST_LABEL} letters")
    if label.casefold() == "none":
        raise EgologError("`none` is no label; if nothing happened, delete the event")
    return label
