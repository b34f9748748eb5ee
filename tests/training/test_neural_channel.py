import onnx

from egolog import load_model
from tiny_networks import tiny_model
from toys import RECIPE, SCRIPT, picture, rows_of, spans, succeed, write_still, write_table

NEURAL = """
[channels.neural]
kind = "neural"
network = "tiny.onnx"
outputs = ["fine", "coarse"]
pools = ["focus"]
"""


def test_a_network_alone_learns_objects_and_travels_in_the_model(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network, recipe = tmp_path / "tiny.onnx", tmp_path / "neural.toml"
    onnx.save(tiny_model(), network)
    recipe.write_text(RECIPE.partition("channels.")[0] + NEURAL)
    labels = write_table(tmp_path / "labels.csv", [row for row in toy.rows if row[3] == "object"])
    succeed("train", labels, "-o", "model", "--preset", recipe)
    network.unlink()
    succeed("cache", "--clear")

    sizes = {name: words.size for name, words in load_model("model").vocabularies.items()}
    assert sizes == {"neural-fine": 5, "neural-coarse": 5}
    succeed("run", "model", toy.video)
    rows = rows_of("events")
    found = [
        (round(r["source_start"]), round(r["source_end"]), r["kind"], r["label"]) for r in rows
    ]
    assert found == [span for span in spans(SCRIPT) if span[2] == "object"]
    still = write_still(tmp_path / "red.png", picture("red", 9))
    assert "with 1 event" in succeed("explain", "model", still, "-o", "explained.png")
