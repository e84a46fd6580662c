"""What a run tells of itself."""

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.pipeline.conform.notes import edit_notes, unapplied
from stereoroto.core.pipeline.status import ShotStatus, film_status
from stereoroto.core.store.layout import Store
from stereoroto.flows.request import Prepared


class Summary(Frozen):
    """How a run ended."""

    film: str
    shots: tuple[ShotStatus, ...]
    """The shots that were asked for."""
    computed: tuple[str, ...] = ()
    """The names of those that were neither up to date already nor locked."""
    notes: tuple[str, ...] = ()
    """What was decided of the footage, what has become of the edit, and the approvals and fixes left with no place."""
    exports: tuple[str, ...] = ()
    """What was exported, in lines for the user."""
    unexported: tuple[str, ...] = ()
    """The names of the shots that an export lacks."""

    @property
    def failed(self) -> list[ShotStatus]:
        return [shot for shot in self.shots if shot.state == "failed"]

    @property
    def succeeded(self) -> bool:
        return not (self.failed or self.unexported)


def notes_of(prepared: Prepared, store: Store) -> tuple[str, ...]:
    """Tell what a request has made of the footage and of the edit."""
    return *prepared.intake.notes, *edit_notes(prepared.store.root, store), *unapplied(store)


def summary_if_idle(prepared: Prepared) -> Summary | None:
    """Sum up a request that has nothing to compute or to export, or else return None."""
    request, store = prepared.request, prepared.settled
    if store is None or request.exports:
        return None
    shots = film_status(store, request.chosen(store) if request.is_selective else None)
    if any(shot.wants_work for shot in shots):
        return None
    return Summary(film=prepared.intake.name, shots=tuple(shots), notes=notes_of(prepared, store))
