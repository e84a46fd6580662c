"""What a user asks for, and the checks that it passes before anything is started or written."""

from dataclasses import dataclass

from pydantic import Field

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.editorial.cuts import read_cuts
from stereoroto.core.media.editorial.selection import select_shots
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.film import Film
from stereoroto.core.media.locations import locate, refusing_unreadable
from stereoroto.core.models.cardboard import load_exemplar
from stereoroto.core.pipeline.forecast import check_space
from stereoroto.core.pipeline.probing import probe
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.settings import Settings
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.store.changes import changes_output, found_shots
from stereoroto.core.store.layout import Store, check_claim
from stereoroto.flows.export import check_export

TIMEOUT = 30.0


class Request(Frozen):
    """Everything that one run is asked to do."""

    reels: tuple[tuple[str, str | None], ...]
    """Each reel's left eye and right eye, or its one path and None."""
    store: str
    settings: Settings = Settings()
    cuts: str | None = None
    frames: str | None = None
    shots: str | None = None
    first: str | None = None
    """Shots to do before the others."""
    timeout: float = Field(TIMEOUT, gt=0)
    """Minutes to wait for one stage of one batch, or for a store that does not answer."""
    exports: tuple[str, ...] = ()
    export_to: str | None = None

    def chosen(self, store: Store) -> list[Shot]:
        """List the shots that were asked for, in the film's order."""
        return select_shots(store.film, list(store.root.shots), self.frames, self.shots)

    def urgent(self, store: Store) -> list[Shot]:
        """List the shots to do before the others."""
        return select_shots(store.film, list(store.root.shots), None, self.first) if self.first else []


@dataclass(frozen=True)
class Prepared:
    """A request that has passed its checks, with the store that it will use."""

    request: Request
    store: Store
    """Nothing has been written to it yet."""
    has_shots: bool
    """False while the footage has yet to be searched for its shots. The store's are then an earlier source's."""

    @property
    def shots(self) -> list[Shot]:
        """The shots that were asked for, or the whole film as one while its shots are not known."""
        whole = Shot(name="all shots", start=0, stop=self.store.film.frame_count)
        return self.request.chosen(self.store) if self.has_shots else [whole]


def prepare(request: Request) -> Prepared:
    """Check a request, pin its models and claim its store, writing nothing to it. Raises InputError.

    The quick checks come first, so that a slip is not reported only after a download.
    """
    film, shots = check_footage(request)
    store = Store.claim(request.store, film, Recipe.resolved(film.identity, request.settings).stored())
    with refusing_unreadable(store.location):
        if shots is None and not changes_output(store).missing():
            shots = found_shots(store)
    if shots:
        store.root = store.root.model_copy(update={"shots": tuple(shots)})
        request.chosen(store)
        request.urgent(store)
    return Prepared(request, store, has_shots=shots is not None)


def check_footage(request: Request) -> tuple[Film, list[Shot] | None]:
    """Make the checks that need no model, and return the film, with its shots if a cut list gives them."""
    if bool(request.exports) != bool(request.export_to):
        raise InputError("--export and --export-to go together: a format, and the folder for it.")
    if request.export_to:
        check_export(request.exports, request.export_to)
    if request.settings.exemplar.file is not None:
        load_exemplar(request.settings.exemplar.file)
    film = probe(request.reels, request.settings.media)
    check_claim(locate(request.store), film)
    listed = read_cuts(request.cuts, film) if request.cuts else None
    whole = [Shot(name="film", start=0, stop=film.frame_count)]
    select_shots(film, listed or whole, request.frames, request.shots if listed else None)
    return film, listed


def check_resources(prepared: Prepared) -> None:
    """Raise InputError if the disk is too small, or if a model cannot be loaded."""
    request, recipe = prepared.request, Recipe.of(prepared.store)
    if prepared.has_shots or not (request.frames or request.shots):
        check_space(prepared.store, prepared.shots)
    for stage in STAGES.values():
        if stage.method:
            stage.method(recipe.methods).check()
