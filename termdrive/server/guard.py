"""Refuses a request before any route sees it. Whoever can send a prompt can run code."""

import asyncio
import hmac
import re
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from termdrive.spec import LARGEST_PROMPT

SUBPROTOCOL = "termdrive"
"""A WebSocket asks for this, and then for the token."""
# Any port, for a tunnel's may differ. Another name could be a page's own, pointed at us.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_LARGEST_BODY = 6 * LARGEST_PROMPT + 4096  # JSON may spend six bytes on one.


class Guard:
    def __init__(self, app: ASGIApp, token: str, public: frozenset[str]) -> None:
        """`public` are the paths of the page's own files, which hold no data."""
        self._app, self._public = app, public
        self._authorization = f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] not in ("http", "websocket"):
            return
        app, headers = self._app, Headers(scope=scope)
        given = headers.get("authorization", "")
        if scope["type"] == "websocket":  # This is the only header that a page can set on one.
            given = f"Bearer {''.join(scope['subprotocols'][1:2])}"
        if refusal := self._refusal(scope["path"], headers, given.encode()):
            app = JSONResponse({"error": refusal[1]}, refusal[0], {"connection": "close"})
            app = app if scope["type"] == "http" else WebSocketClose()
        with suppress(asyncio.CancelledError):  # How a shutdown ends a stream of events.
            await app(scope, receive, send)

    def _refusal(self, path: str, headers: Headers, given: bytes) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        if not _LOOPBACK.fullmatch(host):
            return 403, "The Host is not loopback; use 127.0.0.1."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Requests from another Origin are refused."
        if path not in self._public and not hmac.compare_digest(given, self._authorization):
            return 401, "Send the token that `termdrive serve` printed, as a Bearer token."
        if "transfer-encoding" in headers:
            return 411, "Send the body with a Content-Length."
        if int(headers.get("content-length", 0)) > _LARGEST_BODY:
            return 413, "The body is too large; a prompt may have 1 MB."
        return None
