"""The file names of recorded video, and the rules for labels and for folders' names."""

import re
import unicodedata
from functools import lru_cache

from egolog.errors import EgologError

# A segment's name holds its number, local time, boot id, and start in milliseconds since booting.
SEGMENT_NAME = re.compile(r"(\d{1,12})_[\w-]{1,20}_([0-9a-f]{8})_(\d{1,15})\.mkv", re.ASCII)

LONGEST_LABEL = 100

_UNFIT = re.compile(r'[<>:"/\\|?*]|^\.|\.$|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)', re.IGNORECASE)
_MOST_BYTES = 100
_SHOWN_LETTERS = 30
# Unlike direction marks, these would reorder the text that follows a label.
_DIRECTION_CONTROLS = re.compile(r"[\u202a-\u202e\u2066-\u2069]")


def folder_name(text: str) -> str:
    """Return `text` with its spaces and accents normalised.

    Raises EgologError unless it is a valid folder name on Linux, macOS and Windows.
    """
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (name and name.isprintable()) or _UNFIT.search(name) or len(name.encode()) > _MOST_BYTES:
        raise EgologError(f"{text[:120]!r} cannot be a folder's name; use a few plain words")
    return name


def checked_label(text: str, *, allow_none: bool = False) -> str:
    """Return a label with its spaces and accents normalised, or raise EgologError.

    Any script is accepted, with the joiners and direction marks that scripts and emoji need.
    `none` names no class, so it is refused unless `allow_none` is true.
    """
    label = tidy_label(text)
    if not (key := name_key(label)):
        raise EgologError("the label is empty")
    shown = repr(label[:_SHOWN_LETTERS] + "…" * (len(label) > _SHOWN_LETTERS))
    if len(label) > LONGEST_LABEL:
        raise EgologError(
            f"the label {shown} has {len(label):,} characters, and at most {LONGEST_LABEL} fit"
        )
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in label):
        raise EgologError(f"the label {shown} holds a control character or an invalid byte")
    if key == "none" and not allow_none:
        raise EgologError("`none` is no label; if nothing happened, delete the event")
    return label


def tidy_label(text: str) -> str:
    """Return text with plain single spaces, composed accents, and no direction overrides."""
    return " ".join(unicodedata.normalize("NFC", _DIRECTION_CONTROLS.sub("", text)).split())


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spaces or encoding."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in letters if not c.isspace() and unicodedata.category(c) != "Cf")
