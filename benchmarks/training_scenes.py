"""Many short, varied clip folders to train the classic models on.

    python -m benchmarks.training_scenes RENDERER.py FOLDER [--scenes 160]

The renderer is the script that made tests/clips. Its five scenes show each body in one place and a narrow range of
poses, so here it is given random scenes of two frames that lie far apart in time. The seeds start at 1000.
"""

import argparse
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("renderer", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenes", type=int, default=160)
    asked = parser.parse_args()
    spec = importlib.util.spec_from_file_location("renderer", asked.renderer)
    assert spec and spec.loader
    spec.loader.exec_module(renderer := importlib.util.module_from_spec(spec))
    renderer.torch.set_grad_enabled(False)
    body = renderer.anny.Anny().to(dtype=renderer.torch.float32)

    posed = renderer.Person.posed
    renderer.Person.posed = lambda person, seconds: posed(person, 1000 * seconds)
    renderer.FRAMES = 2
    for seed in range(1000, 1000 + asked.scenes):
        rng = np.random.default_rng(seed)
        renderer.SCENES["random"] = random_scene(rng)
        renderer.render("random", asked.folder / f"scene{seed}", body, rng)


if __name__ == "__main__":
    main()
