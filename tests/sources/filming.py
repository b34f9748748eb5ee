"""Helpers that write synthetic files, tagged as cameras tag theirs."""

import av
import numpy as np
from PIL import Image


def clip(path, pictures=5, tags=(), track=(), muxer=(), own=True):
    """Write BGR pictures, or that many grey ones, at 10 fps. An `own` file names no encoder."""
    if isinstance(pictures, int):
        pictures = [np.full((32, 48, 3), 40 + 3 * n, np.uint8) for n in range(pictures)]
    options = {"fflags": "+bitexact"} if own else {}
    if any(key.startswith("com.") for key in tags):
        options["movflags"] = "use_metadata_tags"
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=options | dict(muxer)) as container:
        container.metadata.update(tags)
        stream = container.add_stream("libx264", 10, {"preset": "ultrafast", "qp": "0"})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.metadata.update(track)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def photo(path, taken, picture=None, offset=None, fraction=None, camera="Clip"):
    """Write a photo with EXIF data. `taken` is a datetime, or the text of the tag."""
    exif = Image.Exif()
    exif[0x110] = camera
    text = taken if isinstance(taken, str) else f"{taken:%Y:%m:%d %H:%M:%S}"
    tags = {0x9003: text, 0x9011: offset, 0x9291: fraction}
    exif[0x8769] = {tag: value for tag, value in tags.items() if value is not None}
    picture = np.zeros((8, 8, 3), np.uint8) if picture is None else picture
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture[..., ::-1]).save(path, exif=exif, quality=95)
    return path
