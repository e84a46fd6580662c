"""Many short, varied clip folders to train the classic models on.

    python -m benchmarks.training_scenes RENDERER.py FOLDER [--scenes 340]

The renderer is the script that made tests/clips. Here it is given random scenes of two frames that have nothing in
common but their cast and set. The seeds start at 1000. One scene in four has the renderer's own people and walls. The
others have the people of `wardrobe`, near and far, among furniture, before photographs, lettering and random shapes,
and through a lens with blur and grain. The photographs are scikit-image's samples that have no copyright restrictions.
"""

import argparse
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from skimage import data

from benchmarks.renderer import load_renderer
from benchmarks.wardrobe import Extra

_FIRST_SEED = 1000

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


def surface(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """Make the look of a wall or a floor: a photograph, shapes or plain paint, perhaps rough or lettered."""

    def piece(photograph: np.ndarray) -> np.ndarray:
        zoom = rng.uniform(0.3, 1.3)
        tile = cv2.resize(
            np.rot90(photograph, rng.choice([0, 0, 1, 2, 3])), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
        )
        whole = cv2.copyMakeBorder(tile, 0, height + 200, 0, width + 200, cv2.BORDER_REFLECT)
        return np.atleast_3d(whole[rng.integers(200) :, rng.integers(200) :][:height, :width] / 255)

    kind = rng.random()
    if kind < 0.3:
        picture = piece((data.coffee, data.chelsea, data.rocket, data.coins)[rng.integers(4)]()) * rng.uniform(
            0.6, 1.2, 3
        )
    elif kind < 0.75:
        picture = dead_leaves(rng, width, height)
    else:
        picture = cv2.resize(rng.uniform(0.15, 0.8) + rng.normal(0, 0.08, (2, 4, 3)), (width, height))
    if rng.random() < 0.55:
        picture = picture * (
            1 + rng.uniform(0.2, 1.8) * (2 * piece((data.grass, data.gravel, data.brick)[rng.integers(3)]()) - 1)
        )
    ink = np.zeros((height, width), np.uint8)
    for _ in range(rng.integers(6) * (rng.random() < 0.35)):
        words, place = "".join(map(chr, rng.integers(65, 123, 14))), rng.integers((width, height)).tolist()
        cv2.putText(
            ink, words, place, int(rng.integers(5)), size := rng.uniform(0.6, 4), 255, round(2.5 * size), cv2.LINE_AA
        )
    return (picture + ink[..., None] / 255 * (rng.choice([0.05, 0.95]) - picture)).clip(0, 1)


def furnished(quads: list[Quad], rng: np.random.Generator) -> list[Quad]:
    """Give a scene another wall and floor, and some furniture and posts."""
    quads = [*((corners, surface(rng, 1600, 520)) for corners, _ in quads[:2]), *quads[2:]]
    for _ in range(rng.integers(2, 8)):
        away, width, height = rng.uniform(5.5, 7.9), rng.uniform(0.25, 1.1) ** 2, rng.uniform(0.5, 3.5)
        left = rng.uniform(-0.5, 0.4) * away
        corners = [(left, away, height), (left + width, away, height), (left + width, away, 0), (left, away, 0)]
        quads.append((corners, surface(rng, round(120 * width), round(120 * height))))
    return quads


class Studio:
    """Renders one scene after another, by standing in for parts of the renderer."""

    def __init__(self, script: Path) -> None:
        self._renderer, self._body = load_renderer(script)
        self._own = {name: getattr(self._renderer, name) for name in ("Person", "scenery", "render_eye")}
        posed = self._renderer.Person.posed
        self._renderer.Person.posed = lambda person, seconds: posed(person, 1000 * seconds)
        self._renderer.FRAMES, self._renderer.SS = 2, 1

    def render(self, folder: Path, rng: np.random.Generator, *, is_varied: bool) -> None:
        scene, cast, light = random_scene(rng), list[Extra](), np.array([0, -0.6, 0.7]) + rng.normal(0, 0.6, 3)
        light *= rng.uniform(0.3, 0.9) / np.linalg.norm(light)
        blur, grain, gamma = rng.uniform((0.5, 0, 0.7), (1.3, 0.02, 1.3)) if is_varied else (0.5, 0, 1)
        smear = blur * rng.choice([1, 1, 1, 2]) if is_varied else blur

        def hire(model: Any, *_: Any) -> Extra:
            cast.append(Extra(self._renderer.torch, model, rng))
            return cast[-1]

        def film(bodies: Any, faces: np.ndarray, *rest: Any) -> Any:
            bodies = [one.dressed(body[0], faces, light) for one, body in zip(cast, bodies, strict=False)] or bodies
            picture, *truth = self._own["render_eye"](bodies, faces, *rest)
            picture = cv2.GaussianBlur(picture.clip(0, 1).astype(np.float32), (0, 0), smear, sigmaY=blur) ** gamma
            return picture + grain * rng.standard_normal((*picture.shape[:2], 1), np.float32), *truth

        vars(self._renderer).update(self._own, render_eye=film)
        if is_varied:
            vars(self._renderer).update(
                Person=hire, scenery=lambda *given: furnished(self._own["scenery"](*given), rng)
            )
            scene |= {} if "eye" in scene else {"eye": rng.uniform(0.8, 1.5), "focal": rng.uniform(560, 900)}
        self._renderer.SCENES["random"] = scene
        self._renderer.render("random", folder, self._body, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("renderer", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenes", type=int, default=400)
    asked = parser.parse_args()
    studio = Studio(asked.renderer)
    for seed in range(_FIRST_SEED, _FIRST_SEED + asked.scenes):
        if not ((folder := asked.folder / f"scene{seed}") / "people.json").exists():  # It is written last.
            studio.render(folder, np.random.default_rng(seed), is_varied=bool(seed % 4))


if __name__ == "__main__":
    main()
