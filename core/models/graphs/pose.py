"""transformers' ViTPose, and ViTPose+ with its COCO expert."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import VitPoseForPoseEstimation

from stereoroto.core.models.graphs.loading import pretrained


def build(folder: Path) -> dict[str, nn.Module]:
    return {"heat": Heat(folder)}


class Heat(nn.Module):
    """An upright crop's RGB pixels, 0 to 255 → a heat map for each of the 17 COCO keypoints."""

    shapes = ((1, 256, 192, 3),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = pretrained(VitPoseForPoseEstimation, folder)
        if self.model.config.num_labels != 17:
            raise ValueError(f"it has {self.model.config.num_labels} keypoints, and not COCO's 17.")
        self.size = tuple(self.model.config.backbone_config.image_size)
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]))
        self.register_buffer("deviation", 255 * torch.tensor([0.229, 0.224, 0.225]))
        self.register_buffer("expert", torch.zeros(1, dtype=torch.long))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        pixels = ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)
        pixels = nn.functional.interpolate(pixels, self.size, mode="bilinear")
        return (self.model(pixel_values=pixels, dataset_index=self.expert.expand(pixels.shape[0])).heatmaps,)
