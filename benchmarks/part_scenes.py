"""Add the true body parts to the rendered scenes of a seed, as `parts_left` and `parts_right`.

    python -m benchmarks.part_scenes RENDERER.py FOLDER SEED

FOLDER is what the renderer made of that seed. A triangle belongs to the part of its first corner's strongest bone, and
a pixel holds the part's place in `PARTS`.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.renderer import load_renderer
from stereoroto.core.base.parts import PARTS
from tests.helpers.scenes import EYES

_BONES = {
    "head": ("head", "eye", "neck03"),
    "upper_arm": ("upperarm",),
    "forearm": ("lowerarm",),
    "hand": ("wrist", "finger", "metacarpal"),
    "thigh": ("upperleg",),
    "shin": ("lowerleg",),
    "foot": ("foot", "toe"),
}


def part_of(bone: str) -> int:
    part = next((part for part, prefixes in _BONES.items() if bone.startswith(prefixes)), "torso")
    return PARTS.index(part if part in PARTS else f"{'left' if bone.endswith('.L') else 'right'}_{part}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("renderer", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("seed", type=int)
    asked = parser.parse_args()
    renderer, body = load_renderer(asked.renderer)
    strongest = body.vertex_bone_indices.gather(1, body.vertex_bone_weights.argmax(1, keepdim=True))[:, 0].numpy()
    of_vertex, drawn = np.array(list(map(part_of, body.bone_labels)))[strongest], list[np.ndarray]()
    width, height = renderer.W, renderer.H

    def draw_parts(
        bodies: Any, faces: np.ndarray, _: Any, camera: np.ndarray, focal: float, shift: Any, *__: Any
    ) -> Any:
        def project(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            x, away, up = (points - camera).T
            return np.column_stack([width / 2 + focal * x / away, height / 2 - focal * up / away]) + shift, away

        depth, parts = np.full((height, width), 1e9), np.zeros((height, width), np.int32)
        for xy, away in (project(vertices) for vertices, _ in bodies):
            for part in np.unique(of_vertex):
                # The renderer's labels are those of each pixel's top left quarter.
                own, nothing = faces[of_vertex[faces[:, 0]] == part], np.empty((len(xy), 0))
                renderer.rasterise(xy + 0.25, away, nothing, own, part, depth, np.empty((height, width, 0)), parts)
        drawn.append(parts.astype(np.uint8))
        return np.zeros((2, 2, 3)), drawn[-1], depth, project

    renderer.render_eye, renderer.write_movie = draw_parts, lambda *_: None
    for place, scene in enumerate(renderer.SCENES):
        with tempfile.TemporaryDirectory() as scratch:
            renderer.render(scene, Path(scratch), body, np.random.default_rng([asked.seed, place]))
        for count, parts in enumerate(drawn):
            (folder := asked.folder / scene / f"parts_{EYES[count % 2]}").mkdir(exist_ok=True)
            cv2.imwrite(str(folder / f"{count // 2:06}.png"), parts)
        drawn.clear()


if __name__ == "__main__":
    main()
