"""Download the files of pretrained models from Hugging Face."""

import os
from pathlib import Path

from egolog.errors import EgologError


def fetch(name: str, file: str) -> Path:
    """Return the local path of one file of a model, downloading it only if it is not cached."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the client is imported
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))
    except Exception as error:  # the client also lets those of its transports through
        raise EgologError(
            f"{name}: no such file or folder, and Hugging Face gave no {file} "
            f"({type(error).__name__}); check the name and the connection, or name a folder "
            "that holds the model's config.json and model.safetensors as the backbone instead"
        ) from error
