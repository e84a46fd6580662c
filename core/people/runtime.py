"""Running a network: through OpenVINO on a processor, through torch on CUDA."""

import ctypes.util
import functools
import importlib
import tempfile
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import openvino as ov
from filelock import FileLock

from stereoroto.core.errors import InputError
from stereoroto.core.frozen import Frozen
from stereoroto.core.people.weights import Weights, cache_folder

Network = Callable[..., list[np.ndarray]]
"""Float32 arrays in, float32 arrays out."""

GRAPHS_VERSION = 1
"""Raise it when a module in `graphs` changes what it computes, so that cached conversions are made again."""


class Runtime(Frozen):
    """Where the networks run."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` is CUDA on a worker that has it."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` is the fastest that the device has: bfloat16, float16 or float32."""

    def on_cuda(self) -> bool:
        # Importing torch takes seconds and half a gigabyte, which a machine with no driver is spared.
        if self.device == "cpu" or (self.device == "auto" and not ctypes.util.find_library("cuda")):
            return False
        import torch

        if self.device == "cuda" and not torch.cuda.is_available():
            raise InputError('The settings ask for device = "cuda", but torch finds no GPU on this worker.')
        return bool(torch.cuda.is_available())


def load_networks(kind: str, weights: Weights, runtime: Runtime) -> Mapping[str, Network]:
    """The networks that `graphs.<kind>.build` makes of these weights, by name."""
    folder = weights.folder()
    if runtime.on_cuda():
        return torch_networks(kind, folder, "cuda", runtime)
    converted = cache_folder() / f"{kind}-{weights.digest}-{GRAPHS_VERSION}-{ov.__version__.split('-')[0]}"
    with FileLock(f"{converted}.lock"):
        if not converted.exists():
            _convert(kind, folder, converted)
    return {path.stem: openvino_network(path, runtime) for path in converted.glob("*.xml")}


def openvino_network(path: Path, runtime: Runtime) -> Network:
    # Dask gives each worker one core. Left alone, OpenVINO would take them all, and pin every worker to the first.
    options = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}
    exact = {"INFERENCE_PRECISION_HINT": "f32"} if runtime.precision == "float32" else {}
    request = _openvino().compile_model(path, "CPU", options | exact).create_infer_request()
    return lambda *inputs: list(request.infer([np.ascontiguousarray(x, np.float32) for x in inputs]).values())


def torch_networks(kind: str, folder: Path, device: str, runtime: Runtime) -> Mapping[str, Network]:
    import torch

    def network(module: Any) -> Network:
        def run(*inputs: np.ndarray) -> list[np.ndarray]:
            with torch.inference_mode(), torch.autocast(device, torch.bfloat16, runtime.precision == "auto"):
                outputs = module(*(torch.tensor(x, dtype=torch.float32, device=device) for x in inputs))
            return [output.float().cpu().numpy() for output in outputs]

        return run

    return {name: network(graph.to(device)) for name, graph in _build(kind, folder).items()}


@functools.cache
def _openvino() -> Any:
    return ov.Core()


def _build(kind: str, folder: Path) -> dict[str, Any]:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        graphs = importlib.import_module(f"stereoroto.core.people.graphs.{kind}").build(folder)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"The model in {folder} cannot be loaded as a {kind}: {str(error).splitlines()[0]}") from error
    return {name: graph.eval().requires_grad_(False) for name, graph in graphs.items()}


def _convert(kind: str, folder: Path, target: Path) -> None:
    import torch

    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, warnings.catch_warnings(action="ignore"):
        staged = Path(scratch) / "networks"
        for name, graph in _build(kind, folder).items():
            # A graph lists its inputs' shapes. A negative size may vary, and is traced at its absolute value.
            example = tuple(torch.zeros([abs(size) for size in shape]) for shape in graph.shapes)
            shapes = [[max(size, -1) for size in shape] for shape in graph.shapes]
            traced = torch.jit.trace(graph, example, check_trace=False)
            model = ov.convert_model(traced, example_input=example, input=shapes)
            ov.save_model(model, staged / f"{name}.xml", compress_to_fp16=False)
        staged.rename(target)
