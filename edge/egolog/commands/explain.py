"""The `egolog explain` command."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.arguments import ModelArgument, require_writable
from egolog.commands.printing import show_progress
from egolog.errors import EgologError
from egolog.sources.files import duration, is_still, read_frames
from egolog.sources.frame import Frame
from egolog.util.atomic_write import atomic_write
from egolog.util.tables import printable
from egolog.util.wording import counted


def explain(
    model_file: ModelArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A video or a still.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The MP4 to write; a PNG for a still.")
    ],
    pool: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The saliency map to show. Default: the recipe's first."),
    ] = None,
    font: Annotated[
        Path | None, typer.Option(help="A TrueType or OpenType font with your labels' script.")
    ] = None,
) -> None:
    """Draw saliency, kept patches, scores and events on a copy of the footage."""
    import cv2

    from egolog.explain.drawing import TextRenderer
    from egolog.explain.page import MAX_RATE, explained_frames
    from egolog.explain.result_index import ResultIndex
    from egolog.explain.saliency_overlay import SaliencyOverlay
    from egolog.numeric import use_one_thread
    from egolog.recognition.model_file import load_model
    from egolog.recognition.recogniser import recognise
    from egolog.sources.writer import VideoWriter

    use_one_thread()
    model = load_model(model_file)
    overlay, text_renderer = SaliencyOverlay(model, pool), TextRenderer(font)
    if file.is_dir():
        raise EgologError(f"{file}: a folder; name one video or still")
    seconds, suffix = duration(file), ".png" if is_still(file) else ".mp4"
    require_writable(output, [model_file, file])
    if output.suffix.lower() != suffix:
        raise EgologError(f"{output}: {file.name} is explained in a {suffix} file; name one")

    # Two passes, since scores come late and the timeline shows the future.
    results = ResultIndex(model, recognise(model, _frames(file, seconds, "Recognising seconds")))
    frames = _frames(file, seconds, "Drawing seconds")
    pages = explained_frames(frames, results, overlay, seconds, text_renderer)
    with _damage_already_reported(), atomic_write(output) as draft:
        first = next(pages)
        if is_still(file):
            draft.write_bytes(cv2.imencode(suffix, first.image)[1].tobytes())
        else:
            with VideoWriter(draft, first.size, MAX_RATE) as video:
                for page in chain([first], pages):
                    video.write(page.image, page.time)
    print(f"Wrote {printable(str(output))}, with {counted(len(results.events), 'event')}.")


def _frames(file: Path, seconds: float, stage: str) -> Iterator[Frame]:
    by_second = groupby(read_frames(file), lambda frame: int(frame.time))
    for _, frames in show_progress(by_second, stage, math.ceil(seconds)) if seconds else by_second:
        yield from frames


@contextmanager
def _damage_already_reported() -> Iterator[None]:
    """Silence warnings on the second pass over a file, as the first pass has shown them."""
    log = logging.getLogger("egolog")
    was, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was
