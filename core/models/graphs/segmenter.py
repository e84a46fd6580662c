"""SAM 2's video tracker, cut down to a window around one person.

SAM 2 is trained on a 1024² canvas, and its masks worsen when that canvas is shrunk, because every positional encoding
is then squeezed with it. Here the canvas keeps its size and only its middle is computed: each encoding is the one that
the same token would have in a full frame. The cost then follows the person's area, not the picture's.

Coordinates are in tokens (16 pixels), from the middle of the window, which is the middle of the canvas.

People of different sizes go in one batch by being padded with zeros, which attention is kept from seeing.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Sam2VideoModel
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from stereoroto.core.models.graphs.hiera import pyramid
from stereoroto.core.models.graphs.loading import pretrained

CANVAS = 64
"""The canvas's side, in tokens."""
_FINE, _MEDIUM, _COARSE = (1, 32, -112, -80), (1, 64, -56, -40), (1, 256, -28, -20)


def build(folder: Path) -> dict[str, nn.Module]:
    sam = pretrained(Sam2VideoModel, folder)
    return {"encode": Encode(sam), "prompt": Prompt(sam), "recall": Recall(sam), "memorise": Memorise(sam)}


class Encode(nn.Module):
    """A window's RGB pixels, 0 to 255 → features at strides 4, 8 and 16. Sides are multiples of 32, up to 1024."""

    shapes = ((1, -448, -320, 3),)
    gives_embeddings = True

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.backbone, self.neck = sam.vision_encoder.backbone, sam.vision_encoder.neck
        self.fine, self.medium = sam.mask_decoder.conv_s0, sam.mask_decoder.conv_s1
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]))
        self.register_buffer("deviation", 255 * torch.tensor([0.229, 0.224, 0.225]))
        self.register_buffer("position", self.backbone._get_pos_embed((4 * CANVAS, 4 * CANVAS)).detach())

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        height, width = pixels.shape[1] // 32 * 8, pixels.shape[2] // 32 * 8
        state = self.backbone.patch_embed(((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2))
        # The encoding repeats every 8 patches, in step with the first attention windows.
        top, left = (4 * CANVAS - height) // 16 * 8, (4 * CANVAS - width) // 16 * 8
        position = self.position.narrow(1, top, height).narrow(2, left, width)
        # Nothing is cut off, but export learns from this that the sides can be halved three times.
        state = state.narrow(1, 0, height).narrow(2, 0, width)
        fine, medium, coarse, _ = pyramid(self.backbone, self.neck, state + position)
        return self.fine(fine), self.medium(medium), coarse


class _Grid(NamedTuple):
    places: Tensor
    """The (x, y) of each token's centre, row by row."""
    hiding: Tensor | None

    @classmethod
    def of(cls, coarse: Tensor) -> _Grid:
        ones = (coarse != 0).any(1).float()
        x, y = (ones.cumsum(axis) - (ones.sum(axis, keepdim=True) + 1) / 2 for axis in (2, 1))
        return cls(torch.stack([x, y], -1).flatten(1, 2), _hiding(_rows(coarse)))


class Decode(nn.Module):
    """Features and prompts → four masks at stride 4, each one's expected IoU and pointer, and the presence logit."""

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.decoder, self.prompts, self.pointer = sam.mask_decoder, sam.prompt_encoder, sam.object_pointer_proj

    def forward(self, fine: Tensor, medium: Tensor, coarse: Tensor, prompts: Tensor, grid: _Grid) -> tuple[Tensor, ...]:
        decoder, (height, width) = self.decoder, coarse.shape[2:]
        queries = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight])
        queries = torch.cat([queries.expand(coarse.shape[0], -1, -1), prompts], 1)
        tokens, picture = self._mixed(queries, _rows(coarse) + self.prompts.no_mask_embed.weight, grid)
        picture = picture.transpose(1, 2).reshape(-1, 256, height, width)
        picture = decoder.activation(decoder.upscale_layer_norm(decoder.upscale_conv1(picture) + medium))
        picture = decoder.activation(decoder.upscale_conv2(picture) + fine)
        filters = torch.stack([mlp(tokens[:, 2 + k]) for k, mlp in enumerate(decoder.output_hypernetworks_mlps)], 1)
        masks = (filters @ picture.flatten(2)).reshape(-1, 4, 4 * height, 4 * width)
        quality, presence = decoder.iou_prediction_head(tokens[:, 1]), decoder.pred_obj_score_head(tokens[:, 0])
        return masks, quality, self.pointer(tokens[:, 2:6]), presence

    def _mixed(self, queries: Tensor, picture: Tensor, grid: _Grid) -> tuple[Tensor, Tensor]:
        """Run SAM's two-way transformer. Its own `forward` would let the last attention see the padding."""
        transformer, hiding = self.decoder.transformer, None if grid.hiding is None else grid.hiding[:, None]
        position = self.prompts.shared_embedding(grid.places / CANVAS + 0.5)[:, None]
        tokens, queries, picture = queries[:, None], queries[:, None], picture[:, None]
        for layer in transformer.layers:
            tokens, picture, _ = layer(tokens, picture, queries, position, hiding)
        last, _ = transformer.final_attn_token_to_image(tokens + queries, picture + position, picture, hiding)
        return transformer.layer_norm_final_attn(tokens + last)[:, 0], picture[:, 0]


