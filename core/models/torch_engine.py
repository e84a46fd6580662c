"""Building a model's graphs in torch, and running them there."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers.utils import logging

from stereoroto.core.base.errors import InputError
from stereoroto.core.models.network import Network


def torch_networks(kind: str, folder: Path, device: str, *, exact: bool) -> dict[str, Network]:
    """Load a model's networks onto a device: in float32 if they must be `exact`, and else in bfloat16."""

    def tensor(given: Any) -> Any:
        if isinstance(given, list):
            return torch.cat([tensor(part) for part in given])
        return given if torch.is_tensor(given) else torch.tensor(given, dtype=torch.float32, device=device)

    def network(module: Any) -> Network:
        def run(calls: Sequence[Sequence[Any]]) -> list[list[Any]]:
            with torch.inference_mode(), torch.autocast(device, torch.bfloat16, enabled=not exact):
                results = [[output.float() for output in module(*map(tensor, inputs))] for inputs in calls]
            if getattr(module, "gives_embeddings", False):
                return results
            return [[output.cpu().numpy() for output in outputs] for outputs in results]

        return Network(run, f"{device} {'float32' if exact else 'bfloat16'}")

    return {name: network(graph.to(device)) for name, graph in build_graphs(kind, folder).items()}


def build_graphs(kind: str, folder: Path) -> dict[str, Any]:
    """Build the modules of `graphs.<kind>` from a folder of weights. Raises InputError if they do not fit."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        graphs = importlib.import_module(f"stereoroto.core.models.graphs.{kind}").build(folder)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"The model in {folder} cannot be loaded as a {kind}: {str(error).splitlines()[0]}") from error
    return {name: graph.eval().requires_grad_(False) for name, graph in graphs.items()}
