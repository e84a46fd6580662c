"""The review page as a web application: its routes and its guards.

Every path starts with a secret, so neither another page in the browser nor another user of the machine can reach it.
"""

import mimetypes
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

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

from stereoroto.core.base.errors import InputError, PlainError, cause_of
from stereoroto.core.fixes.painted_file import LARGEST
from stereoroto.core.review.asking import FixRequest, VerdictRequest
from stereoroto.core.review.page import ASSETS
from stereoroto.core.review.service import ReviewService

_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"


def application(service: ReviewService, report: Callable[[str], None]) -> tuple[Starlette, str]:
    """Build the web application, and return it with the secret path of its page. `report` is told of troubles."""

    def fail(_: Request, error: Exception) -> Response:
        report(cause_of(error))
        return PlainTextResponse(cause_of(error), 500)

    def page(_: Request) -> Response:
        return HTMLResponse(service.page())

    def file(request: Request) -> Response:
        try:
            found = service.file(**request.path_params)
        except LookupError:
            return PlainTextResponse("The shot has changed, or has no such file.", 404)
        except PlainError as error:
            return fail(request, error)
        if isinstance(found, Path):
            return FileResponse(found)
        return Response(found, media_type=mimetypes.guess_type(request.url.path)[0])

    def news(request: Request) -> Response:
        count, rows = service.news(**request.path_params)
        return JSONResponse({"changes": count, "rows": [row.model_dump() for row in rows]})

    async def judge(request: Request) -> Response:
        verdict = VerdictRequest.model_validate_json(await _body(request))
        return JSONResponse(
            (await run_in_threadpool(service.judge, request.path_params["start"], verdict)).model_dump()
        )

    def undo(request: Request) -> Response:
        undone = request.url.path.endswith("undo")
        return JSONResponse(service.undo(**request.path_params, undone=undone).model_dump())

    async def propose(request: Request) -> Response:
        fix_request = FixRequest.model_validate_json(await _body(request))
        return JSONResponse(
            {"path": await run_in_threadpool(service.propose, request.path_params["start"], fix_request)}
        )

    async def fix(request: Request) -> Response:
        body = await _body(request)
        fix_request = FixRequest.model_validate_json(request.query_params.get("fixRequest", body))
        return JSONResponse(
            (await run_in_threadpool(service.fix, request.path_params["start"], fix_request, body)).model_dump()
        )

    actions: dict[str, Callable[[Request], Any]] = {
        "proposals": propose,
        "fixes": fix,
        "paintings": fix,
        "verdicts": judge,
    }
    actions |= {"fixes/{number:int}/undo": undo, "fixes/{number:int}/redo": undo}
    routes = [
        Route("/", page),
        Mount("/assets", StaticFiles(directory=ASSETS)),
        Route("/shots/{folder}/{name}", file),
        Route("/api/{start:int}/news/{since:int}", news),
        *(Route(f"/api/{{start:int}}/{path}", action, methods=["POST"]) for path, action in actions.items()),
    ]
    secret = secrets.token_urlsafe(18)
    guards = [
        # A page whose own name has been pointed at this machine still gives that name.
        Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
        Middleware(BaseHTTPMiddleware, dispatch=_own_page_only),
    ]
    refusals: dict[Any, Any] = dict.fromkeys((PlainError, ValidationError), _refuse) | {Exception: fail}
    return Starlette(
        routes=[Mount(f"/{secret}", routes=routes)], middleware=guards, exception_handlers=refusals
    ), f"/{secret}/"


async def _own_page_only(request: Request, onward: RequestResponseEndpoint) -> Response:
    """Refuse changes from any other origin, even one that knows the secret, and set the security headers."""
    if request.method not in ("GET", "HEAD") and request.headers.get("origin") != f"http://{request.url.netloc}":
        return PlainTextResponse("Only the review page may make changes.", 403)
    response = await onward(request)
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Cache-Control"] = "no-store"  # Footage is to stay out of the browser's disk cache.
    return response


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST:
            raise InputError(f"The file is larger than the limit of {LARGEST // 2**20} MB.")
    return bytes(body)


def _refuse(_: Request, error: Exception) -> Response:
    return PlainTextResponse(
        "That is neither a fix nor a verdict." if isinstance(error, ValidationError) else str(error), 400
    )