class Prompt(nn.Module):
    """Decode from points, as rows of (x, y, kind): 0 is not the person, 1 is, 2 and 3 are a box's corners."""

    shapes = (_FINE, _MEDIUM, _COARSE, (1, -2, 3))
    padded = 3

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.decode, self.no_memory = Decode(sam), sam.no_memory_embedding

    def forward(self, fine: Tensor, medium: Tensor, coarse: Tensor, points: Tensor) -> tuple[Tensor, ...]:
        encoder = self.decode.prompts
        prompts = encoder.shared_embedding(points[..., :2] / CANVAS + 0.5) + encoder.point_embed(points[..., 2].long())
        prompts = torch.cat([prompts, encoder.not_a_point_embed.weight.expand(points.shape[0], -1, -1)], 1)
        return self.decode(fine, medium, coarse + self.no_memory.reshape(1, -1, 1, 1), prompts, _Grid.of(coarse))


class Recall(nn.Module):
    """Decode from memory: tokens with rows of (x, y, age), and pointers with their ages. The anchor's age is 0."""

    shapes = (_FINE, _MEDIUM, _COARSE, (1, -700, 64), (1, -700, 3), (1, -3, 256), (1, -3))
    padded = 5

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.decode, self.attention = Decode(sam), sam.memory_attention
        self.pointer_age = sam.temporal_positional_encoding_projection_layer
        # SAM keeps the anchor's encoding last, after those of ages 1 to 6.
        self.register_buffer("token_age", sam.memory_temporal_positional_encoding.detach()[:, 0, 0].roll(1, 0))

    def forward(
        self,
        fine: Tensor,
        medium: Tensor,
        coarse: Tensor,
        tokens: Tensor,
        places: Tensor,
        pointers: Tensor,
        ages: Tensor,
    ) -> tuple[Tensor, ...]:
        grid, count = _Grid.of(coarse), coarse.shape[0]
        # A pointer is read as four tokens that have no place, and so are not rotated.
        pointers = pointers.reshape(count, -1, 64)
        pointer_ages = self.pointer_age(get_1d_sine_pe(ages / 15, 256)).repeat(1, 1, 4).reshape(count, -1, 64)
        values, (places, token_ages) = torch.cat([tokens, pointers], 1), places.split(2, -1)
        keys = values + torch.cat([_sine(places, 64) + self.token_age[token_ages[..., 0].long()], pointer_ages], 1)
        here = self._rotation(grid.places + (CANVAS - 1) / 2)
        there = self._rotation(torch.cat([places + (CANVAS - 1) / 2, torch.zeros_like(pointers[..., :2])], 1))

        state, hiding = _rows(coarse) + 0.1 * _sine(grid.places, 256), _hiding(values)
        for layer in self.attention.layers:
            normal = layer.layer_norm1(state)
            state = state + _attend(layer.self_attn, (normal, normal, normal), here, here, grid.hiding)
            state = state + _attend(
                layer.cross_attn_image, (layer.layer_norm2(state), keys, values), here, there, hiding
            )
            state = state + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(state))))
        recalled = self.attention.layer_norm(state).transpose(1, 2).reshape(coarse.shape)
        return self.decode(
            fine, medium, recalled, self.decode.prompts.not_a_point_embed.weight.expand(count, 2, -1), grid
        )

    def _rotation(self, places: Tensor) -> tuple[Tensor, Tensor]:
        angles = (places[..., None] * self.attention.rotary_emb.inv_freq).flatten(2)
        return angles.cos(), angles.sin()


class Memorise(nn.Module):
    """Coarse features and a mask's logits at stride 4 → a memory token for each coarse feature."""

    shapes = (_COARSE, (1, 1, -112, -80))
    gives_embeddings = True

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.encoder = sam.memory_encoder
        self.scale, self.bias = sam.config.sigmoid_scale_for_mem_enc, sam.config.sigmoid_bias_for_mem_enc

    def forward(self, coarse: Tensor, logits: Tensor) -> tuple[Tensor, ...]:
        mask = functional.interpolate(logits, scale_factor=4.0, mode="bilinear").sigmoid()
        return (self.encoder(coarse, mask * self.scale + self.bias)[0].permute(0, 2, 3, 1),)


def _rows(coarse: Tensor) -> Tensor:
    return coarse.flatten(2).transpose(1, 2)


def _hiding(rows: Tensor) -> Tensor | None:
    """Make what attention adds to its logits so as not to see padding. A trace is for one call, which has none."""
    return None if torch.compiler.is_exporting() else torch.where(rows.any(-1), 0.0, -math.inf)[:, None]


def _sine(places: Tensor, size: int) -> Tensor:
    """SAM's sine encoding of places on the canvas: y then x, with sines and cosines interleaved."""
    periods = 10000 ** (torch.arange(size // 4, device=places.device) / (size // 4))
    angles = ((places.flip(-1) + (CANVAS + 1) / 2) * (2 * math.pi / CANVAS))[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(2)


def _attend(
    attention: Any,
    given: tuple[Tensor, Tensor, Tensor],
    here: tuple[Tensor, Tensor],
    there: tuple[Tensor, Tensor],
    hiding: Tensor | None,
) -> Tensor:
    """One head of attention with rotary positions, which may be anywhere and need not fill a grid."""
    queries, keys, values = given
    queries, keys = _rotated(attention.q_proj, queries, *here), _rotated(attention.k_proj, keys, *there)
    # The weights sum to 1, so the values can be projected after they are mixed, while they are still narrow.
    logits = queries * attention.scaling @ keys.transpose(1, 2)
    mixed = (logits if hiding is None else logits + hiding).softmax(-1) @ values
    return attention.o_proj(attention.v_proj(mixed))


def _rotated(projection: nn.Linear, state: Tensor, cosine: Tensor, sine: Tensor) -> Tensor:
    """SAM turns neighbouring channels as pairs. Interleaving them again is slow, and changes no dot product."""
    x, y = (functional.linear(state, projection.weight[k::2], projection.bias[k::2]) for k in (0, 1))
    return torch.cat([x * cosine - y * sine, y * cosine + x * sine], -1)
