"""A record of what every stage computes, to catch a change of output that comes with no change of version.

    make record-outputs

rewrites the record, and refuses if an output has changed and no version has. Every stage runs on a few small frames
with each back end. Another processor rounds differently, so each array is kept as a few numbers that are compared
within a tolerance. That is far tighter with the kind of processor and the libraries that made the record. A change
that is slighter, or that these frames do not bring out, goes unnoticed.
"""

import json
import platform
import re
import sys
import tempfile
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from scipy.special import expit

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import seen
from stereoroto.core.fixes.kinds import MaskAnchor, Name, Region
from stereoroto.core.models.network import GRAPHS_VERSION
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.settings import choices, load_settings
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.pipeline.tables import unpack_tracks
from stereoroto.core.store.fixes import add_fix
from stereoroto.core.store.reading import FilmResult
from tests.helpers.forms import write_sequence
from tests.helpers.scenes import EYES, TESTS, TWINS, twins_exemplar, twins_truth
from tests.helpers.stores import empty_store, run_stages

RECORD = TESTS / "core/pipeline/outputs.json"
BACK_ENDS = ("neural", "classic", "exemplar")
GRAPHS = "graphs"
"""Among the stages' versions, the name of GRAPHS_VERSION."""

_SIZE, _FRAMES = (320, 180), 6
_SETTINGS = {
    "batch": 4,
    "media": {"swap_eyes": False},
    "runtime": {"device": "cpu", "precision": "float32"},
    "detect": {"pixels": 384 * 224},
    "track": {"pixels": 256**2},
}
_PROJECTIONS = 4
_MEAN_TOLERANCE = 0.015
"""For an array's mean size and its mean step from one value to the next, as a share of each."""
_TABLE_TOLERANCE, _PICTURE_TOLERANCE = 0.01, 0.25
"""For the distance between two arrays, as a share of their norm. It is the root of the share of pixels changed."""
_PICTURES = 10_000
"""An array of more values than this holds pictures."""
_ALIKE = 0.02
"""The share of those tolerances that holds where the arithmetic is the record's."""
_LIBRARIES = ("av", "highspy", "numba", "numpy", "opencv-python-headless", "openvino", "scikit-image", "scipy")
_UNSTEADY_NOTES = ("seconds", "precisions", "files")


def versions():
    return {name: stage.version for name, stage in STAGES.items()} | {GRAPHS: GRAPHS_VERSION}


def arithmetic():
    """Hash what decides how this machine rounds: its kind of processor, and the libraries that compute."""
    processor = get_host_cpu_name(), get_host_cpu_features().flatten(), cv2.getCPUFeaturesLine(), cv2.ipp.useIPP()
    return fingerprint(processor, platform.libc_ver(), [version(name) for name in _LIBRARIES])


def run_back_end(back_end, folder):
    """Run every stage on two batches of the twins, under a name and a region fix, and give the store."""
    eyes = [write_sequence(folder / eye, _exact_pictures(eye)) for eye in EYES]
    exemplar = str(twins_exemplar(folder, _SIZE)) if back_end == "exemplar" else None
    chosen = choices("standard", "classic" if back_end == "classic" else None, exemplar)
    store = empty_store(folder / "store", *eyes, load_settings(None, _SETTINGS | chosen))
    (shot,), person = store.root.shots, twins_truth(0, _SIZE)[0] == 1
    who = (MaskAnchor.of(0, Patch(Box(0, 0, *_SIZE), person.astype(np.float32)), _SIZE),)
    legs = person & (np.arange(_SIZE[1]) > 120)[:, None]
    add_fix(store, shot, Name(frame=0, summary="name", who=who, name="Zoë"))
    add_fix(store, shot, Region(frame=0, summary="remove", kind="remove", eye="left", who=who), legs * np.uint8(255))
    run_stages(store)
    return store


def _exact_pictures(eye):
    """Decode with OpenCV's conversion to RGB, since FFmpeg's differs between processors."""
    with av.open(TWINS / f"{eye}.mp4") as movie:
        planes = [frame.to_ndarray(format="yuv420p") for frame in islice(movie.decode(video=0), _FRAMES)]
    return [
        cv2.resize(cv2.cvtColor(one, cv2.COLOR_YUV2RGB_I420), _SIZE, interpolation=cv2.INTER_AREA) for one in planes
    ]


def digest_store(store):
    """Digest every volume, column and note of a store's one shot, by `stage/name`."""
    (shot,) = FilmResult(store.location)
    return {
        f"{stage}/{name}": digest
        for stage, output in shot.outputs.items()
        for name, digest in _digest_output(output).items()
    }


