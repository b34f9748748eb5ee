"""Accuracy and time against the share of descriptors kept, by saliency and at random.

uv run python benchmarks/pruning.py LABELS.csv [--set SETTING]...

For clips of one activity each, one group left out at a time. Words are learnt and assigned once a
fold, from all descriptors and one start of k-means, and pruning comes afterwards. Times are of the
real pipeline, which prunes first: from decoded frames to histograms, on a clip from each group.
"""

import argparse
import time
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from egolog.channels.base import Assets
from egolog.channels.describer import Describer, make_channels
from egolog.commands.printing import show_progress
from egolog.motion.view import FrameSampler, analysis_sizes
from egolog.numeric import floats, use_one_thread
from egolog.recognition.histograms import Aligner
from egolog.saliency.weibull import Pruner, count_levels, solve_scale
from egolog.sources.arrays import ArrayFrame
from egolog.sources.files import read_frames
from egolog_trainer.features.clustering import fit_vocabulary
from egolog_trainer.labels import read_labels
from egolog_trainer.learning.design import DesignMatrix
from egolog_trainer.learning.kernels import FeatureMap
from egolog_trainer.learning.svm import fit_svms
from egolog_trainer.recipes import load_recipe
from egolog_trainer.workers import in_parallel

SHARES = (0.2, 0.3, 0.45, 0.6, 0.78, 1.0)
WAYS = ("weibull", "random")
REPEATS = 3  # of each timing, of which the least counts
BOTH = [
    "channels={tracks={kind=trajectories,pools=[tensor],weight=none,words=[50,80]},"
    "cuboids={kind=cuboids,pools=[tensor],weight=none,words=[50,80]}}"
]


def describe(path, recipe):
    """Return all of a clip's descriptors and their saliency, by block."""
    viewer, describer, found = (
        FrameSampler(recipe.analysis),
        Describer(recipe, Assets()),
        defaultdict(list),
    )
    views = filter(None, map(viewer.push, read_frames(path)))
    for block in [*(block for view in views for block in describer.push(view)), *describer.flush()]:
        found[block.name].append((block.descriptors.astype(np.float16), block.saliency))
    return {name: [*map(np.concatenate, zip(*own, strict=True))] for name, own in found.items()}


