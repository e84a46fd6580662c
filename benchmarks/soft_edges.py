"""Soft edges on composites whose alpha is known, beside the hard mask and plain blurs of it.

    python -m benchmarks.soft_edges [SEED]

A rendered person is given hair, moved with a half-open shutter, and laid over a photograph at 1920×1080. The labels
are the true ones at the working size, so this measures the soft edges alone.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from skimage import data

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.edges import MatteSettings, soften
from tests.helpers.scenes import TWINS, pictures

SIZE = 1920, 1080
FRAMES = 5
SPEEDS = {"still": 0.4, "walking": 8.0, "running": 30.0}
"""Pixels a frame."""


@dataclass(frozen=True)
class Composite:
    plates: list[np.ndarray]
    alphas: np.ndarray
    labels: np.ndarray


def actor(rng: np.random.Generator) -> np.ndarray:
    """Premultiplied RGBA from 0 to 1."""
    frame = int(rng.integers(0, 12))
    picture = pictures(TWINS / "left.mp4", frame + 1)[frame]
    mask = (cv2.imread(str(TWINS / f"labels_left/{frame:06}.png"), cv2.IMREAD_UNCHANGED) == 1).astype(np.float32)
    # The outermost pixels hold some of the old background, so the colours are spread out from further in.
    core = cv2.erode(mask, None)
    spread = cv2.GaussianBlur(picture * core[..., None], (0, 0), 3) / (
        cv2.GaussianBlur(core, (0, 0), 3)[..., None] + 1e-6
    )
    colours = cv2.resize(np.where(core[..., None] > 0, picture, spread).astype(np.float32) / 255, SIZE)
    fine = (cv2.resize(cv2.GaussianBlur(mask, (0, 0), 0.6), None, fx=8, fy=8) > 0.5).astype(np.uint8) * 255
    body = cv2.resize(fine, SIZE, interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)

    y, x = np.nonzero(fine)
    crown, strands = np.array([x[y < y.min() + 100].mean(), y.min() + 170]), np.zeros_like(fine)
    for angle in rng.uniform(-np.pi - 0.3, 0.3, 350):
        turns = angle + np.cumsum(rng.normal(0, 0.12, 10))
        steps = np.column_stack([np.cos(turns), np.sin(turns)]) * rng.uniform(4, 11)
        line = crown + 130 * np.array([np.cos(angle), np.sin(angle)]) + np.cumsum(steps, axis=0)
        cv2.polylines(strands, [line.astype(np.int32)], isClosed=False, color=255, thickness=2)
    hair = cv2.resize(strands, SIZE, interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
    colour = np.append(rng.uniform(0.1, 0.8) * np.array([1, 0.75, 0.5]), 1).astype(np.float32)
    return hair * colour + (1 - hair) * np.dstack([colours * body, body])


def composite(rng: np.random.Generator, background: np.ndarray, speed: float) -> Composite:
    person, behind = actor(rng), cv2.resize(background, SIZE, interpolation=cv2.INTER_CUBIC) / np.float32(255)
    plates, alphas = [], []
    for frame in range(FRAMES):
        moments = frame + np.linspace(-0.25, 0.25, 1 + 2 * int(speed / 4))[: None if speed >= 4 else 1]
        shifts = (np.array([[1, 0, speed * moment], [0, 1, 0]]) for moment in moments)
        blurred = sum(cv2.warpAffine(person, shift, SIZE) for shift in shifts) / np.float32(len(moments))
        light = blurred[..., :3] + (1 - blurred[..., 3:]) * behind
        plates.append((255 * light + 2 * rng.standard_normal(light.shape, np.float32)).clip(0, 255).astype(np.uint8))
        alphas.append(blurred[..., 3])
    labels = [cv2.resize(alpha, (960, 540), interpolation=cv2.INTER_AREA) > 0.5 for alpha in alphas]
    return Composite(plates, np.array(alphas), np.array(labels, np.uint16))


def ours(scene: Composite, frame: int) -> np.ndarray:
    plate, neighbours = scene.plates[frame], scene.labels[[frame - 1, frame + 1]]
    return soften(scene.labels[frame], neighbours, plate, Box.of(plate), MatteSettings()).alpha(1) / np.float32(255)


def hard(scene: Composite, frame: int) -> np.ndarray:
    return cv2.resize(scene.labels[frame].astype(np.float32), SIZE, interpolation=cv2.INTER_NEAREST)


def blurred(sigma: float) -> Callable[[Composite, int], np.ndarray]:
    return lambda scene, frame: cv2.GaussianBlur(hard(scene, frame), (0, 0), sigma)


def errors(scene: Composite, method: Callable[[Composite, int], np.ndarray]) -> tuple[float, float, float]:
    """Summed absolute error in pixels a frame: over the person, over the head, and of the change between frames."""
    inner = range(1, FRAMES - 1)
    misses = np.array([method(scene, frame) - scene.alphas[frame] for frame in inner])
    head = Box.around(scene.alphas[0] > 0.1).top + 90
    flicker = np.abs(np.diff(misses, axis=0)).sum() / (len(inner) - 1)
    return np.abs(misses).sum() / len(inner), np.abs(misses[:, :head]).sum() / len(inner), flicker


def scenes(seed: int) -> Iterator[tuple[str, Composite]]:
    rng = np.random.default_rng(seed)
    for name, speed in SPEEDS.items():
        for background in (data.coffee(), data.astronaut()):
            yield name, composite(rng, background, speed)


def main() -> None:
    methods = {"hard mask": hard, "blur, σ 1": blurred(1), "blur, σ 2": blurred(2), "blur, σ 4": blurred(4)}
    methods["stereoroto"] = ours
    found: dict[tuple[str, str], list[tuple[float, float, float]]] = {}
    for motion, scene in scenes(int(sys.argv[1]) if sys.argv[1:] else 1):
        for name, method in methods.items():
            found.setdefault((name, motion), []).append(errors(scene, method))
    print("| | still | its hair | its flicker | walking | running |\n|---|---|---|---|---|---|")
    for name in methods:
        still, walking, running = (np.mean(found[name, motion], axis=0) for motion in SPEEDS)
        print(f"| {name} | " + " | ".join(f"{value:.0f}" for value in (*still, walking[0], running[0])) + " |")


if __name__ == "__main__":
    main()
