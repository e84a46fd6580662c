"""The page as a web application: pictures are made when they are first wanted, and fixes are taken down.

Every path starts with a secret, so neither another page in the browser nor another user of the machine can reach it.
"""

import secrets
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from stereoroto.core.base.errors import DamagedFrameError, InputError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.fixes.clicks import Point
from stereoroto.core.fixes.kinds import Fix, Region
from stereoroto.core.fixes.painting import LARGEST, read_painting
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.film import Eye
from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.review.page import ASSETS, page_text
from stereoroto.core.review.reels import file_names, outline_of, picture_size, write_file
from stereoroto.core.review.rows import Row, folder_of, read_rows
from stereoroto.core.store.fixes import add_fix, set_undone
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import FilmResult, ShotResult
from stereoroto.core.tracking.segmenter import Segmenter

_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"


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
    """What the page can ask for. `recompute` must return at once; `finished` is to be called when it has been done."""

    def __init__(
        self,
        store: Store,
        shots: list[Shot],
        cache: Path,
        segmenter: Callable[[], Segmenter],
        recompute: Callable[[Shot], None],
    ) -> None:
        self._location, self._cache, self._segmenter, self._recompute = store.location, cache, segmenter, recompute
        self._shots = {shot.start: shot for shot in shots}
        self._rows = {row.start: row for row in read_rows(store, shots)}
        self._queued: list[Shot] = []
        self._fixing, self._locks = threading.Lock(), dict[Path, threading.Lock]()
        # Applying a proposal then gives the very region that was shown.
        self._clicked = lru_cache(maxsize=2)(self._click)

    def page(self) -> str:
        return page_text(Store.open(self._location).film, self._rows.values(), served=True)

    def row(self, start: int) -> Row:
        # Asked before the store is read, so that a shot is never called idle with its old result.
        busy = self._shot(start) in self._queued
        (row,) = read_rows(Store.open(self._location), [self._shot(start)])
        self._rows[start] = row.model_copy(update={"busy": busy})
        return self._rows[start]

    def file(self, folder: str, name: str) -> Path | None:
        start, path = folder.partition("-")[0], self._cache / folder / name
        shot = self._result(int(start)) if start.isdecimal() and int(start) in self._shots else None
        made_with = name if name == "shot.js" else name.replace(".js", ".mp4")
        if not shot or folder != folder_of(shot) or made_with not in file_names(shot):
            return None
        with self._locks.setdefault(path.with_name(made_with), threading.Lock()):
            if not path.exists():
                write_file(shot, path.with_name(made_with))
        return path

    def propose(self, start: int, wish: FixRequest) -> str:
        with self._fixing:
            size = picture_size(self._seen(start, wish).film)
            return outline_of(cv2.resize(self._clicked(start, wish)[1], size, interpolation=cv2.INTER_AREA) > 127)

    def fix(self, start: int, wish: FixRequest, painting: bytes = b"") -> Row:
        with self._fixing:
            add_fix(Store.open(self._location), self._shot(start), *self._taken_down(start, wish, painting))
        return self._changed(start)

    def undo(self, start: int, number: int, *, undone: bool) -> Row:
        return self._changed(set_undone(Store.open(self._location), number, undone=undone)[0].start)

    def finished(self, shot: Shot) -> None:
        self._queued.remove(shot)

    def _changed(self, start: int) -> Row:
        self._queued.append(self._shot(start))
        self._recompute(self._shot(start))
        return self.row(start)

    def _taken_down(self, start: int, wish: FixRequest, painting: bytes) -> tuple[Fix, np.ndarray | None]:
        shot = self._seen(start, wish)
        builder = FixBuilder(shot)
        match wish:
            case FixRequest(kind="add" | "remove"):
                return self._clicked(start, wish)
            case FixRequest(kind="paint"):
                return builder.paint(
                    wish.person, wish.frame, wish.eye, read_painting(wish.name, painting, shot.film.size)
                )
            case FixRequest(kind="name", person=int(person)):
                return builder.name(person, wish.name, wish.frame), None
            case FixRequest(kind="drop", person=int(person)):
                return builder.drop(person), None
            case FixRequest(kind="split", person=int(person)):
                return builder.split(person, wish.frame), None
            case FixRequest(kind="merge", person=int(person), other=int(other)):
                return builder.merge(person, other), None
            case FixRequest(kind="swap", person=int(person), other=int(other)):
                return builder.swap(person, other, wish.frame), None
        raise InputError("Select the person first.")

    def _click(self, start: int, wish: FixRequest) -> tuple[Region, np.ndarray]:
        kind: Literal["add", "remove"] = "remove" if wish.kind == "remove" else "add"
        place = wish.person, wish.frame, wish.eye
        builder = FixBuilder(self._seen(start, wish))
        return builder.click(self._segmenter, kind, *place, inside=wish.inside, outside=wish.outside, box=wish.box)

    def _seen(self, start: int, wish: FixRequest) -> ShotResult:
        if folder_of(shot := self._result(start)) != wish.folder:
            raise InputError("The shot has just been recomputed; look at it again, and then make the fix.")
        return shot

    def _result(self, start: int) -> ShotResult:
        return FilmResult(self._location).result_of(self._shot(start))

    def _shot(self, start: int) -> Shot:
        if start not in self._shots:
            raise InputError("That shot is not among those under review.")
        return self._shots[start]