def assign(descriptors, training, recipe, words):
    """Learn a vocabulary from the `training` rows, and return it with every row's word."""
    sample = np.random.default_rng(0).permutation(training)[: recipe.training.descriptors]
    vocabulary = fit_vocabulary(descriptors[sample], words, 0)
    pieces = np.array_split(descriptors, len(descriptors) // 20_000 + 1)
    return vocabulary, np.concatenate([vocabulary.assign(floats(piece)) for piece in pieces])


def classify(histograms, labels, tested, recipe):
    """Return the share of the `tested` clips that are named correctly from their histograms."""
    samples = floats(
        np.hstack([h / np.maximum(h.sum(axis=1, keepdims=True), 1) for h in histograms])
    )
    size = histograms[0].shape[1]
    columns = {str(k): [slice(k * size, (k + 1) * size)] for k in range(len(histograms))}
    design, mix = (
        DesignMatrix(samples[~tested], columns, FeatureMap()),
        dict.fromkeys(columns, 1 / len(columns)),
    )
    gram = floats(sum(share * design.gram(part) for part, share in mix.items()))
    training = replace(
        recipe.training,
        regularisation=recipe.training.regularisation
        * recipe.training.clips.activity_regularisation,
    )
    targets = labels[~tested, None] == np.unique(labels)
    svms = fit_svms(gram, targets, np.zeros(len(gram), int), training)
    weights, offset = design.primal(svms.duals[:, -1], mix)
    scores = FeatureMap().of_all(samples[tested]) @ weights.T + offset + svms.bias[-1]
    return np.mean(np.unique(labels)[scores.argmax(axis=1)] == labels[tested])


def fold_accuracies(channel, clips, labels, tested, recipe):
    """Return a fold's accuracy for each share and method, and its vocabularies and scales."""
    own = [[clip[block] for clip in clips if block in clip] for block in channel.block_names]
    has = [number for number, clip in enumerate(clips) if channel.block_names[0] in clip]
    saliency = np.concatenate([intercepts for _, intercepts in own[0]])
    clip_of = np.repeat(has, [len(intercepts) for _, intercepts in own[0]])
    training, shape = np.flatnonzero(~tested[clip_of]), channel.settings.words
    vocabularies, words = zip(
        *(
            assign(np.concatenate([rows for rows, _ in block]), training, recipe, shape)
            for block in own
        ),
        strict=True,
    )
    scales = {share: solve_scale(count_levels(saliency[training]), share) for share in SHARES}
    size, accuracies = vocabularies[0].size, {}
    for share in SHARES:
        for way in WAYS:
            kept = Pruner(share, scales[share] if way == "weibull" else None).survivors(saliency)
            counts = [
                np.bincount(clip_of[kept] * size + w[kept], minlength=len(clips) * size)
                for w in words
            ]
            accuracies[share, way] = classify(
                [c.reshape(-1, size) for c in counts], labels, tested, recipe
            )
    return accuracies, dict(zip(channel.block_names, vocabularies, strict=True)), scales


def cpu_seconds(recipe, name, share, way, scale, vocabularies, frames):
    settings = replace(recipe.channels[name], keep=share, pruning=way)
    cues = recipe.pools[settings.pools[0]].cues if settings.prunes_by_saliency else ()
    pools = {pool: replace(own, cues=cues) for pool, own in recipe.pools.items()}
    recipe = replace(recipe, channels={name: settings}, pools=pools)
    started = time.process_time()
    describer = Describer(recipe, Assets(pruning_scales={name: scale} if cues else {}))
    viewer, aligner = (
        FrameSampler(recipe.analysis),
        Aligner(recipe, vocabularies, describer.lag_frames),
    )
    for view in filter(None, map(viewer.push, frames)):
        aligner.push(view, describer.push(view))
    aligner.flush(describer.flush())
    return time.process_time() - started


def decoded(path, recipe):
    frames = list(read_frames(path))
    size = analysis_sizes(frames[0].size, recipe.analysis)[0]
    return [ArrayFrame(frame.bgr(size), frame.time) for frame in frames]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    use_one_thread()
    recordings, recipe = (
        read_labels([arguments.labels]),
        load_recipe("paper-actions", BOTH + arguments.set),
    )
    labels, groups = np.array([(r.spans[0].label, r.group) for r in recordings]).T
    clips = list(
        in_parallel(describe, [(r.path, recipe) for r in recordings], "Clips", show_progress)
    )
    timed = [decoded(r.path, recipe) for r in {r.group: r for r in recordings}.values()]
    for channel in make_channels(recipe):
        folds = [
            fold_accuracies(channel, clips, labels, groups == g, recipe) for g in np.unique(groups)
        ]
        _, vocabularies, scales = folds[0]
        times = Counter()
        for frames in timed:
            least = dict.fromkeys(product(SHARES, WAYS), np.inf)
            for _, (share, way) in product(range(REPEATS), least):
                settings = recipe, channel.name, share, way, scales[share], vocabularies
                least[share, way] = min(least[share, way], cpu_seconds(*settings, frames))
            times.update(least)
        print(f"\n{channel.settings.kind}: accuracy ± deviation over groups; time, 1 for all")
        print("| Kept | Saliency | Random | Time, saliency | Time, random |")
        for share in SHARES:
            own = np.array([[fold[0][share, way] for fold in folds] for way in WAYS])
            cells = [f"{row.mean():.3f} ± {row.std(ddof=1):.2f}" for row in own]
            cells += [
                f"{times[share, way] / np.mean([times[1, w] for w in WAYS]):.2f}" for way in WAYS
            ]
            print(f"| {share:.0%} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
