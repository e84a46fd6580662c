"""Exporting a store."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

from stereoroto.core.base.errors import InputError, cause_of
from stereoroto.core.export.formats import known_format, load_format
from stereoroto.core.export.options import check_options, parse_spec
from stereoroto.core.export.spec import ExportSpec
from stereoroto.core.export.units import ExportUnit, choose_excerpts, split_into_units, stage_for
from stereoroto.core.media.locations import local_folder
from stereoroto.core.pipeline.manifests import ExportFolder, register_folder
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.fixes import Fixes, pending_names
from stereoroto.core.store.integrity import DAMAGED, READ_STAGES, damaged_stages
from stereoroto.core.store.layout import Store
from stereoroto.flows.local_or_cluster import run_locally_or_on_cluster
from stereoroto.flows.plans import Call, Dispatcher, Plan
from stereoroto.flows.progress import Progress
from stereoroto.tasks.steps import run_step
from stereoroto.tasks.watchdog import TIMEOUT
from stereoroto.tasks.writing import write_unit


@dataclass
class ExportReport:
    """One format's export, and what came of it."""

    spec: ExportSpec
    written: int = 0
    kept: int = 0
    """Counts of files. Those that were up to date are kept."""
    missing: dict[str, str] = field(default_factory=dict)
    """The shots that are not exported, and why."""
    stale: list[str] = field(default_factory=list)
    """The shots of which the folder has files that lack a fix or a change of settings."""
    set_aside: list[Path] = field(default_factory=list)
    """Where the files are now that someone had changed since an earlier export."""

    @property
    def order(self) -> ExportSpec:
        """Give `spec` by the other name that the Python API has for it."""
        return self.spec

    @property
    def path(self) -> Path:
        """Give the file to open if the export is a single file, and else its folder."""
        single = "{" not in self.spec.template and not load_format(self.spec.format).fixed_layout
        return Path(self.spec.folder, self.spec.template if single else "")

    def lines(self) -> list[str]:
        """Describe the outcome for the terminal."""
        heading = f"{self.spec.format}: {self.path}"
        if not load_format(self.spec.format).fixed_layout:
            kept = f", {self.kept:,} up to date" if self.kept else ""
            heading += f" ({self.written:,} {'file' if self.written == 1 else 'files'} written{kept})"
        return [
            heading,
            *(f"{shot} is not exported: {why}" for shot, why in self.missing.items()),
            *(f"{shot} has stale files here; bring the store up to date, and export all of it." for shot in self.stale),
            *(f"A file that was changed after it was exported is now at {path}" for path in self.set_aside),
        ]


class ExportJob:
    """One format's export, ready to run. Making one checks it and finds what is out of date, and writes nothing."""

    def __init__(self, store: Store, spec: ExportSpec, shots: Sequence[StoredShot], frames: str | None = None) -> None:
        self._store, self._shots, self._folder = store, shots, Path(spec.folder)
        self.report, results = ExportReport(spec), []
        fixes, self._is_whole, self._stage = Fixes(store), frames is None, stage_for(spec)
        for shot in shots:
            record = store.record(shot)
            if record.current is None or damaged_stages(store, record.current, READ_STAGES):
                self.report.missing[shot.name] = DAMAGED if record.current else record.failure or "it has not been run."
            elif name := _pending_name(spec, result := Shot(store, shot, record.current, spec.tolerance), fixes):
                self.report.missing[shot.name] = f"the naming of {name} is not computed yet; run the film again."
            else:
                results += [result] if result.is_in_place or not self._stage else []
                if len(result.frames) < len(shot.frames) or not result.is_in_place:
                    self.report.missing[shot.name] = (
                        "its result is of an earlier version, and lacks frames of this one."
                    )
        self.excerpts = choose_excerpts(spec, results, frames)
        known = {
            word for one in results for person, name in one.names.items() for word in (str(person), name.casefold())
        }
        if not self.report.missing and (unknown := [one for one in spec.people if one.casefold() not in known]):
            raise InputError(f"Nobody in these shots has the name or id {unknown[0]}.")
        if len(shots) == len(store.root.shots):
            self.report.missing |= {name: why for name, why in store.root.refused.items() if name not in store.plates}
        self._lacking = [one.shot for one in self.excerpts if self._stage and one.shot.lacks(self._stage)]
        if not self._lacking:
            self._find_pending()

    def _find_pending(self) -> None:
        """List the units that are out of date. Their files are known only once the parts are."""
        spec = self.report.spec
        units = split_into_units(self._store, spec, self.excerpts) if self.excerpts else []
        self._exported, format = ExportFolder(self._store, self._folder), load_format(spec.format)
        self._pending = [unit for unit in units if format.fixed_layout or not self._exported.has(unit.manifest)]
        if self._pending:
            format.check(self.excerpts)
        self._exported.check(_files(self._pending))
        self.report.kept = len(_files(units)) - len(_files(self._pending))

    @property
    def length(self) -> int:
        """Count the frames that are still to be divided into parts, or else to be written."""
        return sum(len(shot.frames) for shot in self._lacking) or sum(unit.length for unit in self._pending)

    def run(self, dispatcher: Dispatcher) -> ExportReport:
        """Write what is out of date. Each shot has a plan of its own, so that one that fails stops no other."""
        if self._lacking and self._stage:
            with Progress(self._stage, self.length) as progress:
                dispatcher(self._request(shot, self._stage, progress) for shot in self._lacking)
            self._lacking = []
            self._find_pending()
        self.report.set_aside = self._exported.set_aside_edited(_files(self._pending))
        register_folder(self._store, self._folder)
        by_shot = groupby(self._pending, lambda unit: unit.parts[0][0])
        with Progress(self.report.spec.format, self.length) as progress:
            dispatcher(self._plan(list(units), progress) for _, units in by_shot)
        return self._finish()

    def _finish(self) -> ExportReport:
        """Remove the files of people and frames that are gone, and note the shots that are still stale."""
        report, exported = self.report, ExportFolder(self._store, self._folder)
        whole = [excerpt.shot for excerpt in self.excerpts if excerpt.shot.name not in report.missing]
        exported.remove_outdated(report.spec.format, whole, whole=self._is_whole, parts=report.spec.parts)
        report.stale = [one.shot for one in exported.stale(self._shots) if one.format == report.spec.format]
        return report

    def _request(self, shot: Shot, stage: str, progress: Progress) -> Plan:
        """Compute a shot's parts or shapes. If that fails, the shot is left out."""
        try:
            for step in shot.steps_for(stage):
                yield [
                    Call(run_step, f"{step.name} {shot.name}", (shot.job, step, frames, 60 * TIMEOUT))
                    for frames in step.task_frames(shot.job)
                ]
        except Exception as error:
            self.report.missing[shot.name] = cause_of(error)
            self.excerpts = [one for one in self.excerpts if one.shot is not shot]
        progress.advance(len(shot.frames))

    def _plan(self, units: Sequence[ExportUnit], progress: Progress) -> Plan:
        def count(unit: ExportUnit) -> None:
            self.report.written += len(unit.manifest.files)
            progress.advance(unit.length)

        try:
            yield [Call(write_unit, one.name, (one,), partial(count, one)) for one in units if not one.is_script]
            # A script takes less time than a task does, and must not be there before its mattes are.
            for script in (one for one in units if one.is_script):
                script.write()
                count(script)
        except Exception as error:
            self.report.missing |= {shot.name: cause_of(error) for shot, *_ in units[0].parts}


