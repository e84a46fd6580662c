"""Cryptomatte, after Psyop's specification 1.2: each pixel's people as pairs of id and coverage, the largest first."""

import json
from collections.abc import Iterable

import cv2
import mmh3
import numpy as np

from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.parts import PARTS
from stereoroto.core.export.exr_file import save_exr
from stereoroto.core.export.format import Format, NukeSetup, shot_by_shot
from stereoroto.core.export.nuke import node, position
from stereoroto.core.export.spec import Excerpt

LAYER, PARTS_LAYER = "crypto_people", "crypto_parts"
_PEOPLE_RANKS, _PARTS_RANKS = 2, 6
"""A pixel has at most two people. Each further rank would be empty, and take as long to write."""
_UNIT = np.arange(256, dtype=np.float32) / np.float32(255)


def id_of(name: str) -> int:
    """Hash a name to the bits of its float32 id, which must be neither subnormal, infinite nor NaN."""
    bits = mmh3.hash(name.encode(), signed=False)
    return bits ^ 1 << 23 if bits >> 23 & 255 in (0, 255) else bits


def write_cryptomatte(excerpt: Excerpt) -> None:
    """Write a layer of people and, if asked, one of parts. There `Anna/*` picks all of her, and `*/face` every face."""
    shot, names = excerpt.shot, excerpt.names
    shown = [(one, part) for one in names for part in shot.parts_in_view[one]] if excerpt.spec.parts else []
    titles = {(one, part): f"{names[one]}/{PARTS[part]}" for one, part in shown}
    header = _header(LAYER, names.values()) | (_header(PARTS_LAYER, titles.values()) if excerpt.spec.parts else {})
    for frame in excerpt.frames:
        for eye in excerpt.eyes:
            people = ((names[one], alpha) for one, alpha in shot.matte(frame, eye).alphas().items() if one in names)
            channels = _channels(LAYER, people, excerpt.film.size, _PEOPLE_RANKS)
            channels["A"] = channels[f"{LAYER}00.G"] + channels[f"{LAYER}00.A"]
            if excerpt.spec.parts:
                parts = ((titles[one, part], alpha) for one, part, alpha in shot.parts(frame, eye, list(names)))
                channels |= _channels(PARTS_LAYER, parts, excerpt.film.size, _PARTS_RANKS)
            save_exr(excerpt.path(eye=eye, frame=frame), excerpt, frame, channels, header)


def _header(layer: str, names: Iterable[str]) -> dict[str, str]:
    manifest = json.dumps({name: f"{id_of(name):08x}" for name in names}, ensure_ascii=False, separators=(",", ":"))
    facts = {"name": layer, "hash": "MurmurHash3_32", "conversion": "uint32_to_float32", "manifest": manifest}
    return {f"cryptomatte/{id_of(layer) >> 4:07x}/{name}": value for name, value in facts.items()}


def _channels(
    layer: str, mattes: Iterable[tuple[str, Patch]], size: tuple[int, int], depth: int
) -> dict[str, np.ndarray]:
    """Rank each pixel's mattes by coverage, of which it has at most `depth`. Each sinks past those that cover more."""
    ids, covers = (np.zeros((depth, *size[::-1]), kind) for kind in (np.float32, np.uint8))
    for name, alpha in mattes:
        own = np.full(alpha.values.shape, id_of(name), np.uint32).view(np.float32), alpha.values
        for held in zip(ids[:, *alpha.box.slices], covers[:, *alpha.box.slices], strict=True):
            if (wins := (own[1] > held[1]).view(np.uint8)).any():
                own = _exchanged(own[0], held[0], wins), _exchanged(own[1], held[1], wins)
    planes = (plane for pair in zip(ids, (cv2.LUT(one, _UNIT) for one in covers), strict=True) for plane in pair)
    return {f"{layer}{k // 4:02}.{'RGBA'[k % 4]}": plane for k, plane in enumerate(planes)}


def _exchanged(own: np.ndarray, held: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Put one picture's values into another on a mask, and give the first with those that they replaced."""
    rest = cv2.copyTo(held, where, own.copy())
    cv2.copyTo(own, where, held)
    return rest


def _pickers(excerpt: Excerpt) -> list[str]:
    """Make Nuke's Cryptomatte node, in which an artist picks people by name."""
    picks = {"Pick": LAYER} | ({"PickParts": PARTS_LAYER} if excerpt.spec.parts else {})
    return [
        node("Cryptomatte", cryptoLayer=picks[name], name=name, **position(k, 2)) for k, name in enumerate(picks, 3)
    ]


FORMAT = Format(
    template="{shot}/cryptomatte/{shot}_{eye}.{frame}.exr",
    write=shot_by_shot(write_cryptomatte),
    nuke=NukeSetup(pickers=_pickers),
    takes_parts=True,
)
