"""Cryptomatte, after Psyop's specification 1.2: each pixel's people as pairs of id and coverage, the largest first."""

import json

import mmh3
import numpy as np

from stereoroto.core.base.matte import Matte
from stereoroto.core.export.exr_file import save_exr
from stereoroto.core.export.format import Format, NukeSetup, shot_by_shot
from stereoroto.core.export.nuke import node, position
from stereoroto.core.export.spec import Excerpt

LAYER = "crypto_people"
_RANKS = 6
"""A pixel has at most two people, but readers expect the usual six."""


def id_of(name: str) -> int:
    """Hash a name to the bits of its float32 id, which must be neither subnormal, infinite nor NaN."""
    bits = mmh3.hash(name.encode(), signed=False)
    return bits ^ 1 << 23 if bits >> 23 & 255 in (0, 255) else bits


def write_cryptomatte(excerpt: Excerpt) -> None:
    ids = np.zeros(2**16, np.uint32)
    ids[list(excerpt.names)] = [id_of(name) for name in excerpt.names.values()]
    manifest = {name: f"{ids[person]:08x}" for person, name in excerpt.names.items()}
    facts = {"name": LAYER, "hash": "MurmurHash3_32", "conversion": "uint32_to_float32"}
    facts["manifest"] = json.dumps(manifest, ensure_ascii=False, separators=(",", ":"))
    header = {f"cryptomatte/{id_of(LAYER) >> 4:07x}/{name}": value for name, value in facts.items()}
    for frame in excerpt.frames:
        for eye in excerpt.eyes:
            channels = _channels(excerpt.shot.matte(frame, eye), ids.view(np.float32))
            save_exr(excerpt.path(eye=eye, frame=frame), excerpt, frame, channels, header)


def _channels(matte: Matte, ids: np.ndarray) -> dict[str, np.ndarray]:
    """Rank each pixel's people by coverage. The background, and anyone whose id is 0, takes no rank."""
    owner, other = ids[matte.owner], ids[matte.other]
    most, rest = (255 - matte.share) / np.float32(255), matte.share * (other != 0) / np.float32(255)
    other[rest == 0] = 0
    owned = owner != 0
    ranked = [np.where(owned, owner, other), np.where(owned, most, rest), np.where(owned, other, 0), rest * owned]
    ranked += [np.zeros_like(most)] * (2 * _RANKS - len(ranked))
    channels = {f"{LAYER}{k // 4:02}.{'RGBA'[k % 4]}": values for k, values in enumerate(ranked)}
    return channels | {"A": ranked[1] + ranked[3]}


def _pickers(excerpt: Excerpt) -> list[str]:
    """Make Nuke's Cryptomatte node, in which an artist picks people by name."""
    return [node("Cryptomatte", cryptoLayer=LAYER, name="Pick", **position(3, 2))]


FORMAT = Format(
    template="{shot}/cryptomatte/{shot}_{eye}.{frame}.exr",
    write=shot_by_shot(write_cryptomatte),
    nuke=NukeSetup(pickers=_pickers),
)
