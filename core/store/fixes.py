"""The recipe of one shot."""

from stereoroto.core.media.shots import Shot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.recipe import Recipe


def shot_recipe(store: Store, shot: Shot, recipe: Recipe) -> Recipe:
    """The film's recipe, with whatever is particular to the shot."""
    return recipe
