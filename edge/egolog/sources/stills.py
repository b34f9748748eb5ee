"""Still pictures. Pillow reads their headers, which OpenCV cannot do without decoding them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image
from PIL.ExifTags import IFD, Base

from egolog.errors import EgologError
from egolog.sources.frame import MAX_STILL_PIXELS, Image

_ENOUGH = 600_000  # pixels: eight analysis frames of the usual size
_MODES = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


class ExifInfo(NamedTuple):
    """When a photo was taken and by which camera, according to its EXIF data."""

    time: datetime  # by the camera's clock; with an offset only if the camera states one
    camera: tuple[object, ...]  # equal for the photos of one camera that is left to itself


def read_still(path: Path) -> Image:
    """Return a still as (height, width, 3) BGR, rotated upright by its EXIF orientation.

    A large JPEG is decoded at down to an eighth of its size, which is several times quicker.
    """
    with _header(path) as header:
        (width, height), is_jpeg = header.size, header.format in ("JPEG", "MPO")
    if width * height > MAX_STILL_PIXELS:
        raise _too_large(path)
    shrink = max(k for k in _MODES if k == 1 or (is_jpeg and width * height >= _ENOUGH * k * k))
    # cv2.imread cannot open non-ASCII paths on Windows.
    with suppress(cv2.error):
        if (image := cv2.imdecode(np.fromfile(path, np.uint8), _MODES[shrink])) is not None:
            return np.asarray(image, np.uint8)
    raise _damaged(path)


def read_exif(path: Path) -> ExifInfo | None:
    """Return a photo's capture time and camera, or None if it states no capture time.

    EXIF's other dates are not used instead, since an editor may have written them.
    """
    with suppress(EgologError), _header(path) as header:
        exif = PIL.Image.Image.getexif(header)  # a PNG's own method would decode it
        details = exif.get_ifd(IFD.Exif)
        taken, fraction, offset = (
            _text(details.get(tag))
            for tag in (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal)
        )
        if not offset and _text(exif.get(Base.DateTime)) in ("", taken):  # it was never edited
            offset = _text(details.get(Base.OffsetTime))
        time = datetime.strptime(taken, "%Y:%m:%d %H:%M:%S")
        if fraction.isdecimal():
            time += timedelta(seconds=float(f"0.{fraction}"))
        with suppress(ValueError):
            time = time.replace(tzinfo=datetime.strptime(offset, "%z").tzinfo)
        names = exif.get(Base.Make), exif.get(Base.Model), details.get(Base.BodySerialNumber)
        return ExifInfo(time, (*map(_text, names), time.utcoffset()))
    return None


def _text(value: object) -> str:
    return str(value or "").strip("\0 ")


@contextmanager
def _header(path: Path) -> Iterator[PIL.Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path) as header:
            yield header
    except PIL.Image.DecompressionBombError:
        raise _too_large(path) from None
    except Exception:  # what Pillow raises for a malformed file has no narrower base
        raise _damaged(path) from None


def _too_large(path: Path) -> EgologError:
    return EgologError(
        f"{path}: the picture is over the limit of {MAX_STILL_PIXELS // 10**6} megapixels; "
        "scale it down"
    )


def _damaged(path: Path) -> EgologError:
    return EgologError(f"{path}: the picture is damaged, or not JPEG, PNG, WebP, TIFF or BMP")
