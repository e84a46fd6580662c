"""What the page lists of each shot. It comes from the markers alone, so a feature's list takes seconds."""

from collections.abc import Iterable, Sequence

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.film import Eye
from stereoroto.core.pipeline.manifests import StaleExport, place_of, stale_exports
from stereoroto.core.pipeline.status import shot_status
from stereoroto.core.review.proxies import PROXY_RATE, picture_size
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.integrity import READ_STAGES, damaged_stages
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import ShotResult

VERSION = 1
"""Raise it with any change to what a shot's folder holds."""
_CELLS = 48
_LOST_FIX = "fix finds nobody"


class FixRow(Frozen):
    number: int
    summary: str
    undone: bool
    lost: bool
    """The current result has nobody where the fix's people were."""


class ShotRow(Frozen):
    start: int
    """Its place in the store, by which the page knows it."""
    name: str
    first: int
    length: int
    timecode: str
    eyes: tuple[Eye, ...]
    size: tuple[int, int]
    picture: tuple[int, int]
    """The size of one eye in its proxies."""
    speed: float
    """At which they play in real time."""
    state: str
    why: str
    locked: bool
    busy: bool = False
    """Whether a served page's fix is being worked on."""
    folder: str | None = None
    """Of its pictures. A new result has a new one, so nothing old is ever taken from a cache."""
    people: int = 0
    cost: float = 0
    reasons: tuple[str, ...] = ()
    """The gravest first."""
    strip: str = ""
    """Along the shot, the initial of the gravest doubt in each of a few cells, or a space."""
    fixes: tuple[FixRow, ...] = ()
    stale_exports: tuple[str, ...] = ()


def folder_of(shot: ShotResult) -> str:
    """Name the folder of a result's pictures. The name changes whenever they would."""
    place = place_of(shot), str(shot.film.rate), shot.shot.scan
    return f"{shot.place:07}-{fingerprint(VERSION, shot.edition, place)}"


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
    fixes = [
        FixRow(number=one.number, summary=one.fix.summary, undone=one.undone, lost=one.key in lost) for one in entries
    ]
    row = ShotRow(
        start=store.place(shot),
        name=shot.name,
        first=film.number(shown.start),
        length=len(shown.frames),
        timecode=film.timecode(shown.start),
        eyes=film.eyes,
        size=film.size,
        picture=picture_size(film),
        speed=float(film.rate) / PROXY_RATE,
        state=status.state,
        why=status.reason,
        locked=status.locked,
        fixes=tuple(fixes),
        stale_exports=tuple(f"{one.format} in {one.folder}" for one in stale),
    )
    if result is None:
        return row
    costs, cells = dict[str, float](), [" "] * min(_CELLS, row.length)
    for doubt in sorted(result.doubts, key=lambda doubt: doubt.weight):
        costs[doubt.reason] = costs.get(doubt.reason, 0) + doubt.cost
        first, last = ((frame - row.first) * len(cells) // row.length for frame in (doubt.first, doubt.last))
        cells[first : last + 1] = doubt.reason[0] * (last + 1 - first)
    if any(one.key in lost and one.fix.kind != "name" for one in entries):
        costs[_LOST_FIX] = 1
    facts = {"folder": folder_of(result), "people": len(result.names), "strip": "".join(cells)}
    reasons = tuple(sorted(costs, key=costs.__getitem__, reverse=True))
    return row.model_copy(update=facts | {"cost": round(sum(costs.values()), 3), "reasons": reasons})
