"""The files that the page loads for a shot. Data are scripts, since a page opened from a disk may load nothing else.

The footage's folder outlasts a fix:
<k>.mp4                        batch k
<frame>-<eye>.png              the plate. Frames count from the shot's first

The result's folder is new with each result:
shot.js, poster.jpg
<k>.js                         batch k's outlines and timecodes
<frame>-<eye>.js               the mattes and poses
<frame>-<eye>.<layer>.js       parts, splines, or the mattes of the earlier result of that edition
"""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from stereoroto.core.base.files import whole_file
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.pipeline.manifests import place_of
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.review import proxies, stills
from stereoroto.core.store.reading import ShotResult

VERSION = 2
"""Raise it with any change to what a shot's folders hold."""
_BATCH = re.compile(r"(\d{1,6})\.(js|mp4)")
_STILL = re.compile(r"(\d{1,9})-(left|right)\.(?:(\w+)\.)?(js|png)")
_OF_THE_RIGHT_EYE = "eyes disagree", "right eye unsure"


def folder_of(shot: ShotResult) -> str:
    """Name the result's folder. The name changes whenever its files would."""
    return f"{shot.place:07}-{fingerprint(footage_folder_of(shot), shot.edition)}"


def footage_folder_of(shot: ShotResult) -> str:
    pictures = place_of(shot), str(shot.film.rate), shot.shot.scan, shot.is_in_place or shot.edition
    return f"{shot.place:07}-{fingerprint(VERSION, pictures, shot.result.batch)}"


def earlier_of(shot: ShotResult) -> ShotResult | None:
    """Open the result that this one replaced, if it lies on the same pictures."""
    results = (ShotResult(shot.store, shot.whole, one) for one in shot.store.record(shot.whole).earlier[:1])
    return next((one for one in results if shot.is_in_place and one.is_in_place and one.frames == shot.frames), None)


def doubted_stills(shot: ShotResult) -> list[str]:
    """Name a frame and an eye for each doubt, as in 12-left."""
    eyes = ((one, shot.film.eyes[: 1 + (one.reason in _OF_THE_RIGHT_EYE)]) for one in shot.doubts)
    return sorted({f"{doubt.shown_on - shot.frames.start}-{eye}" for doubt, own in eyes for eye in own})


def written_files(shot: ShotResult) -> list[list[str]]:
    """List what a written folder has of a shot, in groups that are each worth a task."""
    own, footage, earlier = folder_of(shot), footage_folder_of(shot), earlier_of(shot)
    groups = [[f"{footage}/{k}.mp4", f"{own}/{k}.js"] for k in range(len(shot.batches))]
    groups[0] += [f"{own}/shot.js", f"{own}/poster.jpg"]
    for still in doubted_stills(shot):
        group = groups[int(still.partition("-")[0]) // len(shot.batches[0])]
        group += [f"{footage}/{still}.png", f"{own}/{still}.js"]
        group += [f"{own}/{still}.{earlier.edition}.js"] if earlier else []
    return groups


def write_file(shot: Shot, path: Path) -> None:
    """Write the file that has the name of `path`. Raises LookupError if a shot has none such."""
    if path.suffix == ".mp4" and (found := _BATCH.fullmatch(path.name)):
        proxies.write_proxy(shot.film, shot.batches[int(found[1])], path)
        return
    made = content(shot, path.name)
    with whole_file(path) as unfinished:
        unfinished.write_bytes(made)


def is_still(name: str) -> bool:
    return bool(_STILL.fullmatch(name))


def content(shot: Shot, name: str) -> bytes:
    """Make any file but a movie. Raises LookupError if a shot has none such."""
    if name == "poster.jpg":
        return proxies.poster(shot)
    if name == "shot.js":
        return _script(proxies.details(shot) | {"stills": doubted_stills(shot)})
    if found := _BATCH.fullmatch(name):
        return _script(proxies.batch_outlines(shot, shot.batches[int(found[1])]))
    if not (found := _STILL.fullmatch(name)):
        raise LookupError(name)
    frame, eye = shot.frames[int(found[1])], shot.film.eyes[found[2] == "right"]
    if found[4] == "png":
        return stills.plate(shot, frame, eye)
    layers: dict[str | None, Callable[..., Any]] = {None: partial(stills.mattes, shot)}
    layers |= {"parts": partial(stills.parts, shot), "splines": partial(stills.splines, shot)}
    if found[3] not in layers and (earlier := earlier_of(shot)):
        layers[earlier.edition] = partial(stills.mattes, earlier)
    return _script(layers[found[3]](frame, eye))


def _script(data: Any) -> bytes:
    return f"document.currentScript.data={json.dumps(data, separators=(',', ':'))}\n".encode()
