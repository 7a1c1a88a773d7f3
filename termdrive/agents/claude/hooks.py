"""The plugin that we give Claude at launch, and the loopback server that its hooks call."""

import asyncio
import hmac
import json
import secrets
import shlex
import shutil
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from termdrive.values import Json

_EVENTS = (
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Elicitation",
    "ElicitationResult",
    "Stop",
    "StopFailure",
)
_TOKEN_HEADER = "x-termdrive"
_HOOK_SECONDS = 600
_STRANGER_SECONDS = 30


class HookServer:
    def __init__(
        self,
        plugin: Path,
        handle: Callable[[str, Json], Awaitable[Json | None]],
        on_error: Callable[[Exception], None],
    ) -> None:
        """`handle` gets the URL's path and the hook's payload."""
        self._plugin, self._handle, self._on_error = plugin, handle, on_error
        # In a header, because Claude copies a hook's URL into its transcript.
        self._token = secrets.token_hex(24)
        self._server: asyncio.Server | None = None
        self.by_http = False

    async def open(self) -> None:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self._port = self._server.sockets[0].getsockname()[1]
        for folder in (".claude-plugin", "hooks"):
            (self._plugin / folder).mkdir(parents=True)
        (self._plugin / ".claude-plugin/plugin.json").write_text('{"name": "termdrive"}')
        (self._plugin / "address").write_text(f"{self._port}\n{_TOKEN_HEADER}: {self._token}")
        shutil.copy(Path(__file__).with_name("hook_client.py"), self._plugin)
        asyncio.get_running_loop().call_soon(import_module, "h11")  # While Claude starts.

    def declare(self, context_hooks: int, by_http: bool) -> None:
        """`context_hooks` more prompt hooks call `/context/N`.

        An HTTP hook costs Claude no process. But SessionStart takes only a command, and Claude's
        sandbox would ask the person about each request.
        """
        self.by_http, call = by_http, self._http if by_http else self._command
        hooks = {event: [call("/")] for event in _EVENTS} | {"SessionStart": [self._command("/")]}
        hooks["UserPromptSubmit"] += [call(f"/context/{n}") for n in range(context_hooks)]
        self._write(hooks)

    def declare_only(self, event: str, seconds: int) -> None:
        self._write({event: [self._command("/") | {"timeout": seconds}]})

    def _write(self, hooks: dict[str, list[Json]]) -> None:
        declared = {"hooks": {event: [{"hooks": calls}] for event, calls in hooks.items()}}
        (self._plugin / "hooks/hooks.json").write_text(json.dumps(declared), encoding="utf-8")

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _http(self, path: str) -> Json:
        url, headers = f"http://127.0.0.1:{self._port}{path}", {_TOKEN_HEADER: self._token}
        return {"type": "http", "url": url, "headers": headers, "timeout": _HOOK_SECONDS}

    def _command(self, path: str) -> Json:
        files = (str(self._plugin / name) for name in ("hook_client.py", "address"))
        argv, hook = [sys.executable, "-I", "-S", *files, path], {"timeout": _HOOK_SECONDS}
        if sys.platform == "win32":  # With `args`, Claude starts the program without any shell.
            return {"type": "command", "command": argv[0], "args": argv[1:], **hook}
        return {"type": "command", "command": shlex.join(argv), **hook}

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Claude's connection stays open: on a new one, it draws a frame before it calls."""
        import h11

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
        return hmac.compare_digest(headers.get(_TOKEN_HEADER.encode(), b""), self._token.encode())

    async def _answer(self, path: str, payload: Json) -> Json:
        try:
            return await self._handle(path, payload) or {}
        except Exception as error:
            self._on_error(error)
            return {}
