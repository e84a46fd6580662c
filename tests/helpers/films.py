"""The smallest films that still give the flows something to do, and ways to see what a run did to a store."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fsspec.implementations.local import LocalFileSystem

import stereoroto
from stereoroto.core.models import weights
from tests.helpers.forms import write_sequence
from tests.helpers.scenes import numbered, twins

CONFIG = 'quality = "draft"\nbatch = 4\n[track]\npixels = 25600\n[detect]\npixels = {pixels}\n'
"""The networks' time goes with the pixels that they are shown, and these suit people of this size."""
_MARKER = re.compile(r"shots/[\w-]+/(\w+)/\w+/\d+/zarr\.json$")


@dataclass(frozen=True)
class Footage:
    folder: Path
    eyes: tuple[Path, ...]

    @property
    def config(self):
        return self.folder / "settings.toml"

    @property
    def cuts(self):
        return self.folder / "cuts.csv"

    def arguments(self, store):
        return [*map(str, self.eyes), "-o", str(store), "--config", str(self.config), "--cuts", str(self.cuts)]

    def run(self, store, scheduler, *, changes=None, **options):
        settings = stereoroto.load_settings(self.config, changes)
        return stereoroto.run(
            *self.eyes, store=store, settings=settings, cuts=self.cuts, scheduler=scheduler, **options
        )


def film(folder, eyes, lengths, *, pixels):
    """`lengths` are of the shots, by name. Frames count from 1001."""
    footage = Footage(folder, tuple(folder / eye for eye in ("left", "right")[: len(eyes)]))
    for path, pictures in zip(footage.eyes, eyes, strict=True):
        path.mkdir(parents=True)
        write_sequence(path, pictures)
    starts = 1001 + np.cumsum([0, *lengths.values()])
    footage.cuts.write_text("name,start\n" + "".join(f"{n},{s}\n" for n, s in zip(lengths, starts, strict=False)))
    footage.config.write_text(CONFIG.format(pixels=pixels))
    return footage


def peopled(folder, **lengths):
    """Two people in stereo, at 320×180."""
    return film(folder, twins(count=sum(lengths.values()), step=1), lengths, pixels=256 * 144)


def deserted(folder, **lengths):
    """Nobody, in one eye, at 64×48."""
    return film(folder, [list(numbered(sum(lengths.values())))], lengths, pixels=128 * 128)


def pose_model(folder, version):
    """BlazePose in a folder. Bytes after its end give it another digest, as retraining would."""
    folder.mkdir(exist_ok=True)
    network = next(weights.resolve(weights.BLAZEPOSE).folder().glob("*.tflite"))
    with Path(shutil.copyfile(network, folder / "pose.partial")).open("ab") as file:
        file.write(bytes(4 * version))
    (folder / "pose.partial").replace(folder / "pose.tflite")
    return folder


def markers(store, system=None):
    """Each finished batch's marker, by path. It has the CPU time to the nanosecond, so computing again changes it."""
    system = system or LocalFileSystem()
    paths = [path for path in system.find(str(store)) if _MARKER.search(path)]
    return {path: json.loads(content) for path, content in system.cat(paths).items()} if paths else {}


def stage_of(marker):
    return _MARKER.search(marker)[1]


def computed_since(before, after):
    """The stages."""
    return {stage_of(path) for path, marker in after.items() if before.get(path) != marker}


def labels(store):
    """(frame, eye, y, x), through the whole film."""
    result = stereoroto.open(store)
    return np.array([[shot.labels(frame, eye) for eye in result.film.eyes] for shot in result for frame in shot.frames])


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
