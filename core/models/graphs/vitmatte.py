"""transformers' ViTMatte."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import VitMatteForImageMatting, VitMatteImageProcessor

from stereoroto.core.models.graphs.loading import pretrained


def build(folder: Path) -> dict[str, nn.Module]:
    return {"matte": Matting(folder)}


class Matting(nn.Module):
    """A square's RGB pixels and trimap, 0 to 255 → its alpha."""

    shapes = ((1, 512, 512, 4),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model, processor = (
            pretrained(VitMatteForImageMatting, folder),
            VitMatteImageProcessor.from_pretrained(folder),
        )
        self.register_buffer("mean", torch.tensor([*processor.image_mean, 0.0]))
        self.register_buffer("deviation", torch.tensor([*processor.image_std, 1.0]))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        pixels = ((pixels / 255 - self.mean) / self.deviation).permute(0, 3, 1, 2)
        return (self.model(pixel_values=pixels).alphas[:, 0],)
