"""Bringing a shot up to date at once, in this process, if its mattes are made and only its people are not."""

from stereoroto.core.pipeline.context import Job
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.steps import Step, perform, whole_result
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.difference import with_change
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import writable
from stereoroto.core.store.reading import ShotResult

_PEOPLE = Step(("people",), whole_shot=True)


def relabel_now(store: Store, shot: StoredShot) -> bool:
    """Switch a shot to the result of its fixes if that takes no work on pictures, and tell whether it did.

    The caller holds the store's lock.
    """
    job = Job(store.location, shot, Recipe.of(store, shot))
    outputs = job.outputs(store)
    if store.record(shot).locked or any(outputs[name].missing() for name in outputs if name not in _PEOPLE.stages):
        return False
    with writable(store.location):
        perform(job, _PEOPLE, job.frames)
        store.switch(shot, with_change(store, ShotResult(store, shot, whole_result(store, shot, job.recipe))))
    return True
