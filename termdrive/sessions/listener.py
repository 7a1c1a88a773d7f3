"""The runner's end of `channel.py`: checks a client's key, and serves its one request."""

import asyncio
import hmac
import json
import logging
import os
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from termdrive.agents.protocol import Agent
from termdrive.codec import decode
from termdrive.errors import TermdriveError, TimedOut
from termdrive.home import LOG
from termdrive.hosts.keys import DETACH_KEY
from termdrive.hosts.viewer import read_frames
from termdrive.sessions.channel import GRACE_SECONDS, HEARTBEAT_SECONDS
from termdrive.sessions.requests import BY_OP, Detach, Request, View, WatchStatus
from termdrive.sessions.service import Service
from termdrive.spec import LARGEST_PROMPT

log = logging.getLogger(__name__)

_BANNER = f" {DETACH_KEY} detaches "
_GREETING_SECONDS = 30
_LARGEST_REQUEST = 8 * LARGEST_PROMPT  # JSON may spend six bytes on one.


class _Viewer:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self.write = writer.write

    @property
    def backlog(self) -> int:
        return self._writer.transport.get_write_buffer_size()


class Listener:
    def __init__(self, service: Service, agent: Agent) -> None:
        self._service, self._agent = service, agent
        self._keys = (os.urandom(24).hex(), os.urandom(24).hex())
        self._viewers: set[asyncio.StreamWriter] = set()
        self._requests: set[asyncio.Task[Any]] = set()
        agent.context.relay.dismiss_viewers = self._detach_viewers

    async def open(self) -> tuple[int, tuple[str, str]]:
        self._server = await asyncio.start_server(
            self._serve, "127.0.0.1", 0, limit=_LARGEST_REQUEST
        )
        return self._server.sockets[0].getsockname()[1], self._keys

    async def close(self) -> None:
        self._server.close()
        self._detach_viewers()
        if self._requests:
            await asyncio.wait(self._requests, timeout=0.5)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ours, theirs = self._keys[1].encode(), self._keys[0].encode()
        with suppress(OSError, EOFError, ValueError, KeyError, asyncio.CancelledError):
            greeting = await asyncio.wait_for(reader.readexactly(len(theirs)), _GREETING_SECONDS)
            if hmac.compare_digest(greeting, theirs):
                writer.write(ours)
                op, arguments = json.loads(await reader.readline())
                request = decode(BY_OP[op].built(), arguments)
                if isinstance(request, View):
                    await self._view(reader, writer, request)
                elif isinstance(request, WatchStatus):
                    await self._tell_statuses(reader, writer)
                else:
                    await self._respond(reader, writer, request)
        writer.close()

    async def _respond(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: Request[Any]
    ) -> None:
        task = asyncio.current_task()
        assert task
        self._requests.add(task)
        task.add_done_callback(self._requests.discard)
        leaving = asyncio.create_task(reader.read(1))
        if request.only_waits:
            leaving.add_done_callback(lambda done: done.cancelled() or task.cancel())
        beating = asyncio.create_task(_beat(writer))
        try:
            response = [None, await self._answer(request)]
        except TermdriveError as error:
            response = [type(error).__name__, [str(error), error.data]]
        except Exception as error:
            log.exception("%s failed", request.op)
            log_file = self._agent.context.folder / LOG
            response = ["TermdriveError", [f"{request.op} failed ({error!r}); see {log_file}."]]
        finally:
            leaving.cancel()
            beating.cancel()
        writer.write(json.dumps(response, default=asdict).encode() + b"\n")
        await writer.drain()

    async def _tell_statuses(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        async def tell() -> None:
            with suppress(OSError):
                async for status in self._service.statuses():
                    writer.write(json.dumps(status, default=vars).encode() + b"\n")
                    await writer.drain()

        tasks = [asyncio.create_task(work) for work in (tell(), _beat(writer), reader.read(1))]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _answer(self, request: Request[Any]) -> Any:
        if isinstance(request, Detach):
            self._detach_viewers()
        seconds = request.patience
        try:
            async with asyncio.timeout(None if seconds is None else seconds + GRACE_SECONDS * 0.8):
                return await self._service.serve(request)
        except TimeoutError:
            raise TimedOut(
                f"{self._agent.spec.agent} did not respond to `{request.op}` within {seconds:g} s; "
                "`termdrive status` shows how it stands."
            ) from None

    async def _view(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: View
    ) -> None:
        relay, viewer = self._agent.context.relay, _Viewer(writer)
        self._viewers.add(writer)
        writer.write(b"[null, null]\n")
        if not request.direct:
            relay.behind_a_multiplexer.add(viewer)
            relay.announce(_BANNER)
        feed = None
        try:
            async for frame in read_frames(reader):
                if isinstance(frame, tuple):
                    relay.resize(frame)
                    if feed is None:  # Not before its size, so that it gets the answer alone.
                        # One who sees it all from the start has the screen as it would be bare.
                        feed = relay.join(viewer, restore=relay.has_shown)
                        is_bare = self._agent.context.memory.foreground and not relay.has_shown
                        if not (is_bare or request.knows_the_keys):
                            relay.announce(_BANNER)
                elif feed:
                    feed(frame)
        finally:
            self._viewers.discard(writer)
            relay.behind_a_multiplexer.discard(viewer)
            if feed:
                relay.leave(viewer)
            if not self._viewers:
                relay.leave_no_sliver()

    def _detach_viewers(self) -> None:
        for writer in self._viewers:
            writer.close()


async def _beat(writer: asyncio.StreamWriter) -> None:
    while not writer.is_closing():
        await asyncio.sleep(HEARTBEAT_SECONDS)
        writer.write(b"\n")
