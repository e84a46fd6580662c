"""The edge network as a matter, with ViTMatte after it if the settings name one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from stereoroto.core.backends.protocols import Needs
from stereoroto.core.base.matte import Matte
from stereoroto.core.matting.refining import refine
from stereoroto.core.matting.settings import MatteSettings
from stereoroto.core.matting.sharing import share_out
from stereoroto.core.matting.views import View
from stereoroto.core.matting.vitmatte import rematted
from stereoroto.core.models.network import Network
from stereoroto.core.models.runtime import Runtime, check_networks, computed_by, load_networks
from stereoroto.core.models.weights import EDGES, EDGES_FILE, Weights, resolve

_STEPS = -3, 3, -6, 6, -1, 1, -2, 2, -4, 4, -5, 5
"""To other frames, the most useful first. In three frames a person has moved off the background, and changed little."""


@dataclass(frozen=True)
class NeuralMatter:
    weights: Weights
    runtime: Runtime
    settings: MatteSettings

    needs = Needs()

    def ingredients(self) -> dict[str, Any]:
        settings = self.settings.model_dump(exclude={"sweeps"})
        return {"matte settings": settings, "matte model": self.weights.digest, **computed_by(self.runtime)}

    def check(self) -> None:
        for kind, weights in _models(self.weights).items():
            check_networks(kind, weights, self.runtime)

    def other_views(self, frame: int, eye: int, frames: range, eyes: int) -> list[tuple[int, int]]:
        across = [(frame, 1 - eye)] if eyes == 2 and self.settings.other_eye else []
        count = self.settings.other_frames and self.settings.other_frames + 1 - len(across)
        return across + [(frame + step, eye) for step in _STEPS if frame + step in frames][:count]

    def matte(self, own: View, others: Sequence[View], order: Sequence[int]) -> Matte:
        networks = _networks(self.weights, self.runtime)

        def find_alpha(people: Collection[int] | None, wanted: np.ndarray | None) -> np.ndarray:
            # Someone behind is not still as scenery is. In other frames, their hair would pass for the front's.
            shown = [other.cutout(people) for other in others if people is None or other.frame == own.frame]
            alpha = refine(networks["refine"], own.cutout(people), shown, wanted)
            return rematted(networks["matte"], own.picture.source, alpha) if "matte" in networks else alpha

        return share_out(find_alpha, own.labels, order)


def _models(weights: Weights) -> dict[str, Weights]:
    """List the models to load, by kind. ViTMatte gets its trimap from the edge network."""
    is_ours = (weights.folder() / EDGES_FILE).exists()
    return {"edges": weights} if is_ours else {"edges": resolve(EDGES), "vitmatte": weights}


@lru_cache(maxsize=1)
def _networks(weights: Weights, runtime: Runtime) -> Mapping[str, Network]:
    loaded = (load_networks(kind, one, runtime) for kind, one in _models(weights).items())
    return {name: network for networks in loaded for name, network in networks.items()}
