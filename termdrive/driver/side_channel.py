"""The runner's end of the line to an extension of ours inside an agent."""

import asyncio
import hmac
import itertools
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from termdrive.errors import TermdriveError, TimedOut
from termdrive.values import Json

CALL_SECONDS = 30.0
_STRANGER_SECONDS = 5
_LONGEST_LINE = 1 << 26


class Refused(TermdriveError):
    """The extension has answered with an error."""


class SideChannel:
    def __init__(self, on_event: Callable[[Json], None], on_error: Callable[[str], None]) -> None:
        """The event `closed` is our own: the extension has gone, perhaps to be started again."""
        self._on_event, self._on_error, self._token = on_event, on_error, os.urandom(24).hex()
        self._server: asyncio.Server | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._ids = itertools.count()
        self._answers: dict[int, asyncio.Future[Json]] = {}

    async def open(self, folder: Path) -> None:
        """Put `side_channel.mjs` in `folder`, for an extension there to import."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, limit=_LONGEST_LINE)
        address = {"port": self._server.sockets[0].getsockname()[1], "token": self._token}
        shutil.copy(Path(__file__).with_suffix(".mjs"), folder)
        (folder / "address.json").write_text(json.dumps(address), encoding="utf-8")

    def close(self) -> None:
        if self._server:
            self._server.close()
        if self._writer:
            self._writer.close()

    async def call(self, name: str, timeout: float | None = CALL_SECONDS, **given: Any) -> Any:
        if self._writer is None:
            raise TermdriveError("termdrive's extension is not running in the agent.")
        self._answers[id := next(self._ids)] = answer = asyncio.Future[Json]()
        self._writer.write(f"{json.dumps({'id': id, 'call': name, 'given': given})}\n".encode())
        try:
            async with asyncio.timeout(timeout):
                told = await answer
        except TimeoutError:
            raise TimedOut(f"The agent did not answer {name} within {timeout:g} s.") from None
        finally:
            del self._answers[id]
        if "error" in told:
            raise Refused(told["error"])
        return told["result"]

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, asyncio.CancelledError):
            expected = f"{self._token}\n".encode()
            token = await asyncio.wait_for(reader.readexactly(len(expected)), _STRANGER_SECONDS)
            if hmac.compare_digest(token, expected):
                self._replace(writer)
                while (line := await reader.readuntil()) and self._writer is writer:
                    self._take(line)
        writer.close()
        if self._writer is writer:
            self._replace(None)

    def _take(self, line: bytes) -> None:
        try:
            if "event" in (told := json.loads(line)):
                self._on_event(told)
            elif (answer := self._answers.get(told["id"])) and not answer.done():
                answer.set_result(told)
        except Exception as error:
            self._on_error(f"termdrive met an error in what its extension said: {error!r}")

    def _replace(self, writer: asyncio.StreamWriter | None) -> None:
        before, self._writer = self._writer, writer
        if before:
            before.close()
            for answer in (answer for answer in self._answers.values() if not answer.done()):
                answer.set_exception(TermdriveError("termdrive's extension ended meanwhile."))
            self._on_event({"event": "closed"})
