"""Building a model's graphs in torch, and running them there."""

import importlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.utils import logging

from stereoroto.core.base.errors import InputError
from stereoroto.core.models.network import Network

_LARGEST_BATCH = 16


def torch_networks(graphs: Mapping[str, Any], device: str, precision: str) -> dict[str, Network]:
    """Put a model's graphs on a device, to run in `float32`, `bfloat16` or `float16`."""
    label = f"{torch.device(device).type} {precision}"
    # Left alone, cuDNN rounds float32 to ten bits.
    torch.backends.cudnn.allow_tf32 = False
    for layer in (layer for graph in graphs.values() for layer in graph.to(device).modules()):
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            layer.to(getattr(torch, precision))  # Autocast would do this again for every call.
    return {
        name: Network(_Batcher(graph, device, precision), label, torch.cuda.empty_cache)
        for name, graph in graphs.items()
    }


class _Batcher:
    """Runs a graph on many calls at once, as many as the device has memory for.

    Calls go together if their inputs have the same shapes, but for the graph's first `padded` inputs, which get zeros.
    """

    def __init__(self, graph: Any, device: str, precision: str) -> None:
        self._graph, self._device, self._precision, self._most = graph, device, precision, _LARGEST_BATCH

    def __call__(self, calls: Sequence[Sequence[Any]]) -> list[list[Any]]:
        by_size, done = defaultdict[object, list[int]](list), list[tuple[list[int], list[Tensor]]]()
        for place, inputs in enumerate(calls):
            by_size[tuple(one.shape for one in inputs[getattr(self._graph, "padded", 0) :])].append(place)
        for waiting in by_size.values():
            while batch := waiting[: self._most]:
                try:
                    done.append((batch, self._run([calls[place] for place in batch])))
                    del waiting[: len(batch)]
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        raise
                    self._most = len(batch) // 2
        results, stays = dict[int, list[Any]](), getattr(self._graph, "gives_embeddings", False)
        for batch, outputs in done:
            fetched = outputs if stays else [output.cpu().numpy() for output in outputs]
            results |= {place: [one[row : row + 1] for one in fetched] for row, place in enumerate(batch)}
        return [results[place] for place in range(len(calls))]

    def _run(self, calls: Sequence[Sequence[Any]]) -> list[Tensor]:
        kind, is_reduced = torch.device(self._device).type, self._precision != "float32"
        reduced = getattr(torch, self._precision) if is_reduced else None
        with torch.inference_mode(), torch.autocast(kind, reduced, enabled=is_reduced):
            inputs = (_stacked(list(map(self._tensor, column))) for column in zip(*calls, strict=True))
            return [output.float() for output in self._graph(*inputs)]

    def _tensor(self, given: Any) -> Tensor:
        if isinstance(given, list):
            return torch.cat(given, 1)
        # A picture crosses to the device as bytes.
        return torch.as_tensor(given, device=self._device).float()


def _stacked(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their first axis. Zeros make up for what each lacks at the end of its other axes."""
    if len(tensors) == 1:
        return tensors[0]
    whole = tensors[0].new_zeros(len(tensors), *np.max([one.shape[1:] for one in tensors], axis=0))
    for row, one in zip(whole, tensors, strict=True):
        row[*map(slice, one.shape[1:])] = one[0]
    return whole


def build_graphs(kind: str, folder: Path) -> dict[str, Any]:
    """Build the modules of `graphs.<kind>` from a folder of weights. Raises InputError if they do not fit."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        graphs = importlib.import_module(f"stereoroto.core.models.graphs.{kind}").build(folder)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"The model in {folder} cannot be loaded as a {kind}: {str(error).splitlines()[0]}") from error
    return {name: graph.eval().requires_grad_(False) for name, graph in graphs.items()}