def _digest_output(output):
    batches = {f"{batch.start:07}" for batch in output.batches}
    volumes = sorted(set(output.keys.names(output.path)) - batches - {"zarr.json"})
    arrays = {name: [output.volume(name)[...]] for name in volumes}
    words = []
    for batch in output.batches:
        for name, column in _aligned(output.table(batch)).items():
            arrays.setdefault(name, []).append(column)
        notes = {name: note for name, note in output.notes(batch).items() if name not in _UNSTEADY_NOTES}
        leaves = list(_leaves(notes))
        # The hashes in a fix's key depend on where the footage lies.
        words += [re.sub("-[0-9a-f]{16}", "", leaf) for leaf in leaves if isinstance(leaf, str)]
        arrays.setdefault("notes", []).append([leaf for leaf in leaves if not isinstance(leaf, str)])
    digests = {name: digest_array(np.concatenate([np.ravel(one) for one in parts])) for name, parts in arrays.items()}
    return digests | {"words": " ".join(sorted(set(words)))}


def _aligned(table):
    """Lay a table's masks on the whole picture, so that a box which grows by a pixel does not shift all the values."""
    if "logits" not in table:
        return table
    masks = [key.mask for track in unpack_tracks(table).values() for key in seen(track).values()]
    return table | {"logits": [expit(mask.over(Box(0, 0, *_SIZE))) for mask in masks]}


def _leaves(note):
    if isinstance(note, dict):
        note = sorted(note.items())
    if isinstance(note, list | tuple):
        for part in note:
            yield from _leaves(part)
    else:
        yield "null" if note is None else note


def digest_array(values):
    """Give the count, the mean size, the mean step, the norm and some random projections of a flat array.

    Two arrays' projections differ by about the distance between the arrays, wherever the differences lie.
    """
    values = np.nan_to_num(values.astype(np.float64), nan=-1)
    if not values.any():
        return [len(values)]
    signs = (np.random.PCG64(seed).random_raw(len(values)) % 2 * 2.0 - 1 for seed in range(_PROJECTIONS))
    means = np.abs(values).mean(), np.abs(np.diff(values, prepend=0)).mean()
    numbers = (*means, np.linalg.norm(values), *(values @ own for own in signs))
    return [len(values), *(float(f"{number:.5g}") for number in numbers)]


def difference(then, now):
    """Measure how far two digests are apart, in tolerances."""
    if then == now:
        return 0.0
    if not (isinstance(then, list) and isinstance(now, list)) or len(then) != len(now) or then[0] != now[0]:
        return np.inf
    (count, *means, norm), projections = then[:4], then[4:]
    of_means = np.abs(np.divide(now[1:3], means) - 1).max() / _MEAN_TOLERANCE
    distance = np.sqrt(np.mean(np.subtract(now[4:], projections) ** 2)) / norm
    return max(of_means, distance / (_PICTURE_TOLERANCE if count > _PICTURES else _TABLE_TOLERANCE))


def counting_versions(store):
    """Name the versions that count for each stage: its own, the graphs' if it runs any, and those of its inputs."""
    recipe, found = Recipe.of(store, store.root.shots[0]), {}
    for name, stage in STAGES.items():
        own = {name, GRAPHS} if "network graphs" in stage.ingredients(recipe) else {name}
        found[name] = own.union(*(found[before] for before in stage.all_inputs(recipe)))
    return found


def raised(record):
    """Name the versions that are above the record's. A new stage's is."""
    return {name for name, number in versions().items() if number > record["versions"].get(name, 0)}


def unexplained(record, back_end, store):
    """List a store's outputs that differ from the record, though no version that counts for their stage has risen."""
    then, now = record["outputs"][back_end], digest_store(store)
    limit, risen = _ALIKE if record["arithmetic"] == arithmetic() else 1, raised(record)
    checked = {stage for stage, counting in counting_versions(store).items() if not counting & risen}
    names = (name for name in now | then if name.partition("/")[0] in checked)
    return [name for name in names if difference(then.get(name), now.get(name)) > limit]


def complaint(back_end, names):
    return (
        f"With the {back_end} back end these outputs have changed, and no version has: {', '.join(names)}. Raise the"
        " version of the first of these stages, or GRAPHS_VERSION if a graph changed; then run `make record-outputs`."
    )


def rewrite(path, stores):
    """Record the stores' outputs, which are by back end. Exits if one has changed and no version has."""
    record = json.loads(path.read_text())
    for back_end, store in stores.items():
        if back_end in record["outputs"] and (names := unexplained(record, back_end, store)):
            sys.exit(complaint(back_end, names))
    outputs = {back_end: digest_store(store) for back_end, store in stores.items()}
    # An array to a line, so that a diff shows which have changed.
    tables = (
        f'"{back_end}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(one)}' for name, one in own.items()) + "\n}"
        for back_end, own in outputs.items()
    )
    head = f'"versions": {json.dumps(versions())},\n"arithmetic": "{arithmetic()}",\n'
    path.write_text("{" + head + '"outputs": {\n' + ",\n".join(tables) + "}}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rewrite(RECORD, {name: run_back_end(name, Path(scratch, name)) for name in BACK_ENDS})
    print(f"Wrote {RECORD}.")
