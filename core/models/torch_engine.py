"""Building a model's graphs in torch, and running them there."""

import importlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers.utils import logging

from stereoroto.core.base.errors import InputError
from stereoroto.core.models.network import Network

_LARGEST_BATCH = 16


def torch_networks(graphs: Mapping[str, Any], device: str, precision: str) -> dict[str, Network]:
    """Put a model's graphs on a device, to run in `float32`, `bfloat16` or `float16`."""
    label = f"{torch.device(device).type} {precision}"
    return {name: Network(_Batcher(graph.to(device), device, precision), label) for name, graph in graphs.items()}


class _Batcher:
    """Runs a graph on many calls at once. Those of one size are stacked, as many as the device has memory for."""

    def __init__(self, graph: Any, device: str, precision: str) -> None:
        self._graph, self._device, self._precision, self._most = graph, device, precision, _LARGEST_BATCH

    def __call__(self, calls: Sequence[Sequence[Any]]) -> list[list[Any]]:
        by_size, results = defaultdict[object, list[int]](list), dict[int, list[Any]]()
        for place, inputs in enumerate(calls):
            by_size[tuple(map(_shape, inputs))].append(place)
        for waiting in by_size.values():
            while batch := waiting[: self._most]:
                try:
                    results.update(zip(batch, self._run([calls[place] for place in batch]), strict=True))
                    del waiting[: len(batch)]
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        raise
                    self._most = len(batch) // 2
        ordered = [results[place] for place in range(len(calls))]
        if getattr(self._graph, "gives_embeddings", False):
            return ordered
        return [[output.cpu().numpy() for output in outputs] for outputs in ordered]

    def _run(self, calls: Sequence[Sequence[Any]]) -> list[list[Any]]:
        kind, is_reduced = torch.device(self._device).type, self._precision != "float32"
        reduced = getattr(torch, self._precision) if is_reduced else None
        with torch.inference_mode(), torch.autocast(kind, reduced, enabled=is_reduced):
            given = [list(map(self._tensor, inputs)) for inputs in calls]
            if len(given) == 1:
                return [[output.float() for output in self._graph(*given[0])]]
            outputs = torch.vmap(self._graph)(*map(torch.stack, zip(*given, strict=True)))
            return [list(own) for own in zip(*(output.float() for output in outputs), strict=True)]

    def _tensor(self, given: Any) -> Any:
        if isinstance(given, list):
            return torch.cat([self._tensor(part) for part in given])
        # A picture crosses to the device as bytes.
        return given if torch.is_tensor(given) else torch.tensor(given, device=self._device).float()


def _shape(given: Any) -> tuple[int, ...]:
    return (sum(map(len, given)), *given[0].shape[1:]) if isinstance(given, list) else tuple(given.shape)


def build_graphs(kind: str, folder: Path) -> dict[str, Any]:
    """Build the modules of `graphs.<kind>` from a folder of weights. Raises InputError if they do not fit."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        graphs = importlib.import_module(f"stereoroto.core.models.graphs.{kind}").build(folder)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"The model in {folder} cannot be loaded as a {kind}: {str(error).splitlines()[0]}") from error
    return {name: graph.eval().requires_grad_(False) for name, graph in graphs.items()}
