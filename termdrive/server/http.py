"""`termdrive serve`: the HTTP API and its web page, on loopback."""

import json
import secrets
import socket
from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer

from termdrive import errors, glance
from termdrive.server import page_routes, routes
from termdrive.server.guard import Guard

_STATUS_CODES = {
    errors.UsageError: 400,
    errors.NoSuchSession: 404,
    errors.TimedOut: 408,
    errors.SessionExited: 410,
    errors.NeedsInput: 423,
    errors.TurnFailed: 424,
}
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_PAGE_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "worker-src 'self'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


def build(token: str) -> Guard:
    # No /docs, which would load its scripts from elsewhere.
    app = FastAPI(title="termdrive", version=version("termdrive"), docs_url=None, redoc_url=None)
    for router in (routes.router, page_routes.router):
        app.include_router(router, dependencies=[Depends(HTTPBearer())])
    app.add_api_websocket_route("/page/changes", page_routes.changes)
    app.exception_handler(errors.TermdriveError)(_explain)
    app.exception_handler(RequestValidationError)(_explain_usage)
    public = set()
    for file in (files("termdrive.server") / "page").iterdir():
        path = "/" if file.name == "index.html" else f"/{file.name}"
        kind = _MEDIA_TYPES[file.name.rpartition(".")[2]]
        app.add_route(path, Response(file.read_bytes(), 200, _PAGE_HEADERS, kind), ["GET"])  # type: ignore[arg-type]
        public.add(path)
    return Guard(app, token, frozenset(public))


def _explain(request: Request, error: errors.TermdriveError) -> Response:
    body = {**(error.data or {}), "error": str(error), "exit_code": error.exit_code}
    body["cause"] = glance.without_commands(str(error))
    return Response(json.dumps(body), _STATUS_CODES.get(type(error), 409), None, "application/json")


def _explain_usage(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return _explain(request, errors.UsageError(f"{place}: {first['msg']}; see /openapi.json."))


def serve(port: int, announce: Callable[[str, str], None]) -> None:
    token = secrets.token_urlsafe(32)
    options = uvicorn.Config(
        build(token),
        log_level="warning",
        lifespan="off",
        ws="websockets-sansio",
        ws_max_size=1024,
        timeout_graceful_shutdown=1,
    )
    with socket.create_server(("127.0.0.1", port)) as listener:
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}", token)
        uvicorn.Server(options).run([listener])