def export(
    store: str | os.PathLike[str],
    *,
    format: str,
    output: str | os.PathLike[str],
    frames: str | None = None,
    shots: str | None = None,
    people: Sequence[str | int] = (),
    eye: str | None = None,
    path: str | None = None,
    min_size: str | float | None = None,
    largest: int | None = None,
    parts: bool = False,
    tolerance: float | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> ExportReport:
    """Write the film, or the chosen part, into a folder. Files that are up to date are kept. Raises InputError.

    Workers are spawned processes, so a script must call this under `if __name__ == "__main__":`.
    """
    opened = Store.open(store)
    check_options([format], parts=parts, tolerance=tolerance)
    spec = parse_spec(
        opened,
        format,
        output,
        template=path,
        eye=eye,
        people=people,
        min_size=min_size,
        largest=largest,
        parts=parts,
        tolerance=tolerance,
    )
    if not opened.root.shots:
        raise InputError(f"No shot in {opened.location} has a result yet.")
    job = ExportJob(opened, spec, opened.select(frames, shots), frames)
    if not job.excerpts:
        if min_size is not None and not job.report.missing:
            raise InputError(f"Nobody in these shots and frames is as tall as {min_size}.")
        shot, why = next(iter(job.report.missing.items()), ("the store", "no shot has those frames in that eye."))
        raise InputError(f"There is nothing to export, as {shot} has no result: {why}")
    run_locally_or_on_cluster(
        "stereoroto export", lambda dispatcher: job.run(dispatcher).missing, job.length, scheduler, workers
    )
    return job.report


def check_export(formats: Sequence[str], folder: str | os.PathLike[str]) -> None:
    """Raise InputError for an unknown format or an unusable folder. Call it before a run, so no night is wasted."""
    for format in formats:
        known_format(format)
    local_folder(folder)


def export_during_run(
    store: Store, formats: Sequence[str], folder: str, shots: Sequence[StoredShot], dispatcher: Dispatcher
) -> list[ExportReport]:
    """Export some shots on the cluster of the flow that is running. This is `run --export`.

    A shot with no result, or whose export fails, is in its report's `missing`. Raises InputError if the folder has
    files of the same names that are someone else's.
    """
    specs = dict.fromkeys(parse_spec(store, format, folder) for format in formats)
    return [ExportJob(store, spec, shots).run(dispatcher) for spec in specs]


def _pending_name(spec: ExportSpec, shot: Shot, fixes: Fixes) -> str | None:
    """Find a chosen name that has been given in a shot, if its result does not know of that yet."""
    wanted = {one.casefold() for one in spec.people}
    return next((name for name in pending_names(shot, fixes) if name.casefold() in wanted), None) if wanted else None


def _files(units: Iterable[ExportUnit]) -> list[str]:
    return [file for unit in units for file in unit.manifest.files]
