"""What the served page can ask for: pictures, which are made when they are first wanted, fixes and verdicts."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from stereoroto.core.base.errors import DamagedStoreError, InputError
from stereoroto.core.fixes.kinds import Fix, Region
from stereoroto.core.fixes.painted_file import read_painting
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.relabelling import relabel_now
from stereoroto.core.pipeline.requests import Results, Shot
from stereoroto.core.review import files
from stereoroto.core.review.asking import Asked, FixRequest, VerdictRequest
from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.review.page import page_text
from stereoroto.core.review.proxies import outline_of
from stereoroto.core.review.rows import ShotRow, read_rows
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.fixes import Fixes, add_fix, set_undone, waiting_fixes
from stereoroto.core.store.history import lock_shots, send_back, unlock_shots
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import SharedHold, StoreBusyError
from stereoroto.core.store.verdicts import Verdicts


class ReviewService:
    """Answers the page's requests. `recompute` must return at once; call `finished` when its shot is done."""

    def __init__(
        self, store: Store, shots: list[StoredShot], cache: Path, recompute: Callable[[StoredShot], None]
    ) -> None:
        self._location, self._cache, self._recompute = store.location, cache, recompute
        self.hold = SharedHold(store.location)
        self._shots = {store.place(shot): shot.id for shot in shots}
        self._rows = {row.start: row for row in read_rows(store, shots)}
        self._changed: list[int] = []
        """The places of the rows, in the order in which they have changed."""
        self._queued: list[str] = []
        self._troubles: dict[str, str] = {}
        self._last: object = None
        self._changing, self._clicking = threading.RLock(), threading.Lock()
        self._locks: dict[Path, threading.Lock] = {}
        # Applying a proposal then gives the very region that was shown.
        self._clicked = lru_cache(maxsize=4)(self._click)
        self._opened = lru_cache(maxsize=8)(self._open)
        fixes = Fixes(store)
        for shot in (shot for shot in shots if (row := self._rows[store.place(shot)]).fixes and row.folder):
            if not store.record(shot).locked and waiting_fixes(self._result(store.place(shot)), fixes):
                self._ask_for(shot)

    def warm_up(self) -> None:
        """Load the segmenter, so that the first click need not."""
        with self._clicking, suppress(InputError, StopIteration):
            shot = self._shot(next(start for start, row in self._rows.items() if row.folder))
            Recipe.of(Store.open(self._location), shot).methods.tracker.segmenter().warm_up()

    def page(self) -> str:
        return page_text(Store.open(self._location), self._rows.values(), served=True, changes=len(self._changed))

    def news(self, start: int, since: int) -> tuple[int, list[ShotRow]]:
        """Read one row afresh. Give the count of changes, with that row and all that have changed `since` a count."""
        self.row(start)
        count = len(self._changed)
        return count, [self._rows[one] for one in {start, *self._changed[since:count]}]

    def row(self, start: int) -> ShotRow:
        """Read afresh the row of the shot at this place."""
        with self._changing:
            (row,) = read_rows(Store.open(self._location), [shot := self._shot(start)])
            row = row.model_copy(update={"busy": shot.id in self._queued, "trouble": self._troubles.get(shot.id, "")})
            if row != self._rows[start]:
                self._rows[start] = row
                self._changed.append(start)
            return row

    def file(self, folder: str, name: str) -> Path | bytes:
        """Give a file of a shot's folders. Raises LookupError unless a current result has it."""
        start, path = folder.partition("-")[0], self._cache / folder / name
        row = self._rows[int(start) if start.isdecimal() else -1]
        if not row.folder or folder not in (row.folder, row.footage):
            raise LookupError(folder)
        shot = self._opened(row.start, row.folder)
        if files.is_still(name):  # They are many and large, and quick to make.
            with self._locks.setdefault(path.with_name("".join(path.suffixes)), threading.Lock()):
                return files.content(shot, name)
        with self._locks.setdefault(path, threading.Lock()):
            if not path.exists():
                files.write_file(shot, path)
        return path

    def propose(self, start: int, request: FixRequest) -> str:
        """Outline, as an SVG path, the region that a request's clicks would select. Nothing is kept."""
        return outline_of(self._clicked(start, request)[1] > 127)

    def fix(self, start: int, request: FixRequest, painting: bytes = b"") -> ShotRow:
        """Keep a fix, and apply it or ask for that."""
        region = self._clicked(start, request) if request.kind in ("add", "remove", "prop") else None
        with self._changing:
            shown = self._shown_result(start, request)
            fix, picture = region or _built(FixBuilder(shown), request, painting)
            # The same again, before the first has taken effect, is a double click.
            if self._last != (start, request, painting, len(Fixes(shown.store).keys)) or not waiting_fixes(shown):
                add_fix(shown.store, shown.whole, fix, picture)
                self._last = start, request, painting, len(Fixes(shown.store).keys)
                self._apply(shown.whole)
            return self.row(start)

    def undo(self, start: int, number: int, *, undone: bool) -> ShotRow:
        """Undo or redo a fix, and apply that or ask for it."""
        with self._changing:
            for shot in set_undone(Store.open(self._location), number, undone=undone)[0]:
                self._apply(shot)
            return self.row(start)

    def judge(self, start: int, request: VerdictRequest) -> ShotRow:
        """Approve a shot, send it back, or take either back; or dismiss or restore a doubt."""
        with self._changing:
            shown = self._shown_result(start, request)
            store, shot = shown.store, shown.whole
            if request.kind in ("dismiss", "restore"):
                if not 0 <= request.doubt < len(shown.doubts):
                    raise InputError("There is no such doubt.")
                doubt = shown.doubts[request.doubt]
                Verdicts(store, shot).set_dismissed(shown, doubt, dismissed=request.kind == "dismiss")
            elif request.kind == "send back":
                send_back(store, [shot], request.note, self.hold)
            elif request.kind == "reopen" and not store.record(shot).locked:
                Verdicts(store, shot).set_note(None)
            elif shot.id in self._queued:
                raise InputError("A fix of this shot is still being computed; look at its result first.")
            else:
                with self.hold():
                    self._shown_result(start, request)
                    (lock_shots if request.kind == "approve" else unlock_shots)(store, [shot])
            return self.row(start)

    def delay(self, shot: StoredShot, why: str) -> None:
        """Note why a shot has to wait."""
        self._troubles[shot.id] = why

    def finished(self, shot: StoredShot, trouble: str = "") -> None:
        """Note that a shot has been recomputed, or why it could not be."""
        with self._changing:
            self._queued.remove(shot.id)
            self._troubles[shot.id] = trouble
            for start in (start for start, one in self._shots.items() if one == shot.id):
                with suppress(InputError):
                    self.row(start)

    def _apply(self, shot: StoredShot) -> None:
        """Apply a shot's fixes here and now if they only relabel, and else ask for it to be recomputed."""
        self._troubles.pop(shot.id, None)
        if shot.id not in self._queued:
            with suppress(StoreBusyError, DamagedStoreError), self.hold():
                if relabel_now(Store.open(self._location), shot):
                    return
        self._ask_for(shot)

    def _ask_for(self, shot: StoredShot) -> None:
        self._queued.append(shot.id)
        self._recompute(shot)

    def _click(self, start: int, request: FixRequest) -> tuple[Region, np.ndarray]:
        shown = self._shown_result(start, request)
        with self._clicking:
            return FixBuilder(shown).click(
                Recipe.of(shown.store, shown.whole).methods.tracker.segmenter,
                "remove" if request.kind == "remove" else "add",
                request.person,
                request.frame,
                request.eye,
                inside=request.inside,
                outside=request.outside,
                box=request.box,
                prop=request.name if request.kind == "prop" else None,
            )

    def _open(self, start: int, folder: str) -> Shot:
        return self._shown_result(start, Asked(folder=folder))

    def _shown_result(self, start: int, request: Asked) -> Shot:
        """Open the result that the page was showing. Raises InputError if it has been replaced."""
        if files.folder_of(shot := self._result(start)) != request.folder:
            raise InputError("The shot has just changed; look at it again first.")
        return shot

    def _result(self, start: int) -> Shot:
        return Results(self._location).result_of(self._shot(start))

    def _shot(self, start: int) -> StoredShot:
        if start not in self._shots:
            raise InputError("That shot is not among those under review.")
        store = Store.open(self._location)
        if shot := next(
            (one for one in store.root.shots if (store.place(one), one.id) == (start, self._shots[start])), None
        ):
            return shot
        raise InputError("The edit has changed since the review began; start it again.")


def _built(builder: FixBuilder, request: FixRequest, painting: bytes) -> tuple[Fix, np.ndarray | None]:
    start = request.frame if request.onward else None
    match request:
        case FixRequest(kind="paint"):
            picture = read_painting(request.name, painting, builder.shot.film.size)
            return builder.paint(request.person, request.frame, request.eye, picture)
        case FixRequest(kind="name", person=int(person)):
            return builder.name(person, request.name, request.frame), None
        case FixRequest(kind="drop", person=int(person)):
            return builder.drop(person, start), None
        case FixRequest(kind="split", person=int(person)):
            return builder.split(person, request.frame), None
        case FixRequest(kind="merge", person=int(person), other=int(other)):
            return builder.merge(person, other, start), None
        case FixRequest(kind="swap", person=int(person), other=int(other)):
            return builder.swap(person, other, request.frame), None
    raise InputError("Select the person first.")
