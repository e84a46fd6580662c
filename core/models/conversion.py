"""Tracing a model for OpenVINO: `python -m stereoroto.core.models.conversion KIND FOLDER TARGET`."""

import sys
import tempfile
import warnings
from pathlib import Path

import openvino as ov
import torch

from stereoroto.core.base.errors import InputError
from stereoroto.core.models.torch_engine import build_graphs


def convert(kind: str, folder: Path, target: Path) -> None:
    """Trace each of a model's graphs, and save them all as the folder `target`, which appears in one step."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, warnings.catch_warnings(action="ignore"):
        staged = Path(scratch) / "networks"
        for name, graph in build_graphs(kind, folder).items():
            # A graph lists its inputs' shapes. A negative size may vary, and is traced at its absolute value.
            example = tuple(torch.zeros([abs(size) for size in shape]) for shape in graph.shapes)
            shapes = [[max(size, -1) for size in shape] for shape in graph.shapes]
            traced = torch.jit.trace(graph, example, check_trace=False)
            model = ov.convert_model(traced, example_input=example, input=shapes)
            ov.save_model(model, staged / f"{name}.xml", compress_to_fp16=False)
        staged.rename(target)


if __name__ == "__main__":
    try:
        convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    except InputError as error:
        sys.exit(str(error))
