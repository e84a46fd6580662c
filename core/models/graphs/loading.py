"""Loading one of transformers' models, whole or not at all."""

from pathlib import Path
from typing import Any


def pretrained(kind: Any, folder: Path) -> Any:
    """Left alone, transformers makes up any weights that the files lack, and may run kernels from the hub."""
    options = {"output_loading_info": True, "ignore_mismatched_sizes": True, "use_kernels": False}
    model, report = kind.from_pretrained(folder, **options)
    if lacking := len(report["missing_keys"]) + len(report["mismatched_keys"]):
        raise ValueError(f"it lacks {lacking} of the weights of a {type(model).__name__}.")
    return model
