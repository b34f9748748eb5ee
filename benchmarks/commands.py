"""Each command through the command line, on small and large inputs, start-up included.

uv run python benchmarks/commands.py DATA/homehands MODEL [--only WORDS] [--keep FOLDER]

The inputs are made from footage that no setting was chosen on. The labels of the 200 classes and
the log's events are made up, and serve only for timing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

import av
import cv2

from egolog.log.store import EventLog
from egolog.schema.events import Coverage, Event
from egolog.sources.files import read_frames
from egolog.sources.writer import VideoWriter

API = "import egolog, sys; list(egolog.recognise_file(egolog.load_model(sys.argv[1]), sys.argv[2]))"
# What it is given, the home folder that it runs in, and the command.
CASES = [
    ("", "empty", "--help"),
    ("", "empty", "run --help"),
    ("", "empty", "train --help"),
    ("", "empty", "events"),
    ("", "empty", "status"),
    ("", "empty", "pause"),
    ("", "empty", "resume"),
    ("", "empty", "date"),
    ("", "empty", "erase --last 10m"),
    ("", "empty", "cache"),
    ("", "empty", "hub --help"),
    ("", "empty", "export summary"),
    ("", "empty", "info MODEL"),
    ("a million events", "full", "status"),
    ("a million events", "full", "events --since 2026-06-01 --until 2026-06-01"),
    ("a million events", "full", "coverage --since 2026-06-01 --until 2026-06-01"),
    ("a million events", "full", "events --format csv"),
    ("a million events", "full", "export summary"),
    ("a million events", "full", "pause"),
    ("a million events", "full", "run MODEL short.mp4"),
    ("2 s of video", "empty", "run MODEL short.mp4"),
    ("2 s of video", "empty", "API MODEL short.mp4"),
    ("2 s of video, nothing compiled yet", "cold", "run MODEL short.mp4"),
    ("2 s of video", "empty", "explain MODEL short.mp4 -o explained.mp4"),
    ("10 s of 4K", "empty", "run MODEL 4k.mp4"),
    ("an hour at 360×270", "empty", "run MODEL hour.mp4"),
    ("5000 stills of 640×480", "empty", "run MODEL stills"),
    ("100 stills of 12 megapixels", "empty", "predict MODEL photos"),
    ("200 classes, 160 s", "empty", "labels classes.csv"),
    ("200 classes, 160 s", "empty", "train classes.csv -o classes.safetensors"),
    ("200 classes", "empty", "run classes.safetensors short.mp4"),
]


def make_inputs(clips: list[Path], folder: Path) -> None:
    for name, size, count in (("short", (360, 270), 60), ("4k", (3840, 2160), 30)):
        with VideoWriter(folder / f"{name}.mp4", size, 30) as video:
            for frame in islice(read_frames(clips[0]), count):
                video.write(frame.bgr(size), frame.time)
    repeat((folder / "4k.mp4").rename(folder / "second.mp4"), 10, folder / "4k.mp4")
    repeat(clips[0], 360, folder / "hour.mp4")
    frames = [frame for clip in clips for frame in islice(read_frames(clip), 0, None, 30)]
    for name, size, count in (("stills", (640, 480), 5000), ("photos", (4000, 3000), 100)):
        (folder / name).mkdir()
        pictures = [cv2.imencode(".jpg", f.bgr(size))[1].tobytes() for f in frames[: count // 10]]
        for number, picture in zip(range(count), cycle(pictures)):
            (folder / name / f"{number}.jpg").write_bytes(picture + number.to_bytes(4))
    rows = [
        f"{clips[clip].resolve()},{1.4 * place},{1.4 * (place + 1)},{kind},{kind} {place} {clip}"
        for kind in ("object", "activity")
        for place, clip in (divmod(n, len(clips)) for n in range(100))
    ]
    (folder / "classes.csv").write_text("\n".join(["file,start,end,kind,label", *rows]))
    os.environ["EGOLOG_HOME"] = str(folder / "full")
    events = [Event("object", f"thing {n % 20}", 15.0 * n, 15.0 * n + 9, 0.8) for n in range(2000)]
    with EventLog.open_for_writing() as log:
        for day in range(500):
            log.replace_recording(
                source=folder / f"{day}.mp4",
                content=f"{day:064x}",
                model="0" * 64,
                events=events,
                coverage=[Coverage("watching", 0, 30_000)],
                start=datetime(2025, 3, 1, 8, tzinfo=UTC) + timedelta(day),
                clock="manual",
            )


def repeat(source: Path, times: int, target: Path) -> None:
    with av.open(source) as given, av.open(target, "w") as made:
        track = given.streams.video[0]
        stream, packets = made.add_stream_from_template(track), list(given.demux(track))[:-1]
        for turn in range(times):
            for packet in packets:
                copy, later = av.Packet(bytes(packet)), turn * track.duration
                copy.stream, copy.time_base = stream, packet.time_base
                copy.pts, copy.dts = packet.pts + later, packet.dts + later
                copy.is_keyframe = packet.is_keyframe
                made.mux(copy)


def timed(command: str, model: Path, folder: Path, home: str) -> tuple[float, float]:
    """Seconds of wall clock, and of CPU on all cores."""
    words = [str(model) if word == "MODEL" else word for word in command.split()]
    words = ["-c", API, *words[1:]] if words[0] == "API" else ["-m", "egolog", *words]
    with tempfile.TemporaryDirectory() as nothing:
        env = os.environ | {"EGOLOG_HOME": str(folder / home)}
        env |= {"NUMBA_CACHE_DIR": nothing} if home == "cold" else {}
        started, before = time.perf_counter(), os.times()
        done = subprocess.run(
            [sys.executable, *words],
            cwd=folder,
            env=env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
    if done.returncode:
        print(done.stderr.decode(), end="", file=sys.stderr)
    return time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--only", default="", help="the cases that hold these words")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs, to use them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        if not (folder / "full").exists():
            make_inputs(sorted(arguments.clips.glob("*.mp4")), folder)
        print("| Command | Given | Seconds | CPU seconds |\n|---|---|---|---|")
        for given, home, command in CASES:
            if arguments.only in f"{given} {home} {command}":
                wall, cpu = timed(command, arguments.model.resolve(), folder, home)
                print(f"| `{command}` | {given} | {wall:.2f} | {cpu:.2f} |", flush=True)


if __name__ == "__main__":
    main()
