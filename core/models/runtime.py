"""Loading a model's networks where they run best: through OpenVINO on a processor, through torch on CUDA.

Each engine is imported when it is first used, so a GPU machine needs no OpenVINO and a processor's worker no torch.
"""

from collections.abc import Mapping
from typing import Any, Literal

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.models.cards import Card, own_card, usable_cards
from stereoroto.core.models.network import GRAPHS_VERSION, Network
from stereoroto.core.models.weights import Weights


class Runtime(Frozen):
    """Where the networks run."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` is CUDA on a worker that has a seat on a card."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` is the fastest that the device has: bfloat16, float16, or else float32 with 8 bits where that pays."""

    @property
    def is_exact(self) -> bool:
        return self.precision == "float32"

    def card(self) -> Card | None:
        """Choose this process's GPU, or None for the processor. Raises InputError if it must have one and cannot."""
        if self.device == "cuda" and not usable_cards():
            raise InputError('The settings ask for device = "cuda", but torch finds no GPU for it on this worker.')
        return None if self.device == "cpu" else own_card(insist=self.device == "cuda")


def computed_by(runtime: Runtime) -> dict[str, Any]:
    """List what decides a network's output beside its weights, as ingredients of a fingerprint."""
    return {"network graphs": GRAPHS_VERSION, "precision": runtime.precision}


def load_networks(kind: str, weights: Weights, runtime: Runtime) -> Mapping[str, Network]:
    """Load the networks that `graphs.<kind>.build` makes of these weights, by name."""
    if card := runtime.card():
        from stereoroto.core.models.torch_engine import build_graphs, torch_networks

        precision = "float32" if runtime.is_exact else card.fastest_precision
        return torch_networks(build_graphs(kind, weights.folder()), card.device, precision)
    from stereoroto.core.models.openvino_engine import converted, openvino_network

    return {
        path.stem: openvino_network(path, exact=runtime.is_exact) for path in converted(kind, weights).glob("*.xml")
    }


def check_networks(kind: str, weights: Weights, runtime: Runtime) -> None:
    """Raise InputError for a model that cannot be loaded. A farm's GPUs may all be elsewhere, so CUDA is not tried."""
    if runtime.device == "cpu" or (runtime.device == "auto" and not usable_cards()):
        from stereoroto.core.models.openvino_engine import converted

        converted(kind, weights)  # Converting the model also shows that it loads.
