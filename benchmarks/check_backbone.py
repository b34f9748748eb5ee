"""Compare the MobileNetV4 graph that egolog builds with timm's own network.

Needs torch and timm, which egolog does not depend on, so use a separate environment:

python benchmarks/check_backbone.py [PICTURE ...]
"""

import argparse

import cv2
import numpy as np
import timm
import torch

from egolog.channels.network import Network
from egolog_trainer.backbones import load_backbone
from egolog_trainer.backbones.mobilenet import OUTPUTS

NAME = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


def timm_maps(model: torch.nn.Module, bgr: np.ndarray) -> list[np.ndarray]:
    """Return timm's (rows, columns, channels) feature map for each of OUTPUTS."""
    maps: list[torch.Tensor] = []
    hooks = [
        model.get_submodule(OUTPUTS[name]).register_forward_hook(
            lambda _module, _inputs, output: maps.append(output)
        )
        for name in ("stride8", "stride16")
    ]
    rgb = (bgr[..., ::-1] / 255 - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    with torch.no_grad():
        maps.append(model.forward_features(torch.tensor(rgb).float().permute(2, 0, 1)[None]))
    for hook in hooks:
        hook.remove()
    return [output[0].permute(1, 2, 0).numpy() for output in maps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*")
    # The tests hold timm's figures for this one. Its odd size tries the padding.
    pictures = {"noise": np.random.default_rng(0).integers(0, 256, (97, 130, 3), np.uint8)}
    pictures |= {path: cv2.imread(path) for path in parser.parse_args().pictures}
    torch.set_num_threads(1)
    network = Network(load_backbone(NAME))
    model = timm.create_model(f"hf-hub:{NAME}", pretrained=True).eval()
    for title, bgr in pictures.items():
        print(title)
        for name, ours, theirs in zip(
            OUTPUTS, network.maps(bgr), timm_maps(model, bgr), strict=True
        ):
            largest = np.abs(ours - theirs).max() / theirs.max()
            overall = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
            peak = tuple(map(int, np.unravel_index(theirs.argmax(), theirs.shape)))
            print(
                f"  {name} {theirs.shape}: largest error {largest:.1e} of the peak, "
                f"{overall:.1e} in norm; timm's mean {theirs.mean():.5f}, "
                f"peak {theirs.max():.4f} at {peak}"
            )


if __name__ == "__main__":
    main()
