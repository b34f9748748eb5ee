"""egolog beside each of its peers, one thread each, on real frames.

uv run python benchmarks/speed.py DATA [--models FOLDER] [--write]

DATA holds gtea and homehands. Models that the folder lacks are trained on GTEA. `--write` puts the
tables into docs/speed.md, and draws docs/cost.png with the accuracy figures of docs/results.md.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import cycle, islice, takewhile
from pathlib import Path
from time import thread_time

import av
import cv2
import numpy as np
from matplotlib.figure import Figure

import speed_peers as peers
from egolog import Recogniser, load_model
from egolog.motion.frame_skipper import FrameSkipper
from egolog.numeric import use_one_thread
from egolog.recognition.cost import warm_up
from egolog.sources.arrays import ArrayFrame
from egolog.sources.files import read_frames
from egolog.sources.live.camera import StreamFormat
from egolog.sources.live.yuv import YuvFrame
from egolog.sources.pixel_format import BT601
from speed_stages import STAGES, stages_timed

DOCS = Path(__file__).parents[1] / "docs"
EVERYDAY = ("light", "standard", "accurate")
PRESETS = (*EVERYDAY, "fast-objects", "fast-actions")
CLIP_S, LIVE_S, LIVE_RATE, FILE_S = 10, 60, 15, 20
DECODE = """import av, sys
with av.open(sys.argv[1]) as file:
    file.streams.video[0].thread_count = 1
    for _ in file.decode(video=0): pass"""


def clip(path, size=None):
    """Return a video's frames as the decoder gives them, or as arrays of the given `size`."""
    frames = takewhile(lambda frame: frame.time < CLIP_S, read_frames(path))
    return [ArrayFrame(f.bgr(size), f.time) for f in frames] if size else list(frames)


def ours(model, frames, skipper=None):
    """Return egolog's CPU seconds for a second of video. Making the frames is not timed."""
    recogniser, spent, times = Recogniser(model, skipper), 0.0, []
    for frame in frames:
        started = thread_time()
        recogniser.push_frame(frame)
        spent += thread_time() - started
        times.append(frame.time)
    started = thread_time()
    recogniser.flush()
    spent += thread_time() - started
    return spent / (2 * times[-1] - times[-2])


def beside_network(models, network, path):
    pictures = [frame.image for frame in clip(path, peers.NETWORK_SIZE)[::4]]
    theirs = network.seconds(pictures)
    return {preset: (ours(models[preset], clip(path)), theirs) for preset in EVERYDAY}


def beside_library(model, library, path):
    frames, before = clip(path, (640, 480)), sum(library.stages.values())
    for first, second in (frames[60:62], frames[90:92]):
        library.scores(first.image, second.image)
    theirs = (sum(library.stages.values()) - before) / 2
    return ours(model, frames) * model.recipe.analysis.step_s, theirs


def beside_trajectories(model, path):
    frames = clip(path, (320, 180))
    greys, started = [frame.grey(frame.size) for frame in frames[60:71]], thread_time()
    list(map(peers.farneback, greys, greys[1:]))
    theirs = (thread_time() - started) / (len(greys) - 1) * peers.TRAJECTORIES_IN_FLOWS
    return ours(model, frames) * frames[-1].time / (len(frames) - 1), theirs


def live(model, path):
    """Time a busy, a still and a dark scene, with noise, in the format of a Pi's camera."""
    busy, random = [frame.image for frame in clip(path, (640, 360))], np.random.default_rng(0)
    grain = random.normal(0, 3, (7, 360, 640, 3))
    still, dark = ((gain * busy[-1] + grain).clip(0, 255).astype(np.uint8) for gain in (1, 0.04))
    stream_format = StreamFormat(LIVE_RATE, 0, BT601)

    def stream(images):
        planes = cycle([cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420) for image in images])
        for number in range(LIVE_S * LIVE_RATE):
            yield YuvFrame(next(planes).copy(), 640, number / LIVE_RATE, stream_format)

    return [ours(model, stream(images), FrameSkipper()) for images in (busy, still, dark)]


