"""Tracing a model for OpenVINO: `python -m stereoroto.core.models.conversion KIND FOLDER TARGET`."""

import sys
import tempfile
import warnings
from pathlib import Path

import openvino as ov
import torch
from torch.export import Dim

from stereoroto.core.base.errors import InputError
from stereoroto.core.models.torch_engine import build_graphs


def convert(kind: str, folder: Path, target: Path) -> None:
    """Trace each of a model's graphs, and save them all as the folder `target`, which appears in one step."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, warnings.catch_warnings(action="ignore"):
        staged = Path(scratch) / "networks"
        for name, graph in build_graphs(kind, folder).items():
            # A graph lists its inputs' shapes. A negative size may vary, and is traced at its absolute value.
            example = tuple(torch.zeros([abs(size) for size in shape]) for shape in graph.shapes)
            varying = [{axis: Dim.AUTO for axis, size in enumerate(shape) if size < 0} for shape in graph.shapes]
            # Left alone, export tries to solve what it has assumed of the sizes, and fails on their divisions.
            program = torch.export.export(
                graph, example, dynamic_shapes=varying, prefer_deferred_runtime_asserts_over_guards=True
            )
            model = ov.convert_model(program, input=[[max(size, -1) for size in shape] for shape in graph.shapes])
            ov.save_model(model, staged / f"{name}.xml", compress_to_fp16=False)
        staged.rename(target)


if __name__ == "__main__":
    try:
        convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    except InputError as error:
        sys.exit(str(error))
