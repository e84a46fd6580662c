"""Loading a model's networks where they run best: through OpenVINO on a processor, through torch on CUDA.

Each engine is imported when it is first used, so a GPU machine needs no OpenVINO and a processor's worker no torch.
"""

import ctypes.util
import importlib
from collections.abc import Mapping
from typing import Any, Literal

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.models.network import GRAPHS_VERSION, Network
from stereoroto.core.models.weights import Weights


class Runtime(Frozen):
    """Where the networks run."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` is CUDA on a worker that has it."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` is the fastest that the device has: bfloat16, float16, or else float32 with 8 bits where that pays."""

    @property
    def is_exact(self) -> bool:
        return self.precision == "float32"

    def on_cuda(self) -> bool:
        """Tell whether this machine runs the networks on CUDA. Raises InputError if it must and cannot."""
        if self.device == "cuda" and not has_cuda():
            raise InputError('The settings ask for device = "cuda", but torch finds no GPU on this worker.')
        return self.device != "cpu" and has_cuda()


def has_cuda() -> bool:
    # Importing torch takes seconds and half a gigabyte, which a machine with no driver is spared.
    return bool(ctypes.util.find_library("cuda") and importlib.import_module("torch").cuda.is_available())


def computed_by(runtime: Runtime) -> dict[str, Any]:
    """List what decides a network's output beside its weights, as ingredients of a fingerprint."""
    return {"network graphs": GRAPHS_VERSION, "precision": runtime.precision}


def load_networks(kind: str, weights: Weights, runtime: Runtime) -> Mapping[str, Network]:
    """Load the networks that `graphs.<kind>.build` makes of these weights, by name."""
    if runtime.on_cuda():
        from stereoroto.core.models.torch_engine import torch_networks

        return torch_networks(kind, weights.folder(), "cuda", exact=runtime.is_exact)
    from stereoroto.core.models.openvino_engine import converted, openvino_network

    return {
        path.stem: openvino_network(path, exact=runtime.is_exact) for path in converted(kind, weights).glob("*.xml")
    }


def check_networks(kind: str, weights: Weights, runtime: Runtime) -> None:
    """Raise InputError for a model that cannot be loaded. A farm's GPUs may all be elsewhere, so CUDA is not tried."""
    if runtime.device == "cpu" or (runtime.device == "auto" and not has_cuda()):
        from stereoroto.core.models.openvino_engine import converted

        converted(kind, weights)  # Converting the model also shows that it loads.
