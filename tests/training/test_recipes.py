from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import toys
from egolog import load_model, recognise_file
from egolog.errors import EgologError
from egolog.schema.recipe import Pool
from egolog_trainer.recipes import load_recipe, sweep_recipes

PRESETS = sorted(path.stem for path in Path(str(files("egolog_presets"))).glob("*.toml"))
STRIPED = [(1, 3, "object", "rows"), (5, 7, "object", "columns")]


@pytest.mark.parametrize("name", sorted({"standard", "paper-objects", *PRESETS}))
def test_every_preset_loads_and_uses_all_of_its_pools(name):
    recipe = load_recipe(name)
    assert recipe.name == name
    assert recipe.used_pools == recipe.pools


def test_a_recipe_that_extends_a_preset_changes_only_what_it_names(tmp_path):
    own = tmp_path / "own.toml"
    own.write_text('extends = "accurate"\n[channels.surf]\npatches = 7\npools = ["scene"]')
    changes = "name=own", "channels.surf.patches=7", "channels.surf.pools=[scene]"
    assert load_recipe(str(own)) == load_recipe("accurate", changes)
    assert load_recipe(str(own)).channels.keys() == {*load_recipe().channels, "neural"}


@pytest.mark.parametrize("base", ['"standrad"', '"own.toml"', '["standard"]'])
def test_only_a_preset_can_be_extended(base, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.toml").write_text(f"extends = {base}")
    with pytest.raises(EgologError, match=r"own\.toml: it can extend only a preset .*standard"):
        load_recipe("own.toml")


def striped_take(path, seed):
    """Write a take whose two objects differ in their stripes, since SURF is blind to colour."""
    stripes = np.repeat(np.indices((40, 40, 1))[0] // 5 % 2 * 255, 3, axis=2)
    pairs = list(toys.frames([], seed, seconds=8))
    for image, time in pairs:
        for start, end, _, label in STRIPED:
            if start <= time < end:
                left = 44 + round(6 * np.sin(3 * time + seed))
                image[28:68, left : left + 40] = (
                    stripes if label == "rows" else stripes.swapaxes(0, 1)
                )
    return toys.write_video(path, pairs)


def test_paper_objects_learns_toy_objects(tmp_path):
    *taught, new = (striped_take(tmp_path / f"{seed}.mp4", seed) for seed in range(4))
    rows = [(video, *span) for video in taught for span in STRIPED]
    labels = toys.write_table(tmp_path / "labels.csv", rows)
    smaller = "channels.surf.words=[1,32]", "training.descriptors=3000", "analysis.pixels=12288"
    words = [word for change in smaller for word in ("--set", change)]
    toys.succeed("train", labels, "-o", tmp_path / "model", "--preset", "paper-objects", *words)
    model = load_model(tmp_path / "model")
    assert model.recipe == load_recipe("paper-objects", smaller)
    assert model.vocabularies["surf"].words.shape == (1, 32, 64)
    events = [event for found in recognise_file(model, new) for event in found.events]
    toys.assert_events(events, STRIPED)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("cues.compacting=fgs", "fgs"),
        ('cues.compacting="fgs"', "fgs"),
        (" cues.compacting = 'fgs' ", "fgs"),
        ("cues.blur=1e-3", 0.001),
        ("cues.blur=2.5E-2", 0.025),
        ("cues.blur=0", 0),
        ("training.descriptors=10_000", 10_000),
        ("cues.verify_motion=false", False),
        ("cues.rest=[0.5, 0.7]", (0.5, 0.7)),
    ],
)
def test_a_change_sets_one_value_and_no_other(change, expected):
    section, name = change.partition("=")[0].strip().split(".")
    plain = load_recipe()
    changed = replace(getattr(plain, section), **{name: expected})
    assert load_recipe(changes=[change]) == replace(plain, **{section: changed}) != plain


def test_lists_of_words_and_inline_tables():
    changes = [
        "pools.near-by={cues=[spatial,temporal], fusion=max, floor=1e-1}",
        "channels.fine-surf={kind=surf, pools=[near-by,scene]}",
        "pools.scene.cues=[]",
        "name='a, b=c'",
    ]
    recipe = load_recipe(changes=changes)
    assert recipe.pools["near-by"] == Pool(("spatial", "temporal"), "max", 0.1)
    assert recipe.channels["fine-surf"].pools == ("near-by", "scene")
    assert (recipe.pools["scene"].cues, recipe.name) == ((), "a, b=c")


def test_a_word_may_start_like_a_boolean():
    assert load_recipe(changes=["name=true-colour"]).name == "true-colour"


def test_a_sweep_gives_every_combination():
    sweeps = ["pools.scene.fusion=max,log", "channels.surf.words=[1,100],[8,8]"]
    swept = sweep_recipes("standard", ["cues.blur=0.1", "pools.scene.fusion=mean"], sweeps)
    expected = [(fusion, words) for fusion in ("max", "log") for words in ([1, 100], [8, 8])]
    assert [tuple(values.values()) for values, _ in swept] == expected
    assert [(r.pools["scene"].fusion, [*r.channels["surf"].words]) for _, r in swept] == expected
    assert {recipe.cues.blur for _, recipe in swept} == {0.1}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("cues.blur", "write a setting as in"),
        ("cues.blur=", "write a setting as in"),
        ("cues.rest=[0.5", "write a setting as in"),
        ("cues.blur=0,1", "one value only"),
        ("cues.blurr=0.1", "unknown field `blurr`"),
        ("cues.blur=2", "<= 1.0"),
        ("cues.blur=nan", "cues.blur"),
        ("cues.compacting=fsg", "fsg"),
        ("pools.focus.floor.x=1", "floor is a value"),
        ("channels.surf.pools=[absent]", "'absent', which is not set"),
        ("channels.surf.words=[200,200]", "at most 16384 words"),
        ("=1", "unknown field"),
    ],
)
def test_a_mistake_is_named_in_one_line(change, cause):
    with pytest.raises(EgologError) as raised:
        load_recipe(changes=[change])
    assert cause in str(raised.value)
    assert "\n" not in str(raised.value)


def test_no_value_of_a_key_that_is_swept_twice_is_lost():
    swept = sweep_recipes("standard", [], ["cues.blur=0,0.1", "cues.blur=0.2"])
    assert [recipe.cues.blur for _, recipe in swept] == [0, 0.1, 0.2]
