"""The loopback server that the hooks of `plugin.py` call."""

import asyncio
import hmac
import json
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import h11

from termdrive.agents.claude.plugin import TOKEN_HEADER
from termdrive.values import Json

_STRANGER_SECONDS = 30


class HookServer:
    def __init__(
        self,
        handle: Callable[[str, Json], Awaitable[Json | None]],
        on_error: Callable[[Exception], None],
    ) -> None:
        """`handle` gets the URL's path and the hook's payload."""
        self._handle, self._on_error = handle, on_error
        self._server: asyncio.Server | None = None

    async def open(self, listener: socket.socket, token: str) -> None:
        self._token = token
        self._server = await asyncio.start_server(self._serve, sock=listener)

    def close(self) -> None:
        if self._server:
            self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Claude's connection stays open: on a new one, it draws a frame before it calls."""
        http, path, body = h11.Connection(h11.SERVER), "", bytearray()
        with suppress(OSError, ValueError, h11.ProtocolError, asyncio.CancelledError):
            while http.our_state is not h11.MUST_CLOSE:
                match event := http.next_event():
                    case h11.NEED_DATA:
                        async with asyncio.timeout(None if path else _STRANGER_SECONDS):
                            http.receive_data(await reader.read(1 << 16))
                    case h11.Request() if self._is_claudes(dict(event.headers)):
                        path, body = event.target.decode(), bytearray()
                    case h11.Data():
                        body += event.data
                    case h11.EndOfMessage():
                        data = json.dumps(await self._answer(path, json.loads(body))).encode()
                        headers = [
                            ("content-type", "application/json"),
                            ("content-length", str(len(data))),
                        ]
                        head = http.send(h11.Response(status_code=200, headers=headers))
                        writer.write(
                            head + http.send(h11.Data(data)) + http.send(h11.EndOfMessage())
                        )
                        await writer.drain()
                        if http.our_state is h11.DONE:
                            http.start_next_cycle()
                    case _:
                        break
        writer.close()

    def _is_claudes(self, headers: dict[bytes, bytes]) -> bool:
        return hmac.compare_digest(headers.get(TOKEN_HEADER.encode(), b""), self._token.encode())

    async def _answer(self, path: str, payload: Json) -> Json:
        try:
            return await self._handle(path, payload) or {}
        except Exception as error:
            self._on_error(error)
            return {}
