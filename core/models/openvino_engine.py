"""Running networks on a processor, through OpenVINO."""

import functools
import mmap
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
from filelock import FileLock

from stereoroto.core.base.caches import cache_folder
from stereoroto.core.base.errors import InputError
from stereoroto.core.models import eight_bits
from stereoroto.core.models.network import GRAPHS_VERSION, Network
from stereoroto.core.models.weights import Weights, file_digest

_FORMATS = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}
_KERNELS, _OWN_KERNELS = 250, {"refine": 5000, "prompt": 32, "recall": 32, "memorise": 16}
"""How many compiled kernels are kept. Each size of input makes some, and OpenVINO's default keeps gigabytes of them.

The edge network's sizes are few and come again, and compiling for one takes twice as long as running it. The tracker's
follow a person's outline and seldom come again, so it keeps little more than one call's kernels, at a megabyte each.
The memory encoder's take 6 MB for each size.
"""


def converted(kind: str, weights: Weights) -> Path:
    """Find the folder of a model's OpenVINO networks. They are converted once on each machine, and again if damaged."""
    target = cache_folder() / f"{kind}-{weights.digest}-{GRAPHS_VERSION}-{ov.__version__.split('-')[0]}"
    listed = target / "checksums"
    with FileLock(f"{target}.lock"):
        if not (listed.exists() and listed.read_bytes() == _checksums(target)):
            shutil.rmtree(target, ignore_errors=True)
            # In a process of its own, which takes torch and two gigabytes with it when it ends.
            command = [sys.executable, "-m", "stereoroto.core.models.conversion", kind, weights.folder(), target]
            ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
            if ended.returncode:
                cause = (ended.stderr.strip().splitlines() or [f"exit status {ended.returncode}"])[-1]
                raise InputError(f"The {kind} {weights.source} cannot be converted for OpenVINO: {cause}")
            listed.write_bytes(_checksums(target))
    return target


def _checksums(folder: Path) -> bytes:
    return "".join(f"{file_digest(path).hex()}  {path.name}\n" for path in sorted(folder.glob("*.*"))).encode()


def openvino_network(path: Path, *, exact: bool) -> Network:
    """Compile a network for one thread: in float32 if it must be `exact`, and else in the fastest precision."""
    # Dask gives each worker one core. Left alone, OpenVINO would take them all, and pin every worker to the first.
    options: dict[str, Any] = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}
    (model, weights), is_rounded = _read(path), not exact and path.stem == "encode" and eight_bits.pays()
    options["CPU_RUNTIME_CACHE_CAPACITY"] = _OWN_KERNELS.get(path.stem, _KERNELS)
    if exact:
        options["INFERENCE_PRECISION_HINT"] = "f32"
    if is_rounded:
        eight_bits.round_weights(model)
        options |= eight_bits.OPTIONS
    compiled = _core().compile_model(model, "CPU", options)
    request, number_format = compiled.create_infer_request(), compiled.get_property("INFERENCE_PRECISION_HINT")

    def run(calls: Sequence[Sequence[Any]]) -> list[list[np.ndarray]]:
        return [list(request.infer([_array(x) for x in inputs], share_inputs=True).values()) for inputs in calls]

    def release() -> None:
        compiled.release_memory()
        if weights:  # OpenVINO has packed its own copy, and any page that it wants comes back.
            weights.madvise(mmap.MADV_DONTNEED)

    precision = "int8" if is_rounded else _FORMATS[number_format.get_type_name()]
    return Network(run, f"cpu {precision}", release)


def _read(path: Path) -> tuple[Any, mmap.mmap | None]:
    """Read a network. For one of OpenVINO's own, also give the mapping of the file that has its weights."""
    if path.suffix != ".xml":
        return _core().read_model(path), None
    with path.with_suffix(".bin").open("rb") as file:
        weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    tensor = ov.Tensor(np.frombuffer(weights, np.uint8), shared_memory=True)
    return _core().read_model(path.read_text("utf-8"), tensor), weights


def _array(given: Any) -> np.ndarray:
    return np.ascontiguousarray(np.concatenate(given, axis=1) if isinstance(given, list) else given, np.float32)


@functools.cache
def _core() -> Any:
    return ov.Core()
