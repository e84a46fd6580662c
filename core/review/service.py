"""What the served page can ask for: pictures, which are made when they are first wanted, and fixes."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.fixes.clicks import Point
from stereoroto.core.fixes.kinds import Fix, Region
from stereoroto.core.fixes.painting import read_painting
from stereoroto.core.media.film import Eye
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.review.page import page_text
from stereoroto.core.review.proxies import file_names, outline_of, picture_size, write_file
from stereoroto.core.review.rows import ShotRow, folder_of, read_rows
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.fixes import add_fix, set_undone
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import FilmResult, ShotResult


class FixRequest(Frozen):
    """A fix as the page asks for it."""

    kind: Literal["name", "drop", "merge", "split", "swap", "add", "remove", "paint"]
    folder: str
    """Of the result that the artist was looking at. Its ids mean nothing in another."""
    frame: int
    eye: Eye = "left"
    person: int | None = None
    other: int | None = None
    name: str = ""
    inside: tuple[Point, ...] = ()
    outside: tuple[Point, ...] = ()
    box: tuple[float, float, float, float] | None = None


class ReviewService:
    """Answers the page's requests. `recompute` must return at once; call `finished` when its shot is done."""

    def __init__(
        self,
        store: Store,
        shots: list[StoredShot],
        cache: Path,
        recompute: Callable[[StoredShot], None],
    ) -> None:
        self._location, self._cache, self._recompute = store.location, cache, recompute
        self._shots = {store.place(shot): shot.id for shot in shots}
        self._rows = {row.start: row for row in read_rows(store, shots)}
        self._queued: list[str] = []
        self._fixing, self._locks = threading.Lock(), dict[Path, threading.Lock]()
        # Applying a proposal then gives the very region that was shown.
        self._clicked = lru_cache(maxsize=2)(self._click)

    def page(self) -> str:
        return page_text(Store.open(self._location), self._rows.values(), served=True)

    def row(self, start: int) -> ShotRow:
        """Read afresh the row of the shot at this place."""
        # Asked before the store is read, so that a shot is never called idle with its old result.
        busy = self._shot(start).id in self._queued
        (row,) = read_rows(Store.open(self._location), [self._shot(start)])
        self._rows[start] = row.model_copy(update={"busy": busy})
        return self._rows[start]

    def file(self, folder: str, name: str) -> Path | None:
        """Find a file of a shot's folder, writing it if need be. Return None unless a current result has it."""
        start, path = folder.partition("-")[0], self._cache / folder / name
        shot = self._result(int(start)) if start.isdecimal() and int(start) in self._shots else None
        made_with = name if name == "shot.js" else name.replace(".js", ".mp4")
        if not shot or folder != folder_of(shot) or made_with not in file_names(shot):
            return None
        with self._locks.setdefault(path.with_name(made_with), threading.Lock()):
            if not path.exists():
                write_file(shot, path.with_name(made_with))
        return path

    def propose(self, start: int, request: FixRequest) -> str:
        """Outline, as an SVG path, the region that a request's clicks would select. Nothing is kept."""
        with self._fixing:
            size = picture_size(self._shown_result(start, request).film)
            return outline_of(cv2.resize(self._clicked(start, request)[1], size, interpolation=cv2.INTER_AREA) > 127)

    def fix(self, start: int, request: FixRequest, painting: bytes = b"") -> ShotRow:
        """Keep a fix, ask for its shot to be recomputed, and return the shot's row."""
        with self._fixing:
            add_fix(Store.open(self._location), self._shot(start), *self._build_fix(start, request, painting))
        self._ask_for(self._shot(start))
        return self.row(start)

    def undo(self, start: int, number: int, *, undone: bool) -> ShotRow:
        """Undo or redo a fix, ask for its shot to be recomputed, and return the shot's row."""
        for shot in set_undone(Store.open(self._location), number, undone=undone)[0]:
            self._ask_for(shot)
        return self.row(start)

    def finished(self, shot: StoredShot) -> None:
        """Note that a shot has been recomputed."""
        self._queued.remove(shot.id)

    def _ask_for(self, shot: StoredShot) -> None:
        self._queued.append(shot.id)
        self._recompute(shot)

    def _build_fix(self, start: int, request: FixRequest, painting: bytes) -> tuple[Fix, np.ndarray | None]:
        shot = self._shown_result(start, request)
        builder = FixBuilder(shot)
        match request:
            case FixRequest(kind="add" | "remove"):
                return self._clicked(start, request)
            case FixRequest(kind="paint"):
                return builder.paint(
                    request.person, request.frame, request.eye, read_painting(request.name, painting, shot.film.size)
                )
            case FixRequest(kind="name", person=int(person)):
                return builder.name(person, request.name, request.frame), None
            case FixRequest(kind="drop", person=int(person)):
                return builder.drop(person), None
            case FixRequest(kind="split", person=int(person)):
                return builder.split(person, request.frame), None
            case FixRequest(kind="merge", person=int(person), other=int(other)):
                return builder.merge(person, other), None
            case FixRequest(kind="swap", person=int(person), other=int(other)):
                return builder.swap(person, other, request.frame), None
        raise InputError("Select the person first.")

    def _click(self, start: int, request: FixRequest) -> tuple[Region, np.ndarray]:
        kind: Literal["add", "remove"] = "remove" if request.kind == "remove" else "add"
        place = request.person, request.frame, request.eye
        builder = FixBuilder(self._shown_result(start, request))
        return builder.click(
            Recipe.of(Store.open(self._location), self._shot(start)).methods.tracker.segmenter,
            kind,
            *place,
            inside=request.inside,
            outside=request.outside,
            box=request.box,
        )

    def _shown_result(self, start: int, request: FixRequest) -> ShotResult:
        """Open the result that the page was showing. Raises InputError if it has been replaced."""
        if folder_of(shot := self._result(start)) != request.folder:
            raise InputError("The shot has just been recomputed; look at it again, and then make the fix.")
        return shot

    def _result(self, start: int) -> ShotResult:
        return FilmResult(self._location).result_of(self._shot(start))

    def _shot(self, start: int) -> StoredShot:
        if start not in self._shots:
            raise InputError("That shot is not among those under review.")
        store = Store.open(self._location)
        if shot := next(
            (one for one in store.root.shots if (store.place(one), one.id) == (start, self._shots[start])), None
        ):
            return shot
        raise InputError("The edit has changed since the review began; start it again.")
