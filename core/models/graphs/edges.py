"""Our edge network: a small U-Net that corrects a rough matte."""

from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor, nn

from stereoroto.core.models.weights import EDGES_FILE

_FEATURES = 32
_WIDTHS = 16, 32, 48, 72, 96
"""Channels at each scale. Few are at the finest, where a channel costs most."""


def build(folder: Path) -> dict[str, nn.Module]:
    network = EdgeNetwork()
    try:
        network.load_state_dict(load_file(folder / EDGES_FILE))
    except RuntimeError as error:
        raise ValueError("its weights are not those of an edge network.") from error
    return {"refine": network}


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2), nn.ReLU())


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(_convolution(width, width), nn.Conv2d(width, width, 3, padding=1))

    def forward(self, given: Tensor) -> Tensor:
        return given + self.change(given)


class EdgeNetwork(nn.Module):
    """Features (n, y, x, 32), with sides that are multiples of 16 → two planes, (n, 2, y, x).

    One is what to add to the rough alpha, which is the first feature. The other is the logit that an edge may be there.
    """

    shapes = ((1, -64, -64, _FEATURES),)

    def __init__(self) -> None:
        super().__init__()
        full, half, quarter, eighth, least = _WIDTHS
        self.detail = _convolution(_FEATURES, full, 1)
        self.down = nn.ModuleList(
            [
                nn.Sequential(_convolution(_FEATURES, half, 2, 2), _convolution(half, half)),
                nn.Sequential(_convolution(half, quarter, 3, 2), _convolution(quarter, quarter)),
                nn.Sequential(_convolution(quarter, eighth, 3, 2), _Residual(eighth)),
                nn.Sequential(_convolution(eighth, least, 3, 2), _Residual(least)),
            ]
        )
        steps = list(zip(_WIDTHS[:0:-1], _WIDTHS[-2::-1], strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in steps)
        self.up = nn.ModuleList(_convolution(fine, fine) for _, fine in steps)
        self.head = nn.Conv2d(full, 2, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, features: Tensor) -> tuple[Tensor]:
        given = features.permute(0, 3, 1, 2)
        skipped = [self.detail(given)]
        for down in self.down:
            skipped.append(given := down(given))
        for narrow, up, finer in zip(self.narrow, self.up, skipped[-2::-1], strict=True):
            given = up(finer + nn.functional.interpolate(narrow(given), scale_factor=2.0))
        return (self.head(given),)
