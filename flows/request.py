"""What a user asks for, and the checks that it passes before anything is started or written."""

from dataclasses import dataclass

from stereoroto.core.frozen import Frozen
from stereoroto.core.media.cuts import read_cuts
from stereoroto.core.media.film import Film
from stereoroto.core.media.locations import locate
from stereoroto.core.media.probe import probe
from stereoroto.core.media.selection import select_shots
from stereoroto.core.media.shots import Shot
from stereoroto.core.people.runtime import converted, has_cuda
from stereoroto.core.settings import Settings
from stereoroto.core.store.layout import Store, check_claim
from stereoroto.core.store.recipe import Recipe


class Request(Frozen):
    reels: tuple[tuple[str, str | None], ...]
    """Each reel's left eye and right eye, or its one path and None."""
    store: str
    settings: Settings = Settings()
    cuts: str | None = None
    frames: str | None = None
    shots: str | None = None


@dataclass(frozen=True)
class Prepared:
    store: Store
    """Nothing has been written to it yet."""
    listed: list[Shot] | None
    """The shots, if a cut list gives them."""


def prepare(request: Request) -> Prepared:
    """Raises InputError. The quick checks come first, so that a slip is not reported only after a download."""
    film = probe(request.reels, request.settings.media)
    check_claim(locate(request.store), film)
    listed = _listed(request, film)
    recipe = Recipe.resolved(film.identity, request.settings)
    # Converting proves that each model can be loaded. A farm's GPUs may all be on other machines.
    if recipe.settings.runtime.device == "cpu" or not (recipe.settings.runtime.device == "cuda" or has_cuda()):
        for kind, weights in (("detector", recipe.detector), ("segmenter", recipe.segmenter), ("pose", recipe.pose)):
            if kind != "pose" or not any(weights.folder().glob("*.tflite")):
                converted(kind, weights)
    return Prepared(Store.claim(request.store, film, recipe), listed)


def _listed(request: Request, film: Film) -> list[Shot] | None:
    listed = read_cuts(request.cuts, film) if request.cuts else None
    whole = [Shot(name="film", start=0, stop=film.frame_count)]
    select_shots(film, listed or whole, request.frames, request.shots if listed else None)
    return listed
