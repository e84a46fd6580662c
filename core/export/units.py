"""An export, split into units that can each be written alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frames import batches
from stereoroto.core.base.people import EVERYONE
from stereoroto.core.export.formats import load_format
from stereoroto.core.export.nuke import script_file, write_script
from stereoroto.core.export.spec import Excerpt, ExportSpec
from stereoroto.core.media.editorial.selection import frame_spans
from stereoroto.core.pipeline.manifests import Manifest, place_of, recording
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.records import Result

VERSION = 4
"""Raise it with any change to the code that changes an exported file."""
_BATCH = 48


@dataclass(frozen=True)
class ExportUnit:
    """The files that one task writes.

    It names its results, so a shot that switches to a new one meanwhile is not exported half and half.
    """

    store: str
    spec: ExportSpec
    parts: tuple[tuple[StoredShot, Result, Sequence[int]], ...]
    """Each shot, its result and the frames to write."""
    manifest: Manifest
    is_script: bool = False

    @property
    def length(self) -> int:
        """Count the frames to write, of which a Nuke script has none."""
        return 0 if self.is_script else sum(len(frames) for *_, frames in self.parts)

    @property
    def name(self) -> str:
        (shot, _, frames), (*_, last) = self.parts[0], self.parts[-1]
        return f"{self.spec.format} {shot.name} {frames[0]}-{last[-1]}"

    def write(self) -> None:
        """Write the files and their manifest."""
        store, format = Store.open(self.store), load_format(self.spec.format)
        excerpts = [
            Excerpt(self.spec, Shot(store, shot, result, self.spec.tolerance), frames)
            for shot, result, frames in self.parts
        ]
        with recording(Path(self.spec.folder), self.manifest):
            if self.is_script:
                write_script(excerpts[0], format)
            else:
                format.write(excerpts)


def stage_for(spec: ExportSpec) -> str | None:
    """Name the stage on request that an export is made from, if any."""
    return "shapes" if load_format(spec.format).splines else "parts" if spec.parts else None


def choose_excerpts(spec: ExportSpec, shots: Sequence[Shot], frames: str | None = None) -> list[Excerpt]:
    """Make an excerpt of each shot that has any of the chosen people. `frames` is as `--frames`."""
    excerpts = []
    for shot in shots:
        numbers: Sequence[int] = shot.frames
        if frames is not None:
            spans = frame_spans(shot.film, frames, may_overrun=True)
            numbers = [frame for frame in shot.frames if any(shot.index(frame) in span for span in spans)]
        if not numbers:
            continue
        if load_format(spec.format).continuous:
            numbers = range(numbers[0], numbers[-1] + 1)
        excerpts.append(Excerpt(spec, shot, numbers))
    return [excerpt for excerpt in excerpts if excerpt.eyes and (excerpt.names or not spec.chooses)]


def split_into_units(store: Store, spec: ExportSpec, excerpts: Sequence[Excerpt]) -> list[ExportUnit]:
    """Split an export into units, each with its manifest. Raises InputError if two files would have one name."""
    units = list(_units(store, spec, excerpts))
    # The folder may be on a disk that does not tell capitals from small letters, or be copied to one.
    uses = Counter(file.casefold() for unit in units for file in unit.manifest.files)
    if twice := next((file for file, count in uses.items() if count > 1), None):
        raise InputError(f"Two shots or people would both be written to {twice}; rename one, or give another --path.")
    return units


def _units(store: Store, spec: ExportSpec, excerpts: Sequence[Excerpt]) -> Iterator[ExportUnit]:
    format = load_format(spec.format)
    common = fingerprint(VERSION, spec.model_dump(exclude={"folder"}))

    def origin(shot: Shot, *, is_script: bool) -> object:
        """Tell what a file takes from a shot's plate."""
        if is_script or format.reads_plate:
            return shot.film, store.plate(shot.shot).stamp
        return (
            shot.film.name,
            str(shot.film.rate),
            shot.film.padding,
            shot.film.reel_of(shot.shot.start).sources[0].corner,
        )

    def make_unit(parts: Sequence[Excerpt], files: dict[str, str], *, is_script: bool = False) -> ExportUnit:
        # A frame's file is the same whichever frames are exported with it.
        spans = [] if format.has("frame") and not is_script else [list(excerpt.frames) for excerpt in parts]
        shots = {excerpt.shot.shot.id: excerpt.shot for excerpt in parts}
        editions, places = (
            {key: tell(shot) for key, shot in shots.items()} for tell in (attrgetter("edition"), place_of)
        )
        origins = [origin(one, is_script=is_script) for one in shots.values()]
        requested = [one.requested(stage).path for one in shots.values()] if (stage := stage_for(spec)) else []
        manifest = Manifest(
            store=store.location,
            film=store.root.identity,
            format=spec.format,
            editions=editions,
            places=places,
            made=fingerprint(common, editions, places, spans, origins, requested, [*map(format.depends_on, parts)]),
            files=files,
        )
        named = tuple((excerpt.shot.whole, excerpt.shot.result, excerpt.frames) for excerpt in parts)
        return ExportUnit(store.location, spec, named, manifest, is_script)

    if not format.has("shot"):
        yield make_unit(excerpts, format.files(excerpts[0]))
        return
    for excerpt in excerpts:
        for rows in batches(range(len(excerpt.frames)), _BATCH if format.has("frame") else len(excerpt.frames)):
            part = Excerpt(spec, excerpt.shot, excerpt.frames[rows.start : rows.stop])
            yield make_unit([part], format.files(part))
        if format.nuke:
            yield make_unit([excerpt], {script_file(excerpt): EVERYONE}, is_script=True)
