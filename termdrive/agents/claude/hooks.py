"""The plugin that we give Claude at launch, and the loopback server that its hooks call."""

import asyncio
import hmac
import json
import logging
import secrets
import shlex
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from termdrive.values import Json

log = logging.getLogger(__name__)

# HTTP hooks cost Claude no process, but SessionStart takes only a command.
_EVENTS = (
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
)
_TOKEN_HEADER = "x-termdrive"
_HOOK_SECONDS = 600
_HEAD_SECONDS = 30
_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n"


class HookServer:
    def __init__(self, handle: Callable[[str, Json], Awaitable[Json | None]]) -> None:
        """`handle` gets the URL's path and the hook's payload."""
        self._handle = handle
        # In a header, because Claude copies a hook's URL into its transcript.
        self._token = secrets.token_hex(24)
        self._server: asyncio.Server | None = None

    async def open(self, plugin: Path, context_hooks: int) -> None:
        """Listen, and write the plugin. `context_hooks` more prompt hooks call `/context/N`."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        port = self._server.sockets[0].getsockname()[1]

        def http(path: str) -> Json:
            url, headers = f"http://127.0.0.1:{port}{path}", {_TOKEN_HEADER: self._token}
            return {"type": "http", "url": url, "headers": headers, "timeout": _HOOK_SECONDS}

        address = plugin / "address"
        hooks = {event: [http("/")] for event in _EVENTS}
        hooks["UserPromptSubmit"] += [http(f"/context/{n}") for n in range(context_hooks)]
        hooks["SessionStart"] = [_command(Path(__file__).with_name("hook_client.py"), address)]
        files = {
            plugin / ".claude-plugin/plugin.json": {"name": "termdrive"},
            plugin / "hooks/hooks.json": {"hooks": {e: [{"hooks": h}] for e, h in hooks.items()}},
        }
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(content), encoding="utf-8")
        address.write_text(f"{port}\n{_TOKEN_HEADER}: {self._token}", encoding="utf-8")

    def close(self) -> None:
        if self._server:
            self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Claude's connection stays open: on a new one, it draws a frame before it calls."""
        patience: float | None = _HEAD_SECONDS
        with suppress(OSError, EOFError, ValueError, LookupError, asyncio.CancelledError):
            while head := await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), patience):
                request, *lines = head.decode("latin-1").strip().lower().split("\r\n")
                headers = dict(line.split(": ", 1) for line in lines)
                if not hmac.compare_digest(headers[_TOKEN_HEADER].encode(), self._token.encode()):
                    break
                patience = None
                payload = json.loads(await reader.readexactly(int(headers["content-length"])))
                body = json.dumps(await self._answer(request.split()[1], payload)).encode()
                writer.write(b"%bcontent-length: %d\r\n\r\n%b" % (_HEAD, len(body), body))
                await writer.drain()
        writer.close()

    async def _answer(self, path: str, payload: Json) -> Json:
        try:
            return await self._handle(path, payload) or {}
        except Exception:
            log.exception("A hook failed")
            return {}


def _command(script: Path, argument: Path) -> Json:
    argv = [sys.executable, "-I", "-S", str(script), str(argument)]
    if sys.platform == "win32":  # With `args`, Claude starts the program without any shell.
        return {"type": "command", "command": argv[0], "args": argv[1:]}
    return {"type": "command", "command": shlex.join(argv)}
