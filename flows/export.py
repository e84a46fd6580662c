"""Deliveries from a store."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

from stereoroto.core.base.errors import InputError, cause_of
from stereoroto.core.export.formats import FORMATS, known_format, place_order
from stereoroto.core.export.order import Order
from stereoroto.core.export.pieces import Piece, choose_clips, cut_up
from stereoroto.core.media.editorial.selection import select_shots
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.locations import local_folder
from stereoroto.core.pipeline.manifests import Ledger, remember
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import ShotResult
from stereoroto.flows.dispatch import Call, Plan, dispatch
from stereoroto.flows.errands import Dispatcher, run_errand
from stereoroto.flows.progress import Progress
from stereoroto.tasks.deliveries import write_piece


@dataclass
class Delivery:
    """One format's export, and what came of it."""

    order: Order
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
    def path(self) -> Path:
        """What to open."""
        single = "{" not in self.order.template and self.order.format != "dataset"
        return Path(self.order.folder, self.order.template if single else "")

    def lines(self) -> list[str]:
        """For the terminal."""
        kept = f", {self.kept:,} up to date" if self.kept else ""
        count = f"{self.written:,} file{'s' * (self.written != 1)} written{kept}"
        return [
            f"{self.order.format}: {self.path}" + f" ({count})" * FORMATS[self.order.format].resumes,
            *(f"{shot} is not exported: {why}" for shot, why in self.missing.items()),
            *(f"{shot} has stale files here; bring the store up to date, and export all of it." for shot in self.stale),
            *(f"A file that was changed after it was exported is now at {path}" for path in self.set_aside),
        ]


class Consignment:
    """An order on its way. Making one checks the order, and writes nothing."""

    def __init__(self, store: Store, order: Order, shots: Sequence[Shot], frames: str | None = None) -> None:
        self._store, self._shots, self._folder = store, shots, Path(order.folder)
        self.delivery, results = Delivery(order), []
        for shot in shots:
            if result := (record := store.record(shot)).current:
                results.append(ShotResult(store, shot, result))
            else:
                self.delivery.missing[shot.name] = record.failure or "it has not been run."
        self.clips = choose_clips(order, results, frames) if results else []
        pieces = cut_up(store, order, self.clips) if results else []
        self._ledger, format = Ledger(store, self._folder), FORMATS[order.format]
        self._wanting = [piece for piece in pieces if not (format.resumes and self._ledger.has(piece.receipt))]
        if self._wanting:
            format.check(self.clips)
        self._ledger.check(_files(self._wanting))
        self.delivery.kept = len(_files(pieces)) - len(_files(self._wanting))

    @property
    def length(self) -> int:
        """How many frames are still to be written."""
        return sum(piece.length for piece in self._wanting)

    def send(self, run: Dispatcher = dispatch) -> Delivery:
        """Each shot has a plan of its own, so that one that fails stops no other."""
        self.delivery.set_aside = self._ledger.make_way(_files(self._wanting))
        remember(self._store, self._folder)
        by_shot = groupby(self._wanting, lambda piece: piece.parts[0][0])
        with Progress(self.delivery.order.format, self.length) as progress:
            run(self._plan(list(pieces), progress) for _, pieces in by_shot)
        return self._close()

    def _close(self) -> Delivery:
        delivery, ledger = self.delivery, Ledger(self._store, self._folder)
        whole = [clip.shot for clip in self.clips if clip.shot.name not in delivery.missing]
        ledger.remove_departed(delivery.order.format, {shot.shot.start: shot.names.values() for shot in whole})
        delivery.stale = [one.shot for one in ledger.stale(self._shots) if one.format == delivery.order.format]
        return delivery

    def _plan(self, pieces: Sequence[Piece], progress: Progress) -> Plan:
        def count(piece: Piece) -> None:
            self.delivery.written += len(piece.receipt.files)
            progress.advance(piece.length)

        try:
            yield [Call(write_piece, one.name, (one,), partial(count, one)) for one in pieces if not one.is_script]
            # A script takes less time than a task does, and must not be there before its mattes are.
            for script in (one for one in pieces if one.is_script):
                script.write()
                count(script)
        except Exception as error:
            self.delivery.missing |= {shot.name: cause_of(error) for shot, *_ in pieces[0].parts}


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
    scheduler: str | None = None,
    workers: int | None = None,
) -> Delivery:
    """Write the film, or the chosen part, into a folder. Files that are up to date are kept. Raises InputError.

    Workers are spawned processes, so a script must call this under `if __name__ == "__main__":`.
    """
    opened = Store.open(store)
    order = place_order(opened.film, format, output, template=path, eye=eye, people=people)
    if not opened.root.shots:
        raise InputError(f"No shot in {opened.location} has a result yet.")
    consignment = Consignment(opened, order, select_shots(opened.film, list(opened.root.shots), frames, shots), frames)
    if not consignment.clips:
        shot, why = next(iter(consignment.delivery.missing.items()))
        raise InputError(f"There is nothing to export, as {shot} has no result: {why}")
    run_errand("stereoroto export", lambda run: consignment.send(run).missing, consignment.length, scheduler, workers)
    return consignment.delivery


def check_export(formats: Sequence[str], folder: str | os.PathLike[str]) -> None:
    """Raises InputError for what `deliver` would refuse outright. Call it before a run, so no night is wasted."""
    for format in formats:
        known_format(format)
    local_folder(folder)


def deliver(
    store: Store, formats: Sequence[str], folder: str | os.PathLike[str], shots: Sequence[Shot] | None = None
) -> list[Delivery]:
    """For `run --export`: the main flow calls this while it runs, once its shots have ended, and lends its cluster.

    It exports `shots`, or all. One with no result, or whose export fails, is in its delivery's `missing`.
    Raises InputError if the folder has files of the same names that are someone else's.
    """
    orders = dict.fromkeys(place_order(store.film, format, folder) for format in formats)
    return [Consignment(store, order, store.root.shots if shots is None else shots).send() for order in orders]


def _files(pieces: Iterable[Piece]) -> list[str]:
    return [file for piece in pieces for file in piece.receipt.files]
