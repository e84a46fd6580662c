"""What a user asks for, and the checks that it passes before anything is started or written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

from pydantic import Field

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.selection import select_shots
from stereoroto.core.media.editorial.shots import FIND, Shot
from stereoroto.core.media.locations import refusing_unreadable
from stereoroto.core.models.cardboard import load_exemplar
from stereoroto.core.pipeline.conform.assigning import assigned
from stereoroto.core.pipeline.conform.fitting import conformed
from stereoroto.core.pipeline.conform.intake import Intake, Wanted, look
from stereoroto.core.pipeline.conform.kinship import check_related
from stereoroto.core.pipeline.conform.survey import Reader, probing, read_here, survey
from stereoroto.core.pipeline.forecast import check_space
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.store.catalogue import FORMAT, StoredShot
from stereoroto.core.store.keys import UnwrittenKeys
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import holding, writable
from stereoroto.flows.export import check_export
from stereoroto.flows.plans import RunStoppedError
from stereoroto.tasks.watchdog import TIMEOUT


class Request(Wanted):
    """Everything that one run is asked to do."""

    store: str
    first: str | None = None
    """Shots to do before the others."""
    timeout: float = Field(TIMEOUT, gt=0)
    """Minutes to wait for one stage of one batch, or for a store that does not answer."""
    exports: tuple[str, ...] = ()
    export_to: str | None = None

    def chosen(self, store: Store) -> list[StoredShot]:
        """List the shots that were asked for, in the store's order."""
        return store.select(self.frames, self.shots)

    def urgent(self, store: Store) -> list[StoredShot]:
        """List the shots to do before the others."""
        return store.select(None, self.first) if self.first else []


@dataclass(frozen=True)
class Prepared:
    """A request that has passed its checks."""

    request: Request
    store: Store
    """As it was found. Nothing has been written to it."""
    intake: Intake
    settled: Store | None
    """The store as it is to be, in memory. It is None while some pictures have yet to be read."""

    def rehearsed(self, *, scans: bool) -> Store:
        """Find out what the store would become, reading any pictures in this process and writing nothing."""
        if self.settled:
            return self.settled
        trial = self.store.unwritten()
        settle(trial, deepcopy(self.intake), self.request, read_here, scans=scans)
        return trial


def prepare(request: Request) -> Prepared:
    """Check a request against its footage and its store, writing nothing. Raises InputError.

    The quick checks come first, so that a slip is not reported only after a download.
    """
    store, intake = check_footage(request)
    if intake.needs_pictures:
        return Prepared(request, store, intake, None)
    with refusing_unreadable(store.location):
        settle(trial := store.unwritten(), intake, request, read_here)
    return Prepared(request, store, intake, trial)


@contextmanager
def claimed(prepared: Prepared) -> Iterator[Prepared]:
    """Hold the store's lock, and write what was settled. If another run has come since, it is prepared again."""
    location = prepared.store.location
    with holding(location):
        if Store.open_or_new(location).root != prepared.store.root:
            prepared = prepare(prepared.request)
        if prepared.settled and isinstance(keys := prepared.settled.keys, UnwrittenKeys):
            with writable(location):
                keys.commit()
        yield prepared


def check_footage(request: Request) -> tuple[Store, Intake]:
    """Make the checks that need no model. A film is probed here, and a show's plates later, on the workers."""
    if bool(request.exports) != bool(request.export_to):
        raise InputError("--export and --export-to go together: a format, and the folder for it.")
    if request.export_to:
        check_export(request.exports, request.export_to)
    if (exemplar := request.choices.settings().exemplar.file) is not None:
        load_exemplar(exemplar)
    store = Store.open_or_new(request.store)
    with refusing_unreadable(store.location):
        intake = look(store, request)
        if intake.show is None:
            (arrival,) = intake.arrivals
            if arrival.film is None:
                reading = probing(arrival)
                reading.keep(reading.work())
            if film := arrival.film:
                listed, whole = arrival.shots, [Shot(name="film", start=0, stop=film.frame_count)]
                for frames, names in ((request.frames, request.shots), (None, request.first)):
                    select_shots(lambda _: film, listed or whole, frames, names if listed else None)
        elif all(one.failure for one in intake.arrivals):
            raise InputError(f"None of the plates of {intake.show} can be used: {intake.arrivals[0].failure}")
        check_related(store, intake)
    return store, intake


def settle(store: Store, intake: Intake, request: Request, reader: Reader, *, scans: bool = True) -> None:
    """Fit a store to its footage and to a request's choices. The caller holds its lock, unless it is unwritten."""
    if store.root.format != FORMAT or not store.root.name:
        store.save(name=intake.name)
    survey(store, intake, reader, scans=scans)
    if intake.show is None and (cause := intake.arrivals[0].failure):
        raise RunStoppedError(f"The film cannot be read to its end. {cause}")
    before = store.root
    store.use(conformed(store, intake))
    is_guessed = not scans and any(one.cuts == FIND for one in intake.arrivals)
    wanted = request.model_copy(update={"frames": None, "shots": None, "first": None}) if is_guessed else request
    wanted.urgent(store)
    store.use(assigned(store, wanted))
    if store.root != before:
        store.save()


def check_resources(prepared: Prepared) -> None:
    """Raise InputError if the disk is too small, or if a model cannot be loaded."""
    request, store = prepared.request, prepared.settled
    if store is None and not (prepared.store.root.plates or prepared.intake.show or request.is_selective):
        store = prepared.rehearsed(scans=False)
    if store is None:
        _check_models([Recipe.resolved(request.over(prepared.store, prepared.store.root.usual).settings())])
    else:
        check_shots(store, request.chosen(store))


def check_shots(store: Store, shots: Sequence[StoredShot]) -> None:
    """Raise InputError if some shots would not fit on the disk, or if one of their models cannot be loaded."""
    check_space(store, shots)
    _check_models([Recipe.of(store, shot) for shot in {shot.recipe: shot for shot in shots}.values()])


def _check_models(recipes: Sequence[Recipe]) -> None:
    for recipe in recipes:
        for stage in STAGES.values():
            if stage.method:
                stage.method(recipe.methods).check()