def full_hd(source, path):
    """Write three minutes of enlarged footage with grain, at 30 frames a second and 12 Mbit/s."""
    grain = np.random.default_rng(0).integers(0, 6, (7, 1620, 1920), np.uint8)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast", "b": "12M", "bf": "0"})
        stream.width, stream.height, packets = 1920, 1080, []
        for frame, noise in zip(islice(read_frames(source), 30 * FILE_S), cycle(grain)):
            planes = cv2.cvtColor(frame.bgr((1920, 1080)), cv2.COLOR_BGR2YUV_I420)
            packets += stream.encode(av.VideoFrame.from_ndarray(cv2.add(planes, noise), "yuv420p"))
        packets += stream.encode()
        for number, packet in enumerate(packets * (180 // FILE_S)):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = (
                stream,
                packet.time_base,
                packet.is_keyframe,
            )
            copy.pts = copy.dts = number
            file.mux(copy)
    return path


def process_seconds(*words):
    before = os.times()
    subprocess.run([sys.executable, *words], check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def measure(data, folder, scratch):
    """Return the two tables, and each everyday preset's cost on GTEA relative to the network's."""
    models = {preset: load_model(folder / f"{preset}.safetensors") for preset in PRESETS}
    network, library = peers.SmallNetwork(), peers.LibraryPipeline((640, 480))
    sets = [sorted((data / name).glob("*.mp4"))[:7] for name in ("gtea", "homehands")]
    for model in models.values():
        warm_up(model)
        ours(model, clip(sets[0][0]))
    library.scores(*(frame.image for frame in clip(sets[0][0], (640, 480))[:2]))
    library.stages.clear()
    totals = []
    for paths in sets:
        found = [
            beside_network(models, network, path)
            | {"fast-objects": beside_library(models["fast-objects"], library, path)}
            | {"fast-actions": beside_trajectories(models["fast-actions"], path)}
            for path in paths
        ]
        totals.append({name: np.mean([row[name] for row in found], axis=0) for name in PRESETS})

    def row(work, peer, name, faster):
        ratios = [
            f"{b / a:.1f} times as fast" if faster else f"{a / b:.2f} of its cost"
            for a, b in (total[name] for total in totals)
        ]
        return [work, peer, *(f"{1000 * s:.1f}" for s in totals[0][name]), *ratios]

    rows = [row("`fast-objects`, a frame", "library parts", "fast-objects", True)]
    rows += [row(f"`{name}`, a second", "the network", name, False) for name in EVERYDAY]
    rows += [row("`fast-actions`, a frame", "the authors' C++", "fast-actions", True)]
    for name in EVERYDAY:
        scenes = np.array([live(models[name], paths[0]) for paths in sets])
        for column, scene in ((1, "still"), (2, "dark")):
            times = (f"{1000 * scenes[0, k]:.1f}" for k in (column, 0))
            ratios = (f"{share:.2f} of its cost" for share in scenes[:, column] / scenes[:, 0])
            rows.append([f"`{name}`, a {scene} second", "a busy one", *times, *ratios])
    video = full_hd(sets[0][0], scratch / "hd.mp4")
    decoding = process_seconds("-c", DECODE, video)
    running = process_seconds("-m", "egolog", "run", folder / "standard.safetensors", video)
    times = (f"{1000 * seconds / 180:.0f}" for seconds in (running, decoding))
    rows.append(
        [
            "`run`, a second of 1080p",
            "decoding",
            *times,
            f"{running / decoding:.2f} of its cost",
            "",
        ]
    )

    shares = {}
    for name, model in models.items():
        size = {"fast-objects": (640, 480), "fast-actions": (320, 180)}.get(name)
        frames = clip(sets[0][0], size)
        with stages_timed() as shares[f"`{name}`"]:
            ours(model, frames)
    shares["library parts"] = Counter(library.stages)
    stages = [
        [name, *(f"{own[stage] / own.total():.0%}" if own[stage] else "" for stage in STAGES)]
        for name, own in shares.items()
    ]
    header = ["Work", "Beside", "ms", "Its ms", "On GTEA", "On HomeHands"]
    costs = {name: totals[0][name][0] / totals[0][name][1] for name in EVERYDAY}
    return f"{table(header, rows)}\n\n{table(['Share of time', *STAGES], stages)}", costs


def plot(costs):
    results = (DOCS / "results.md").read_text(encoding="utf-8")
    figure = Figure((6, 3.6), dpi=120, layout="constrained")
    axes, points = figure.subplots(), {}
    for name, cost in costs.items():
        row = re.search(rf"GTEA \| `{name}` \| `object_map` \| ([\d.]+) \| ([\d.]+)", results)
        points |= {name: (cost, float(row[2])), "MobileNetV4-small and an SVM": (1, float(row[1]))}
    for name, point in points.items():
        axes.plot(*point, "o", color="C0" if name in costs else "grey")
        axes.annotate(name, point, (7, -3), textcoords="offset points")
    axes.set(xlim=(0, 1.2 * max(*costs.values(), 2)), ylim=(0, 0.75), ylabel="Object mAP on GTEA")
    axes.set_xlabel("CPU time for a second of video, where the network's is 1")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "cost.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    if os.environ.pop("OPENBLAS_CORETYPE", None):  # it would keep the peer from its best kernels
        os.execv(sys.executable, sys.orig_argv)
    use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EGOLOG_HOME"], folder = scratch, arguments.models or Path(scratch)
        folder.mkdir(exist_ok=True)
        for preset in PRESETS:
            if not (model := folder / f"{preset}.safetensors").exists():
                labels = arguments.data / "gtea" / "labels.csv"
                process_seconds("-m", "egolog", "train", labels, "--preset", preset, "-o", model)
        tables, costs = measure(arguments.data, folder, Path(scratch))
    print(tables)
    if arguments.write:
        page = DOCS / "speed.md"
        before, _, after = page.read_text(encoding="utf-8").split(mark := "<!-- measured -->")
        page.write_text(f"{before}{mark}\n{tables}\n{mark}{after}", encoding="utf-8")
        plot(costs)


if __name__ == "__main__":
    main()
