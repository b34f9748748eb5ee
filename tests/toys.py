"""Tiny synthetic footage that trains in a moment, and the command line without a new process."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from unittest.mock import patch

import cv2
import numpy as np
import pytest

from egolog import Findings
from egolog.commands.main import main
from egolog.sources.writer import VideoWriter

SIZE, RATE, SECONDS = (128, 96), 10, 12
COLOURS = {"red": (30, 30, 230), "green": (30, 230, 30), "blue": (230, 60, 30)}
DIRECTIONS = {"sliding": (1, 0), "lifting": (0, 1)}
SCRIPT = [(1, 5, "red", "sliding"), (7, 11, "green", "lifting")]
OTHER_SCRIPT = [(1, 5, "green", "sliding"), (7, 11, "red", "lifting")]
RECIPE = """
analysis = {pixels = 12288}
training = {descriptors = 2000, seed = 0}
pools.focus = {cues = ["temporal", "geometric"], floor = 0.1}
channels.surf = {kind = "surf", pools = ["focus"], patches = 60, words = [4, 4]}
channels.colour = {kind = "colour", pools = ["focus"], scales = [1], patches = 150, words = [4, 4]}
channels.hof = {kind = "hof", pools = ["focus"], words = [4, 4], used_for = ["activity"]}
channels.mbh = {kind = "mbh", pools = ["focus"], words = [4, 4], used_for = ["activity"]}
"""


def fault(reason, raises=AssertionError):
    """Marks a test of a known fault. The test fails once the fault is mended."""
    return pytest.mark.xfail(strict=True, reason=reason, raises=raises)


def picture(colour=None, seed=0, shift=(0, 0)):
    """A mottled wall, with a mottled square of `colour` at `shift` pixels from its middle."""
    grain = np.random.default_rng(seed).uniform(0.4, 1, (24, 32, 1))
    mottle = cv2.resize(grain, SIZE)[..., None]
    image = mottle * np.full(3, 170)
    if colour:
        x, y = 44 + shift[0], 28 + shift[1]
        image[y : y + 40, x : x + 40] = mottle[:40, :40] * COLOURS[colour]
    return image.astype(np.uint8)


def frames(script=SCRIPT, seed=0, seconds=SECONDS, rate=RATE):
    """(image, time) pairs. Each row of `script` is a start, an end, a colour and a movement."""
    for time in (number / rate for number in range(round(seconds * rate))):
        colour, shift = None, (0, 0)
        for start, end, shown, movement in script:
            if start <= time < end:
                reach = round(10 * np.sin(3 * time + seed))
                colour, shift = shown, np.multiply(DIRECTIONS[movement], reach)
        yield picture(colour, seed, shift), time


def write_video(path, pairs, size=SIZE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, size=size, rate=RATE) as video:
        for image, time in pairs:
            video.write(image, time)
    return path


def write_still(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1])
    return path


def write_classes(folder, **counts):
    """Class folders of stills: `red=4` gives four pictures of a red square."""
    for place, (label, count) in enumerate(counts.items()):
        for number in range(count):
            image = picture(label if label in COLOURS else None, 100 * place + number)
            write_still(folder / label / f"{number}.png", image)
    return folder


def spans(script):
    """(start, end, kind, label) rows."""
    return [
        (start, end, kind, label)
        for start, end, colour, movement in script
        for kind, label in (("object", colour), ("activity", movement))
    ]


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("file", "start", "end", "kind", "label"), *rows])
    return path


def cli(*words):
    """Run `egolog` in this process, which saves seconds of imports. A traceback is raised."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2))
    argv = ["egolog", *map(os.fspath, words)]
    with patch.multiple(sys, argv=argv, stdout=out, stderr=err), pytest.raises(SystemExit) as end:
        main()
    out.seek(0)
    err.seek(0)
    return subprocess.CompletedProcess(argv, end.value.code, out.read(), err.read())


def succeed(*words):
    done = cli(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows_of(*words):
    return [json.loads(line) for line in succeed(*words, "--format", "jsonl").splitlines()]


def complaints(done):
    """The lines of a failed command's standard error, progress aside."""
    assert done.returncode == 1
    return [line for line in done.stderr.splitlines() if not re.fullmatch(r"[\w ]+ \(\d+\)", line)]


def refusal(*words):
    """The one line with which a command refuses its input."""
    done = cli(*words)
    (line,) = complaints(done)
    assert line.startswith("egolog: ")
    assert done.stdout == ""
    return line


def push_all(recogniser, pairs):
    """All findings of a stream, flushed."""
    found = Findings()
    for image, time in pairs:
        found.extend(recogniser.push(image, time))
    found.extend(recogniser.flush())
    return found


def assert_events(events, expected, slack=0.8):
    """Exactly the `expected` (start, end, kind, label) rows, each edge within `slack` seconds."""
    found = sorted((event.kind, event.label, event.start, event.end) for event in events)
    wanted = sorted((kind, label, start, end) for start, end, kind, label in expected)
    assert [row[:2] for row in found] == [row[:2] for row in wanted]
    np.testing.assert_allclose([row[2:] for row in found], [row[2:] for row in wanted], atol=slack)
