from dataclasses import replace

import msgspec
import numpy as np

from egolog.channels.base import Assets
from egolog.recognition.familiarity import Familiarity, ObjectViews
from egolog.recognition.model_file import as_stored, fingerprint, load_model, save_model
from egolog.recognition.recogniser import recognise
from egolog.recognition.vocabulary import Pooling
from egolog.saliency.hand import COLOUR_BINS
from egolog.schema.recipe import Inference
from egolog.sources.arrays import ArrayFrame
from recognition import rig
from tiny_networks import tiny_model


def full_model():
    """Return a random model with words, a network, arm colours and an object history."""
    random = np.random.default_rng(0)

    def numbers(*shape):
        return as_stored(random.random(shape))

    settings = {"network": "tiny", "outputs": ["fine", "coarse"], "zoom": 0.25}
    recipe = rig.recipe(["colour", "neural"], settings, {"all": {"cues": ["hand"]}})
    vocabularies = {
        "colour": rig.vocabulary(numbers(2, 12), numbers(2, 3, 12)),
        "neural-fine": Pooling(5),
        "neural-coarse": Pooling(5),
    }
    objects, activities = rig.model(0.4).heads
    settings = msgspec.structs.replace(activities.settings, history_s=(2.0,))
    views = ObjectViews(numbers(3, 2), np.eye(3, 2, dtype=bool), 0.96, 12.5, 3.0)
    decoding = replace(activities.decoding, min_peak=0.4)
    activities = replace(activities, decoding=decoding, needs_motion=(1,))
    return replace(
        rig.model(),
        recipe=recipe,
        vocabularies=vocabularies,
        assets=Assets(numbers(*COLOUR_BINS), {"neural": tiny_model().SerializeToString()}),
        heads=(
            replace(objects, weights=numbers(2, 3 * 16)),
            replace(activities, settings=settings, weights=numbers(3, 3 * (16 + 3))),
        ),
        familiarity={"colour/all": Familiarity(numbers(4, 6), 0.8125, views)},
    )


def test_a_model_with_assets_and_familiarity_survives_saving(tmp_path):
    model = full_model()
    save_model(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    assert loaded.digest == fingerprint(loaded) == fingerprint(model)
    assert loaded.assets.networks == model.assets.networks
    np.testing.assert_array_equal(loaded.assets.arm_colours, model.assets.arm_colours, strict=True)
    ((name, familiarity),) = loaded.familiarity.items()
    assert (name, familiarity.threshold) == ("colour/all", 0.8125)
    np.testing.assert_array_equal(familiarity.prototypes, model.familiarity[name].prototypes)
    assert (loaded.heads[1].needs_motion, loaded.heads[1].decoding.min_peak) == ((1,), 0.4)

    frames = [ArrayFrame(image, time) for time, image in rig.film(np.arange(6) / 5, (0.1, 0))]
    before, after = (list(recognise(each, frames)) for each in (model, loaded))
    assert sum(len(found.scores) for found in before) == 2 * len(frames)
    assert after == before


def test_the_digest_covers_assets_and_familiarity():
    model = full_model()
    assets, familiarity = model.assets, model.familiarity["colour/all"]
    changes = [
        {},
        {"assets": replace(assets, arm_colours=assets.arm_colours / 2)},
        {"assets": replace(assets, networks={"neural": b"other"})},
        {"familiarity": {"colour/all": replace(familiarity, threshold=0.5)}},
        {"familiarity": {"colour/all": replace(familiarity, prototypes=np.eye(6))}},
        {"familiarity": {"colour/all": replace(familiarity, objects=None)}},
        {"recipe": msgspec.structs.replace(model.recipe, inference=Inference(still_below=0.5))},
        {"heads": tuple(replace(head, needs_motion=(0,)) for head in model.heads)},
    ]
    assert len({fingerprint(replace(model, **change)) for change in changes}) == len(changes)
