"""Any of transformers' set-prediction detectors (DETR and its kin)."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from stereoroto.core.models.graphs.loading import pretrained


def build(folder: Path) -> dict[str, nn.Module]:
    return {"detect": Detect(folder)}


class Detect(nn.Module):
    """RGB pixels, 0 to 255 → each query's score as each class, and its (centre, size) in shares of the picture."""

    shapes = ((1, -448, -768, 3),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = pretrained(AutoModelForObjectDetection, folder)
        processor = AutoImageProcessor.from_pretrained(folder)
        self.size = (processor.size["height"], processor.size["width"]) if processor.size.get("height") else None
        self.register_buffer("mean", 255 * torch.tensor(processor.image_mean if processor.do_normalize else [0] * 3))
        self.register_buffer("spread", 255 * torch.tensor(processor.image_std if processor.do_normalize else [1] * 3))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        pixels = ((pixels - self.mean) / self.spread).permute(0, 3, 1, 2)
        if self.size:
            pixels = nn.functional.interpolate(pixels, self.size, mode="bilinear")
        found = self.model(pixel_values=pixels)
        # DETR has a last class for "nothing"; the later models score each class on its own.
        exclusive = self.model.config.model_type in ("detr", "yolos")
        scores = found.logits.softmax(-1) if exclusive else found.logits.sigmoid()
        return scores[..., : self.model.config.num_labels], found.pred_boxes
