"""Train the edge network, and write it to a folder that `[models] matte` can name."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from numpy.random import Generator
from safetensors.torch import save
from torch import Tensor, nn

from stereoroto.core.base.files import whole_file
from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.features import Prior, describe
from stereoroto.core.matting.fields import resized
from stereoroto.core.matting.training.scenes import SCENE, Scene, Scenes
from stereoroto.core.models.graphs.edges import EdgeNetwork
from stereoroto.core.models.weights import EDGES_FILE

_BATCH, _CROP = 8, 112
_LEVELS = {(1, 2): 0.3, (2, 4): 0.45, (2, 2): 0.15, (4, 4): 0.1}
"""How often a scene is so many times finer than its labels, and so many times finer than the first pass."""
_RATE = 0.005
_MARGIN = 0.02
"""How far beyond 0 or 1 a clear or solid pixel is pushed, so that clipping leaves it exact."""
_REPORT = 250


def train(folder: Path, steps: int = 30_000, seed: int = 1, device: str = "cpu") -> None:
    """Train the edge network on drawn scenes."""
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), EdgeNetwork().to(device, memory_format=torch.channels_last)
    optimiser, scenes, began = _Optimiser(network), Scenes(rng), time.monotonic()
    recent, losses = {level: deque[Scene](maxlen=40 * _BATCH) for level in _LEVELS}, []
    for step in range(1, steps + 1):
        zoom, shrink = level = list(_LEVELS)[rng.choice(len(_LEVELS), p=list(_LEVELS.values()))]
        # A scene takes as long to draw as to learn from, so each is used twice.
        recent[level].extend(fresh := [scenes.draw(zoom) for _ in range(_BATCH // 2)])
        again = [recent[level][k] for k in rng.integers(len(recent[level]), size=_BATCH // 2)]
        loss = _two_passes(network, [*fresh, *again], shrink, rng, device)
        loss.sum().backward()
        optimiser.step(_RATE * min(step / 200, 1, 0.01 + 1.5 * (1 - step / steps)))
        losses.append(loss.tolist())
        if step % _REPORT == 0 or step == steps:
            coarse, fine = np.mean(losses[-_REPORT:], axis=0)
            print(f"step {step}: coarse {coarse:.4f}, fine {fine:.4f}, {time.monotonic() - began:.0f} s", flush=True)
            weights = {name: value.half().contiguous() for name, value in network.state_dict().items()}
            with whole_file(folder / EDGES_FILE) as partial:
                partial.write_bytes(save(weights))


def _two_passes(network: nn.Module, scenes: Sequence[Scene], shrink: int, rng: Generator, device: str) -> Tensor:
    """Refine each label on a small picture, and then that result on a crop of the large one. Gives both losses."""

    def learn(scenes: Sequence[Scene], priors: Sequence[np.ndarray], box: Box) -> tuple[Tensor, np.ndarray]:
        pairs = zip(scenes, priors, strict=True)
        features = [describe(one.picture, one.others, Prior.of(prior, one.picture), box) for one, prior in pairs]
        truth = torch.from_numpy(np.stack([one.alpha[box.slices] for one in scenes])).to(device)
        given = torch.from_numpy(np.stack(features)).to(device)
        with torch.autocast(device, torch.bfloat16):
            correction, edge = network(given)[0].float().unbind(1)
        alpha = given[..., 0] + correction
        return _loss(alpha, edge, truth), alpha.detach().clamp(0, 1).cpu().numpy()

    size = SCENE // shrink, SCENE // shrink
    small = [_shrunk(one, size) for one in scenes]
    coarse, priors = learn(small, [resized(one.label.astype(np.float32), size) for one in scenes], Box(0, 0, *size))
    crop = Box(0, 0, _CROP, _CROP).moved(*rng.integers(20, SCENE - _CROP - 20, 2))
    return torch.stack([coarse, learn(scenes, list(priors), crop)[0]])


def _shrunk(scene: Scene, size: tuple[int, int]) -> Scene:
    others = [(resized(pixels, size), alignment) for pixels, alignment in scene.others]
    return replace(scene, picture=resized(scene.picture, size), others=others, alpha=resized(scene.alpha, size))


def _loss(alpha: Tensor, edge: Tensor, truth: Tensor) -> Tensor:
    """Sum the error of alpha, that of its gradient, and that of where an edge is said to be."""
    miss = torch.where(truth == 0, (alpha + _MARGIN).relu(), alpha - truth)
    miss = torch.where(truth == 1, -(1 + _MARGIN - alpha).relu(), miss)
    slopes = sum(miss.diff(dim=axis).abs().mean() for axis in (1, 2))
    is_edge = nn.functional.max_pool2d(((truth - (alpha > 0.5).float()).abs() > 0.04).float(), 3, 1, 1)
    finding = nn.functional.binary_cross_entropy_with_logits(edge, is_edge)
    # A veil over the background, or a face that shows through, is worse to a compositor than its sum says.
    is_far = (
        nn.functional.avg_pool2d(((truth > 0) & (truth < 1)).float(), 8).repeat_interleave(8, 1).repeat_interleave(8, 2)
        == 0
    )
    return (miss.abs() * (1 + is_far)).mean() + miss.square().mean() + slopes + 0.03 * finding


class _Optimiser:
    """Muon for the convolutions' weights, as matrices, and Adam for the rest."""

    def __init__(self, network: EdgeNetwork) -> None:
        self._network = network
        self._kernels = [one for one in network.parameters() if one.ndim == 4 and one is not network.head.weight]
        self._matrices = [_as_matrix(one.detach()) for one in self._kernels]
        rest = [one for one in network.parameters() if all(one is not kernel for kernel in self._kernels)]
        self._parts = [
            torch.optim.Muon(self._matrices, weight_decay=0.03, adjust_lr_fn="original"),
            torch.optim.Adam(rest, betas=(0.9, 0.99)),
        ]

    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self._network.parameters(), 1)
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            matrix.grad = _as_matrix(kernel.grad.contiguous(memory_format=torch.channels_last))
        for part, share in zip(self._parts, (1, 0.25), strict=True):
            part.param_groups[0]["lr"] = rate * share
            part.step()
        self._network.zero_grad()


def _as_matrix(kernel: Tensor) -> Tensor:
    """View a kernel whose channels are last in memory as a matrix, with a row for each output."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


if __name__ == "__main__":
    typer.run(train)
