"""What the page lists of each shot. It comes from the markers alone, so a feature's list takes seconds."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from stereoroto.core.base.errors import DamagedStoreError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.film import Eye
from stereoroto.core.pipeline.manifests import StaleExport, stale_exports
from stereoroto.core.pipeline.status import shot_status
from stereoroto.core.review.files import earlier_of, folder_of, footage_folder_of
from stereoroto.core.review.proxies import PROXY_RATE, picture_size
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.integrity import READ_STAGES, damaged_stages
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import ShotResult
from stereoroto.core.store.verdicts import Verdicts

_CELLS = 48
_LOST_FIX = "fix finds nobody"


class FixRow(Frozen):
    number: int
    summary: str
    undone: bool
    lost: bool
    """The current result has nobody where the fix's people were."""
    reach: tuple[int, int] | None = None
    """The first and the last frame on which it has a say, once it is computed."""


class ShotRow(Frozen):
    start: int
    """Its place in the store, by which the page knows it."""
    name: str
    first: int
    length: int
    timecode: str
    eyes: tuple[Eye, ...]
    size: tuple[int, int]
    aspect: float
    picture: tuple[int, int]
    """The size of one eye in its proxies."""
    speed: float
    """At which they play in real time."""
    state: str
    why: str
    locked: bool
    sent_back: str | None = None
    busy: bool = False
    trouble: str = ""
    """Whether a served page's fix is being worked on, and why the last could not be."""
    folder: str | None = None
    footage: str | None = None
    """The folders of its files."""
    earlier: str | None = None
    """The edition of the result before."""
    dismissed: tuple[int, ...] = ()
    """Places among its doubts."""
    people: int = 0
    cost: float = 0
    reasons: tuple[str, ...] = ()
    """The gravest first."""
    strip: str = ""
    """Along the shot, the initial of the gravest doubt in each of a few cells, or a space."""
    fixes: tuple[FixRow, ...] = ()
    stale_exports: tuple[str, ...] = ()


def read_rows(store: Store, shots: Sequence[StoredShot]) -> list[ShotRow]:
    """Read each shot's row from the store."""
    stale, fixes = stale_exports(store, shots), Fixes(store)
    return store.keys.each(
        lambda shot: _row(store, shot, fixes, [one for one in stale if one.shot == shot.name]), shots
    )


def worst_first(rows: Iterable[ShotRow]) -> list[ShotRow]:
    """Sort rows: failed shots first, then those with no result, then by the cost of their doubts."""
    return sorted(rows, key=lambda row: (row.state != "failed", row.folder is not None, -row.cost, row.start))


def _row(store: Store, shot: StoredShot, all_fixes: Fixes, stale: Sequence[StaleExport]) -> ShotRow:
    status, current = shot_status(store, shot, all_fixes), store.record(shot).current
    is_readable = current and (status.state == "done" or not damaged_stages(store, current, READ_STAGES))
    result = ShotResult(store, shot, current) if current and is_readable else None
    film, shown = (result.film, result.shot) if result else (store.film(shot), shot)
    entries, lost = all_fixes.of(shot), result.lost_fixes if result else []
    reaches = _reaches(result) if result and entries else {}
    fixes = [
        FixRow(
            number=one.number,
            summary=one.fix.summary,
            undone=one.undone,
            lost=one.key in lost,
            reach=reaches.get(one.key),
        )
        for one in entries
    ]
    row = ShotRow(
        start=store.place(shot),
        name=shot.name,
        first=film.number(shown.start),
        length=len(shown.frames),
        timecode=film.timecode(shown.start),
        eyes=film.eyes,
        size=film.size,
        aspect=float(film.pixel_aspect),
        picture=picture_size(film),
        speed=float(film.rate) / PROXY_RATE,
        state=status.state,
        why=status.reason,
        locked=status.locked,
        sent_back=status.sent_back,
        fixes=tuple(fixes),
        stale_exports=tuple(f"{one.format} in {one.folder}" for one in stale),
    )
    if result is None:
        return row
    costs, cells = dict[str, float](), [" "] * min(_CELLS, row.length)
    dismissed, earlier = Verdicts(store, shot).dismissed(result) if status.dismissed else [], earlier_of(result)
    for doubt in sorted((one for one in result.doubts if one not in dismissed), key=lambda doubt: doubt.weight):
        costs[doubt.reason] = costs.get(doubt.reason, 0) + doubt.cost
        first, last = ((frame - row.first) * len(cells) // row.length for frame in (doubt.first, doubt.last))
        cells[first : last + 1] = doubt.reason[0] * (last + 1 - first)
    if any(one.key in lost and one.fix.kind != "name" for one in entries):
        costs[_LOST_FIX] = 1
    facts = {"folder": folder_of(result), "people": len(result.names), "strip": "".join(cells)}
    facts |= {"footage": footage_folder_of(result), "earlier": earlier and earlier.edition}
    facts["dismissed"] = tuple(map(result.doubts.index, dismissed))
    reasons = tuple(sorted(costs, key=costs.__getitem__, reverse=True))
    return row.model_copy(update=facts | {"cost": round(sum(costs.values()), 3), "reasons": reasons})


def _reaches(result: ShotResult) -> dict[str, tuple[int, int]]:
    """Find the frames that each region was followed over, and those that each relabelling covers, by the fix's key."""
    output, frames, spans = result.outputs["correct"], result.frames, {}
    with suppress(DamagedStoreError):
        spans = output.notes(output.batches[0]).get("reaches", {})
    spans = spans | {step.key: (step.start, result.result.basis.stop) for step in result.relabelling.steps}
    return {
        key: (max(result.number(first), frames[0]), min(result.number(last), frames[-1]))
        for key, (first, last) in spans.items()
    }
