"""What a stage declares. The settings, the recipe, the steps, the forecast and the status all derive from it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from stereoroto.core.backends.protocols import Method, Methods
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.film import Film
from stereoroto.core.media.settings import WORKING_AREA
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.store.output import PendingBatch

if TYPE_CHECKING:
    from stereoroto.core.pipeline.recipe import Recipe


@dataclass(frozen=True)
class Cost:
    """A guess at what one frame costs, with a few people in it at standard quality."""

    seconds: Callable[[Film], float] = lambda film: 0
    """CPU time. It stands in until the film has figures of its own."""
    size: Callable[[Film], float] = lambda film: 0
    """Bytes in the store. Guess low: too high a guess would refuse a run that fits."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    version: int
    """Raise it with any change of the stage's output, so that no stale result counts as done."""
    compute: Callable[[StageContext, range, PendingBatch], None]
    """Write one batch."""
    inputs: tuple[str, ...] = ()
    """The stages whose output it reads, beside those that its method needs."""
    whole_shot: bool = False
    """Whether it reads every batch of its inputs. One task then writes all of its batches."""
    reads_around: bool = False
    """Whether a batch reads its inputs' neighbouring batches too, and so must wait for them."""
    wants_gpu: bool = False
    """Whether most of its time is in networks that a GPU runs faster."""
    on_request: bool = False
    """Whether it is made from a finished result, and only when something asks for it."""
    settings: type[Frozen] | None = None
    """Its table in the settings file, which has its name."""
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The settings that differ from the table's defaults, for the qualities `draft` and `best`."""
    method: Callable[[Methods], Method] | None = None
    """The back end's method that it runs. That says which of the settings and the models count."""
    depends_on: Callable[[Recipe], Mapping[str, Any]] = lambda recipe: {}
    """Whatever else decides its output, each by the name that `status` gives a change in it."""
    cost: Cost = Cost()

    def all_inputs(self, recipe: Recipe) -> tuple[str, ...]:
        """List the stages whose output it reads under a recipe."""
        if self.method is None:
            return self.inputs
        needs = self.method(recipe.methods).needs
        wanted = {"disparity": needs.depth, "detect": needs.detections, "correct": needs.tracks}
        return (*self.inputs, *(name for name, is_wanted in wanted.items() if is_wanted))

    def ingredients(self, recipe: Recipe) -> dict[str, Any]:
        """List its own settings and models under a recipe, and whatever else it depends on."""
        own = dict(self.depends_on(recipe))
        if self.method:
            return own | self.method(recipe.methods).ingredients()
        if self.settings:
            return own | {f"{self.name} settings": recipe.settings.table(self.settings)}
        return own


def working_share(film: Film) -> float:
    """Compare a film's working area with the usual one, at which the costs were measured."""
    return math.prod(film.working_size) / WORKING_AREA
