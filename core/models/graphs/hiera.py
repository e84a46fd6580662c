"""SAM 2's picture encoder, on transformers' layers.

Their own `forward` makes attention weights and positional encodings that nothing reads, and its arithmetic of sizes
takes torch minutes to export.
"""

from typing import Any

from torch import Tensor
from torch.nn import functional


def pyramid(backbone: Any, neck: Any, state: Tensor) -> list[Tensor]:
    """Take embedded patches (n, y, x, channel) to each stage's features (n, channel, y, x), the finest first."""
    levels: list[Tensor] = []
    for index, block in enumerate(backbone.blocks):
        state = _transformed(block, state)
        if index in backbone.stage_ends:
            levels.append(neck.convs[-1 - len(levels)](state.permute(0, 3, 1, 2)))
    for level in reversed(range(len(levels) - 1)):
        if level in neck.fpn_top_down_levels:
            levels[level] = levels[level] + functional.interpolate(levels[level + 1], scale_factor=2.0)
    return levels


def _transformed(block: Any, state: Tensor) -> Tensor:
    """Run one block. The first of a stage halves the sides and widens the channels."""
    normal = block.layer_norm1(state)
    if block.dim != block.dim_out:
        state = _pooled(block.proj(normal), block.query_stride)
    mixed = _in_windows(block.attn, normal, block.window_size) if block.window_size else _attended(block.attn, normal)
    state = state + block.attn.proj(mixed[:, : state.shape[1], : state.shape[2]])
    return state + block.mlp(block.layer_norm2(state))


def _in_windows(attention: Any, state: Tensor, side: int) -> Tensor:
    """Attend within squares. Zeros fill up the last row and column of them, and the result keeps those places."""
    count, height, width, channels = state.shape
    rows, columns = (height + side - 1) // side, (width + side - 1) // side
    padded = functional.pad(state, (0, 0, 0, columns * side - width, 0, rows * side - height))
    windows = padded.reshape(count, rows, side, columns, side, channels).transpose(2, 3)
    mixed = _attended(attention, windows.reshape(count * rows * columns, side, side, channels))
    _, side, _, channels = mixed.shape
    mixed = mixed.reshape(count, rows, columns, side, side, channels).transpose(2, 3)
    return mixed.reshape(count, rows * side, columns * side, channels)


def _attended(attention: Any, state: Tensor) -> Tensor:
    queries, keys, values = attention.qkv(state).chunk(3, -1)
    queries = _pooled(queries, attention.query_stride)
    heads = (
        one.flatten(1, 2).unflatten(2, (attention.num_attention_heads, -1)).transpose(1, 2)
        for one in (queries, keys, values)
    )
    return functional.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(queries.shape)


def _pooled(state: Tensor, stride: Any) -> Tensor:
    return functional.max_pool2d(state.permute(0, 3, 1, 2), stride).permute(0, 2, 3, 1) if stride else state
