"""Running a network: through OpenVINO on a processor, through torch on CUDA."""

import ctypes.util
import functools
import importlib
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import openvino as ov
from filelock import FileLock

from stereoroto.core.errors import InputError
from stereoroto.core.frozen import Frozen
from stereoroto.core.people import eight_bits
from stereoroto.core.people.weights import Weights, cache_folder

Network = Callable[..., list[np.ndarray]]
"""Float32 arrays in, float32 arrays out."""

GRAPHS_VERSION = 2
"""Raise it when a module in `graphs` changes what it computes, so that cached conversions are made again."""


class Runtime(Frozen):
    """Where the networks run."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` is CUDA on a worker that has it."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` is the fastest that the device has: bfloat16, float16, or else float32 with 8 bits where that pays."""

    def on_cuda(self) -> bool:
        if self.device == "cuda" and not has_cuda():
            raise InputError('The settings ask for device = "cuda", but torch finds no GPU on this worker.')
        return self.device != "cpu" and has_cuda()


def has_cuda() -> bool:
    # Importing torch takes seconds and half a gigabyte, which a machine with no driver is spared.
    return bool(ctypes.util.find_library("cuda") and importlib.import_module("torch").cuda.is_available())


def load_networks(kind: str, weights: Weights, runtime: Runtime) -> Mapping[str, Network]:
    """The networks that `graphs.<kind>.build` makes of these weights, by name."""
    if runtime.on_cuda():
        return torch_networks(kind, weights.folder(), "cuda", runtime)
    return {path.stem: openvino_network(path, runtime) for path in converted(kind, weights).glob("*.xml")}


def converted(kind: str, weights: Weights) -> Path:
    """The folder of a model's OpenVINO networks, which are made once on each machine."""
    target = cache_folder() / f"{kind}-{weights.digest}-{GRAPHS_VERSION}-{ov.__version__.split('-')[0]}"
    with FileLock(f"{target}.lock"):
        if not target.exists():
            # In a process of its own, which takes torch and two gigabytes with it when it ends.
            command = [sys.executable, "-m", "stereoroto.core.people.conversion", kind, weights.folder(), target]
            ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
            if ended.returncode:
                cause = (ended.stderr.strip().splitlines() or [f"exit status {ended.returncode}"])[-1]
                raise InputError(f"The {kind} {weights.source} cannot be converted for OpenVINO: {cause}")
    return target


def openvino_network(path: Path, runtime: Runtime) -> Network:
    # Dask gives each worker one core. Left alone, OpenVINO would take them all, and pin every worker to the first.
    options: dict[str, Any] = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}
    model = _openvino().read_model(path)
    if runtime.precision == "float32":
        options["INFERENCE_PRECISION_HINT"] = "f32"
    elif path.stem == "encode" and eight_bits.pays():
        eight_bits.round_weights(model)
        options |= eight_bits.OPTIONS
    request = _openvino().compile_model(model, "CPU", options).create_infer_request()
    return lambda *inputs: list(request.infer([np.ascontiguousarray(x, np.float32) for x in inputs]).values())


def torch_networks(kind: str, folder: Path, device: str, runtime: Runtime) -> Mapping[str, Network]:
    import torch

    def network(module: Any) -> Network:
        def run(*inputs: np.ndarray) -> list[np.ndarray]:
            with torch.inference_mode(), torch.autocast(device, torch.bfloat16, runtime.precision == "auto"):
                outputs = module(*(torch.tensor(x, dtype=torch.float32, device=device) for x in inputs))
            return [output.float().cpu().numpy() for output in outputs]

        return run

    return {name: network(graph.to(device)) for name, graph in build_graphs(kind, folder).items()}


@functools.cache
def _openvino() -> Any:
    return ov.Core()


def build_graphs(kind: str, folder: Path) -> dict[str, Any]:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        graphs = importlib.import_module(f"stereoroto.core.people.graphs.{kind}").build(folder)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"The model in {folder} cannot be loaded as a {kind}: {str(error).splitlines()[0]}") from error
    return {name: graph.eval().requires_grad_(False) for name, graph in graphs.items()}
