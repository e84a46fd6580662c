"""Giving the shots that a run is for their choices and their recipes."""

from functools import cache

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.pipeline.choices import Choices
from stereoroto.core.pipeline.conform.intake import Wanted
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.store.catalogue import Root
from stereoroto.core.store.layout import Store


def assigned(store: Store, wanted: Wanted) -> Root:
    """Make the root in which the chosen shots have a run's choices, and today's models. Raises InputError.

    Each shot starts from what it had. Only a run of all the shots sets the choices for those that arrive later.
    """
    root = store.root
    choices, recipes = dict(root.choices), dict(root.recipes)

    @cache
    def choose(before: str) -> str:
        own = wanted.over(store, before)
        choices[own.key] = own.model_dump()
        return own.key

    @cache
    def resolve(key: str) -> str:
        recipe = Recipe.resolved(Choices.model_validate(choices[key]).settings()).stored()
        recipes[fingerprint(recipe)] = recipe
        return fingerprint(recipe)

    chosen, shots = {shot.id for shot in store.select(wanted.frames, wanted.shots)}, []
    for shot in root.shots:
        if shot.id in chosen:
            key = choose(shot.choices or root.usual)
            shot = shot.model_copy(update={"choices": key, "recipe": resolve(key)})
        shots.append(shot)
    usual = root.usual if wanted.is_selective else choose(root.usual)
    everyone = *shots, *root.retired
    used = {
        usual,
        *(plate.choices for plate in root.plates),
        *(key for one in everyone for key in (one.choices, one.recipe)),
    }
    tables = {"choices": choices, "recipes": recipes}
    kept = {name: {key: value for key, value in table.items() if key in used} for name, table in tables.items()}
    return root.model_copy(update={"shots": tuple(shots), "usual": usual, **kept})
