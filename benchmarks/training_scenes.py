"""Many short, varied clip folders to train the classic models on.

    python -m benchmarks.training_scenes RENDERER.py FOLDER [--scenes 340]

The renderer is the script that made tests/clips. Its five scenes show each body in one place and a narrow range of
poses, so here it is given random scenes of two frames that lie far apart in time. The seeds start at 1000. The first
160 scenes have the renderer's own two walls. The next 100 have walls of random shapes, and furniture among the people.
In the rest people also turn side on and lower their arms, as passers-by do, and the walls are of grass or gravel too.
"""

import argparse
import importlib.util
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from skimage import data

_FIRST_SEED, _PLAIN, _FURNISHED = 1000, 160, 260

Quad = tuple[list[tuple[float, float, float]], np.ndarray]
"""Corners as (across, away, up) in metres, and a texture."""


def random_scene(rng: np.random.Generator) -> dict[str, Any]:
    close, count = rng.random() < 0.25, int(rng.integers(2, 5))
    people = []
    for _ in range(2 if close else count):
        distances = rng.uniform(1.5, 2.6, 2) if close else rng.uniform(3.1, 5.9, 2)
        people.append((*(rng.uniform(-0.36, 0.36, 2) * distances), *distances))
    scene = {
        "people": people,
        "pan": rng.uniform(-0.5, 0.5),
        "vertical": rng.uniform(-3, 3),
        "gain": rng.uniform(0.85, 1.1),
    }
    if close:
        return scene | {"focal": 1000, "screen": 2.0, "eye": 1.35, "baseline": 0.04, "calm": rng.uniform(0.35, 0.9)}
    return scene | {
        "focal": 900,
        "screen": rng.uniform(3.5, 5),
        "pillar": rng.random() < 0.3,
        "calm": rng.uniform(0.8, 1.05),
    }


def dead_leaves(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """Draw shapes of every size that hide each other, many of them upright: edges as a street or a room has them."""
    picture = np.full((height, width, 3), rng.uniform(60, 200), np.uint8)
    for size in np.sort(6 / rng.uniform(0.02, 1, width * height // rng.integers(500, 4000)))[::-1]:
        colour = np.clip(rng.uniform(20, 235) + rng.normal(0, 20, 3), 0, 255).tolist()
        shape = rng.uniform(0, (width, height)), 2 * size * rng.uniform(0.1, 1.5, 2), rng.uniform(0, 180)
        if rng.random() < 0.6:
            corners = cv2.boxPoints((*shape[:2], shape[2] if rng.random() < 0.3 else 0.0))
            cv2.fillConvexPoly(picture, corners.astype(np.int32), colour, cv2.LINE_AA)
        else:
            cv2.ellipse(picture, shape, colour, cv2.FILLED, cv2.LINE_AA)
    grain = cv2.GaussianBlur(rng.normal(0, 0.08, (height, width)), (0, 0), 1)
    return (picture / 255 + grain[..., None]).clip(0, 1)


def furnished(quads: list[Quad], rng: np.random.Generator) -> list[Quad]:
    """Give a scene a wall of random shapes, and some furniture."""
    quads = [(quads[0][0], dead_leaves(rng, 1600, 520)), *quads[1:]]
    for _ in range(rng.integers(2, 6)):
        away, width, height = rng.uniform(4.5, 7.5), rng.uniform(0.15, 1.1), rng.uniform(0.5, 2.2)
        left = rng.uniform(-0.5, 0.4) * away
        corners = [(left, away, height), (left + width, away, height), (left + width, away, 0), (left, away, 0)]
        quads.append((corners, dead_leaves(rng, round(150 * width), round(150 * height))))
    return quads


def passers_by(scene: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """Make a scene's people turn side on and lower their arms."""
    calm = rng.uniform(0.3, 0.8)
    return scene | {"calm": calm, "facing": 1.7 / calm, "eye": scene.get("eye", rng.uniform(0.8, 1.6))}


def overgrown(quads: list[Quad], rng: np.random.Generator) -> list[Quad]:
    """Cover the wall and the floor, each with a photograph of a texture."""

    def covered(texture: np.ndarray) -> np.ndarray:
        photograph = np.tile((data.grass, data.gravel, data.brick)[rng.integers(3)](), (3, 6))
        height = rng.integers(300, 1000)
        photograph = cv2.resize(photograph[:height, : 3 * height], (1600, 520), interpolation=cv2.INTER_AREA)
        shade = (
            cv2.resize(dead_leaves(rng, 400, 130), (1600, 520))
            if rng.random() < 0.6
            else cv2.resize(texture, (1600, 520))
        )
        return shade * (1 + rng.uniform(0.2, 1.2) * (photograph[..., None] / 128 - 1))

    return [*((corners, covered(texture)) for corners, texture in quads[:2]), *quads[2:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("renderer", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenes", type=int, default=340)
    asked = parser.parse_args()
    spec = importlib.util.spec_from_file_location("renderer", asked.renderer)
    assert spec and spec.loader
    spec.loader.exec_module(renderer := importlib.util.module_from_spec(spec))
    renderer.torch.set_grad_enabled(False)
    body = renderer.anny.Anny().to(dtype=renderer.torch.float32)

    posed, plain = renderer.Person.posed, renderer.scenery

    def scenery(number: int, scene: dict[str, Any], rng: np.random.Generator) -> list[Quad]:
        quads = plain(scene, rng) if number < _PLAIN else furnished(plain(scene, rng), rng)
        return quads if number < _FURNISHED else overgrown(quads, rng)

    renderer.Person.posed = lambda person, seconds: posed(person, 1000 * seconds)
    renderer.FRAMES = 2
    for number in range(asked.scenes):
        folder, rng = asked.folder / f"scene{_FIRST_SEED + number}", np.random.default_rng(_FIRST_SEED + number)
        if not (folder / "people.json").exists():  # It is written last.
            scene = random_scene(rng)
            renderer.scenery = partial(scenery, number)
            renderer.SCENES["random"] = scene if number < _FURNISHED else passers_by(scene, rng)
            renderer.render("random", folder, body, rng)


if __name__ == "__main__":
    main()
