"""The renderer's person, made as varied as people in a street: in build, dress, hair, light and posture."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

Turns = dict[str, tuple[float, float, float]]
_SIDES = ("L", 1), ("R", -1)


class Extra:
    """Takes the place of the renderer's `Person`. Each posture is new, whatever the time."""

    def __init__(self, torch: Any, model: Any, rng: np.random.Generator) -> None:
        self._torch, self._model, self._rng = torch, model, rng
        self._shape = dict.fromkeys(model.phenotype_labels, 0.5) | {"gender": rng.uniform(), "muscle": rng.uniform()}
        self._shape |= {"weight": rng.uniform(0.2, 1), "height": rng.uniform(0.35, 0.55), "age": rng.uniform(0.4, 0.9)}
        self.rest = model(phenotype_kwargs=self._shape)["vertices"][0].numpy()
        strongest = model.vertex_bone_indices.gather(1, model.vertex_bone_weights.argmax(1, keepdim=True))[:, 0]
        self._bones = np.array(model.bone_labels)[strongest.numpy()]
        self._dress()

    def _on(self, *prefixes: str) -> np.ndarray:
        return np.any([np.char.startswith(self._bones, prefix) for prefix in prefixes], axis=0)

    def _cloth(self) -> np.ndarray:
        return (self._rng.choice([0.08, 0.2, 0.45, 0.9]) * self._rng.uniform(0.5, 1.3, 3)).clip(0, 1)

    def _folds(self, size: float) -> np.ndarray:
        waves = self._rng.normal(0, 1 / size, (3, 8)) * [[1], [1], [self._rng.uniform(0.2, 1)]]
        return np.sin(self.rest @ waves + self._rng.uniform(0, 6.28, 8)).sum(axis=1) / 2

    def _dress(self) -> None:
        rng, on, (across, back, up) = self._rng, self._on, self.rest.T
        top = on("spine", "clavicle", "breast", *("shoulder", "upperarm01", "upperarm", "lowerarm")[: rng.integers(5)])
        self._has_skirt, head = rng.random() < 0.25, on("head")
        legs = ("upperleg", "lowerleg")[: 1 if self._has_skirt or rng.random() < 0.25 else 2]
        bottom = on("root", "pelvis", "spine05", *legs)
        self._hair = head & ((up > up.max() - 0.07) | (back > np.quantile(back[head], rng.uniform(0.75, 0.88))))
        self._hair_length = rng.choice([0, 0, 0.08, 0.25])
        self.colour = np.tile(np.array([0.87, 0.66, 0.54]) * rng.uniform(0.3, 1.05), (len(up), 1))
        self.colour[top] = self._cloth()
        pattern = rng.choice([np.abs(across) < 0.06, np.sin(up * 40) > 0, self._folds(0.06) > 0.6, *[up < -9] * 4])
        self.colour[top & pattern] = self._cloth()
        self.colour[bottom] = self.colour[top][0] if rng.random() < 0.25 else self._cloth()
        self.colour[on("foot", "toe")], self.colour[on("eye")] = self._cloth(), 0.12
        self.colour[self._hair] = np.array([0.3, 0.22, 0.13]) * rng.choice([0.2, 0.5, 1, 2.2])
        self.cloth = (top | bottom | self._hair) * rng.uniform(0, 0.6) ** 2
        folds = 1 + 0.45 * self._folds(0.04)
        self._looseness = (top * rng.uniform(0.003, 0.03) + bottom * rng.uniform(0.003, 0.03)) * folds
        self._looseness += self._hair * rng.uniform(0.005, 0.03) + on("foot", "toe") * 0.01
        if rng.random() < 0.2:
            bag = on("spine01", "spine02", "spine03") & (back > np.median(back[top]) + 0.03) & (np.abs(across) < 0.13)
            self._looseness, self.colour[bag] = self._looseness + 0.11 * bag, self._cloth()

    def posed(self, _: float) -> Any:
        pose = self._torch.eye(4).repeat(1, self._model.bone_count, 1, 1)
        for bone, vector in self._posture().items():
            turn = Rotation.from_euler("xyz", vector) if bone == "root" else Rotation.from_rotvec(vector)
            pose[0, self._model.bone_labels.index(bone), :3, :3] = self._torch.tensor(turn.as_matrix())
        return self._model(pose_parameters=pose, phenotype_kwargs=self._shape, pose_parameterization="local-ref")

    def _posture(self) -> Turns:
        """Stand, walk, run, sit or dance, facing any way."""
        rng = self._rng
        kind = rng.choice(["stand", "walk", "run", "sit", "dance"], p=[0.22, 0.3, 0.18, 0.1, 0.2])
        stride = {"walk": 0.45, "run": 0.8, "dance": 0.5}.get(kind, 0.08) * np.sin(rng.uniform(0, 6.28))
        lively = 1 if kind in ("run", "dance") else 0.35
        lean = rng.uniform(0, 0.5) if kind in ("run", "sit") else rng.normal(0, 0.1 * lively)
        facing = rng.normal(0, 0.7) if rng.random() < 0.3 else rng.uniform(-np.pi, np.pi)
        turns = {"root": (lean / 2, rng.normal(0, 0.12 * lively), facing)}
        turns |= {
            "spine03": (lean / 2, *rng.normal(0, 0.15 * lively, 2)),
            "neck02": (*rng.normal(0, [0.15, 0.08, 0.4]),),
        }
        for side, sign in _SIDES:
            is_raised = rng.random() < (0.8 if kind == "dance" else 0.15)
            lowered = rng.uniform(-1.7, 0.4) if is_raised else rng.uniform(0.5 - 0.4 * lively, 0.7)
            turns[f"upperarm01.{side}"] = (rng.normal(-0.8 * sign * stride, 0.3 * lively), sign * lowered, 0)
            turns[f"lowerarm01.{side}"] = (rng.uniform(-1.1 if is_raised or lively == 1 else -0.1, 0.55), 0, 0)
            hip, knee = (-1.4, 1.4) if kind == "sit" else (sign * stride - lean, rng.uniform(0, 1.1) * lively)
            turns[f"upperleg01.{side}"] = (
                hip - 0.3 * knee * (kind != "sit"),
                sign * (0.1 - rng.uniform(0, 0.4) * lively**2),
                0,
            )
            turns[f"lowerleg01.{side}"] = (knee, 0, 0)
        return turns

    def dressed(self, vertices: np.ndarray, faces: np.ndarray, light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Hang the clothes and the hair on a posed body, and light it. Gives what the renderer draws."""
        vertices = vertices + _normals(vertices, faces) * self._looseness[:, None]
        nape = (self.rest[:, 2].max() - self.rest[:, 2] - 0.06).clip(0, 0.1) / 0.1
        vertices[:, 2] -= self._hair * nape * self._hair_length
        if self._has_skirt:
            # Each ring of the thighs moves out to one circle around both.
            thighs = np.flatnonzero(self._on("upperleg"))
            for k, ring in enumerate(np.array_split(thighs[np.argsort(-self.rest[thighs, 2])], 6)):
                away = vertices[ring, :2] - (middle := vertices[ring, :2].mean(axis=0))
                lengths = np.linalg.norm(away, axis=1, keepdims=True)
                vertices[ring, :2] = middle + away / (lengths + 1e-6) * (0.6 * lengths.max() + 0.07 + 0.008 * k)
        shade = 1 - np.linalg.norm(light) * 0.8 + (_normals(vertices, faces) @ light).clip(0)
        return vertices, np.column_stack([self.colour * shade[:, None], self.rest, self.cloth])


def _normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    corners = vertices[faces]
    each = np.repeat(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), 3, axis=0)
    normals = np.column_stack([np.bincount(faces.ravel(), axis, len(vertices)) for axis in each.T])
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)
