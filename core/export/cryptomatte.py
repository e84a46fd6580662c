"""Cryptomatte, after Psyop's specification 1.2: each pixel's people as pairs of id and coverage, the largest first."""

import json

import mmh3
import numpy as np

from stereoroto.core.base.matte import Matte
from stereoroto.core.export.exr import save_exr
from stereoroto.core.export.order import Clip

LAYER = "crypto_people"
_RANKS = 6
"""A pixel has at most two people, but readers expect the usual six."""


def id_of(name: str) -> int:
    """The bits of a name's float32 id, which must be neither subnormal, infinite nor NaN."""
    bits = mmh3.hash(name.encode(), signed=False)
    return bits ^ 1 << 23 if bits >> 23 & 255 in (0, 255) else bits


def write_cryptomatte(clip: Clip) -> None:
    ids = np.zeros(2**16, np.uint32)
    ids[list(clip.names)] = [id_of(name) for name in clip.names.values()]
    manifest = {name: f"{ids[person]:08x}" for person, name in clip.names.items()}
    facts = {"name": LAYER, "hash": "MurmurHash3_32", "conversion": "uint32_to_float32"}
    facts["manifest"] = json.dumps(manifest, ensure_ascii=False, separators=(",", ":"))
    header = {f"cryptomatte/{id_of(LAYER) >> 4:07x}/{name}": value for name, value in facts.items()}
    for frame in clip.frames:
        for eye in clip.order.eyes:
            channels = _channels(clip.shot.matte(frame, eye), ids.view(np.float32))
            save_exr(clip.path(eye=eye, frame=frame), clip, frame, channels, header)


def _channels(matte: Matte, ids: np.ndarray) -> dict[str, np.ndarray]:
    """The background, and anyone whose id is 0, takes no rank."""
    owner, other = ids[matte.owner], ids[matte.other]
    most, rest = (255 - matte.share) / np.float32(255), matte.share * (other != 0) / np.float32(255)
    other[rest == 0] = 0
    owned = owner != 0
    ranked = [np.where(owned, owner, other), np.where(owned, most, rest), np.where(owned, other, 0), rest * owned]
    ranked += [np.zeros_like(most)] * (2 * _RANKS - len(ranked))
    channels = {f"{LAYER}{k // 4:02}.{'RGBA'[k % 4]}": values for k, values in enumerate(ranked)}
    return channels | {"A": ranked[1] + ranked[3]}
