import pytest

from egolog import load_model
from toys import succeed, write_table


@pytest.fixture
def train(toy, tmp_path):
    """Train the small recipe on a folder, or on the rows of a label table."""

    def train(data, *options):
        if isinstance(data, list):
            data = write_table(tmp_path / "labels.csv", data)
        succeed(
            "train", data, "-o", tmp_path / "model.safetensors", "--preset", toy.recipe, *options
        )
        return load_model(tmp_path / "model.safetensors")

    return train