def application(service: ReviewService) -> tuple[Starlette, str]:
    """With the path of its page."""

    def page(_: Request) -> Response:
        return HTMLResponse(service.page())

    def file(request: Request) -> Response:
        path = service.file(**request.path_params)
        return FileResponse(path) if path else PlainTextResponse("There is no such file.", 404)

    def row(request: Request) -> Response:
        return JSONResponse(service.row(**request.path_params).model_dump())

    def undo(request: Request) -> Response:
        undone = request.url.path.endswith("undo")
        return JSONResponse(service.undo(**request.path_params, undone=undone).model_dump())

    async def propose(request: Request) -> Response:
        wish = FixRequest.model_validate_json(await _body(request))
        return JSONResponse({"path": await run_in_threadpool(service.propose, request.path_params["start"], wish)})

    async def fix(request: Request) -> Response:
        body = await _body(request)
        wish = FixRequest.model_validate_json(request.query_params.get("wish", body))
        return JSONResponse(
            (await run_in_threadpool(service.fix, request.path_params["start"], wish, body)).model_dump()
        )

    changes: dict[str, Callable[[Request], Any]] = {"proposals": propose, "fixes": fix, "paintings": fix}
    changes |= {"fixes/{number:int}/undo": undo, "fixes/{number:int}/redo": undo}
    routes = [
        Route("/", page),
        Mount("/assets", StaticFiles(directory=ASSETS)),
        Route("/shots/{folder}/{name}", file),
        Route("/api/{start:int}", row),
        *(Route(f"/api/{{start:int}}/{path}", change, methods=["POST"]) for path, change in changes.items()),
    ]
    secret = secrets.token_urlsafe(18)
    guards = [
        # A page whose own name has been pointed at this machine still gives that name.
        Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
        Middleware(BaseHTTPMiddleware, dispatch=_own_page_only),
    ]
    refusals: dict[Any, Any] = dict.fromkeys((InputError, DamagedFrameError, ValidationError), _refuse)
    return Starlette(
        routes=[Mount(f"/{secret}", routes=routes)], middleware=guards, exception_handlers=refusals
    ), f"/{secret}/"


async def _own_page_only(request: Request, onward: RequestResponseEndpoint) -> Response:
    """Even a page that has learnt the secret is turned away."""
    if request.method not in ("GET", "HEAD") and request.headers.get("origin") != f"http://{request.url.netloc}":
        return PlainTextResponse("Only the review page may make changes.", 403)
    response = await onward(request)
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST:
            raise InputError(f"The file is larger than the limit of {LARGEST // 2**20} MB.")
    return bytes(body)


def _refuse(_: Request, error: Exception) -> Response:
    return PlainTextResponse("That is not a fix." if isinstance(error, ValidationError) else str(error), 400)
