"""8-bit weights, for processors that multiply bytes quickly and have no bfloat16.

OpenVINO then rounds each row of activations as it meets it, so there is nothing to calibrate.
"""

from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features
from openvino import opset13 as op

_GROUP = 96
"""Activations that share a scale. It divides every width of SAM 2's encoder."""
OPTIONS = {"DYNAMIC_QUANTIZATION_GROUP_SIZE": _GROUP}


def pays() -> bool:
    """Tell whether 8-bit weights are the faster choice on this processor."""
    features = get_host_cpu_features()
    return bool((features.get("avx512vnni") or features.get("avxvnni")) and not features.get("avx512bf16"))


def round_weights(model: Any) -> None:
    """Round the weights of a model's linear layers to 8 bits, in place, with a scale and a zero for each output.

    A layer whose width the groups do not divide is left as it is.
    """
    for layer in model.get_ops():
        if layer.get_type_name() != "MatMul" or not layer.get_attributes()["transpose_b"]:
            continue
        source = layer.input_value(1).get_node()
        if source.get_type_name() != "Constant" or source.data.ndim != 2 or source.data.shape[1] % _GROUP:
            continue
        low, high = source.data.min(axis=1, keepdims=True, initial=0), source.data.max(axis=1, keepdims=True, initial=0)
        scale = np.maximum(high - low, 1e-12) / np.float32(255)
        zero = np.rint(-low / scale)
        levels = (np.rint(source.data / scale) + zero).clip(0, 255)
        stored = (op.convert(op.constant(part.astype(np.uint8)), np.float32) for part in (levels, zero))
        layer.input(1).replace_source_output(op.multiply(op.subtract(*stored), op.constant(scale)).output(0))
