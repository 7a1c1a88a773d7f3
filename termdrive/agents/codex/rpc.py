"""Starts `codex app-server` on loopback behind a token, and speaks JSON-RPC with it."""

import asyncio
import itertools
import json
import logging
import re
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from termdrive.agents.codex import arguments
from termdrive.agents.protocol import Context, end_subprocess
from termdrive.errors import SessionExited, TermdriveError
from termdrive.hosts.shims import unwrap
from termdrive.values import Json

log = logging.getLogger(__name__)


class AppServer:
    def __init__(self, context: Context, on_message: Callable[[Json], None]) -> None:
        """`on_message` gets the server's notifications and requests."""
        self._context, self._on_message = context, on_message
        self.token = secrets.token_urlsafe(32)
        self.url = ""
        self.process: asyncio.subprocess.Process | None = None
        self._numbers = itertools.count()
        self._calls: dict[int, asyncio.Future[Json]] = {}

    async def start(self) -> int:
        context = self._context
        token_file = context.sockets / "token"
        token_file.write_text(self.token)
        listen = ["--listen=ws://127.0.0.1:0", "--ws-auth=capability-token"]
        argv = [context.program, "app-server", *listen, f"--ws-token-file={token_file}"]
        process = await asyncio.create_subprocess_exec(
            *unwrap([*argv, *arguments.for_server(context.spec.args)], context.env),
            env=context.env,
            cwd=context.spec.cwd,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        assert process.stderr
        self.process, said = process, ""
        while not (url := re.search(r"ws://127\.0\.0\.1:\d+\s", said)):
            if not (line := await process.stderr.readline()):
                raise TermdriveError(f"Codex did not start: {' '.join(said.split())[-300:]}")
            said += line.decode(errors="replace")
        self.url = url[0].strip()
        context.report.background(_discard(process.stderr))
        self._socket = await connect(
            self.url,
            additional_headers={"Authorization": f"Bearer {self.token}"},
            max_size=None,
            ping_interval=None,
            proxy=None,
        )
        context.report.vital(self._receive())
        about = {"name": "termdrive", "version": version("termdrive")}
        await self.call("initialize", clientInfo=about, capabilities={"experimentalApi": True})
        await self.send({"method": "initialized"})
        return process.pid

    async def close(self) -> None:
        if self.process:
            await end_subprocess(self.process)

    async def call(self, method: str, **parameters: Any) -> Any:
        id = next(self._numbers)
        self._calls[id] = asyncio.get_running_loop().create_future()
        given = {name: value for name, value in parameters.items() if value is not None}
        try:
            await self.send({"id": id, "method": method, "params": given})
            response = await self._calls[id]
        finally:
            del self._calls[id]
        if "error" in response:
            raise TermdriveError(f"Codex refused {method}: {response['error']['message']}.")
        return response["result"]

    async def pages(self, method: str, **parameters: Any) -> AsyncIterator[Json]:
        page: Json = {}
        while not page or page.get("nextCursor"):
            page = await self.call(method, cursor=page.get("nextCursor"), **parameters)
            for item in page["data"]:
                yield item

    async def send(self, message: Json) -> None:
        try:
            await self._socket.send(json.dumps(message))
        except ConnectionClosed:
            raise SessionExited("Codex has exited.") from None

    async def _receive(self) -> None:
        with suppress(ConnectionClosed):
            async for text in self._socket:
                message = json.loads(text)
                if "method" not in message:
                    if (call := self._calls.get(message["id"])) and not call.done():
                        call.set_result(message)
                    continue
                try:
                    self._on_message(message)
                except (LookupError, TypeError):
                    log.exception("%s is not understood", message["method"])
        for call in self._calls.values():
            if not call.done():
                call.set_exception(SessionExited("Codex has exited."))
        self._context.report.end("Codex has exited.")


async def _discard(stream: asyncio.StreamReader) -> None:
    while await stream.read(1 << 16):
        pass
