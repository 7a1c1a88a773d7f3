"""Serves the requests in `requests.py`. Each public method is named by one's `op`."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict
from typing import TypeVar

from termdrive.agents.protocol import Agent
from termdrive.core.message import (
    ACCEPTED,
    HELD,
    UNKNOWN,
    WRITING,
    is_open,
    renew,
    reword,
    withdraw,
)
from termdrive.driver.guard import NotNow
from termdrive.errors import TermdriveError
from termdrive.sessions import requests
from termdrive.sessions.accountant import Accountant
from termdrive.sessions.channel import exited
from termdrive.sessions.courier import REDRAW_SECONDS, Courier
from termdrive.sessions.frames import frame_of
from termdrive.sessions.history import History
from termdrive.sessions.journal import Journal
from termdrive.sessions.outbox import Outbox
from termdrive.sessions.requests import Followed, Request, Waited
from termdrive.sessions.status import needs_input
from termdrive.sessions.watcher import Life, Watcher
from termdrive.values import Control, Frame, Json, Model, Outcome, Reason, Receipt, State, Status

T = TypeVar("T")

_PASSING = (Reason.TYPING, Reason.TOOL_PENDING, Reason.STARTING, Reason.NO_COMPOSER)
_PATIENCE = 3.0
"""How long a request waits for an obstacle that usually passes by itself."""
_STORING_SECONDS = 0.3
_LATE_WRITE_SECONDS = 0.4
_READY_SECONDS = 60
_COUNTING_SECONDS = 0.5
_UNANNOUNCED_SECONDS = 1.0


class Service:
    def __init__(
        self,
        agent: Agent,
        courier: Courier,
        outbox: Outbox,
        journal: Journal,
        watcher: Watcher,
        accountant: Accountant,
    ) -> None:
        self._accountant = accountant
        self._agent, self._courier, self._outbox, self._queue = agent, courier, outbox, outbox.queue
        self._journal, self._watcher, self._changed = journal, watcher, agent.changed
        self._commanding = False

    async def serve(self, request: Request[T]) -> T:
        result: T = await getattr(self, request.op)(request)
        await self._journal.caught_up(_STORING_SECONDS)
        return result

    # Looking

    async def status(self, _: requests.GetStatus) -> Status:
        await self._counted()
        return self._watcher.status()

    async def statuses(self) -> AsyncIterator[Status]:
        """Each that differs from the last. Some of it, such as a draft, changes with no event."""
        told = None
        while True:
            await self._counted()  # So that an ended turn comes with its last line and its usage.
            if (status := self._watcher.status()) != told:
                yield (told := status)
            else:
                await self._journal.written.wait(_UNANNOUNCED_SECONDS)

    async def _counted(self) -> None:
        turn, counted = self._agent.turn, None
        while counted != turn.count:  # Another may end meanwhile.
            counted = turn.count
            await self._accountant.settled(_COUNTING_SECONDS)
            await self._journal.caught_up(_STORING_SECONDS)

    async def sync(self, _: requests.Sync) -> None:
        if self._watcher.life is Life.RUNNING:
            with suppress(TimeoutError):  # What is stored is still worth reading.
                await asyncio.wait_for(self._agent.sync(), _PATIENCE)
        await self._journal.caught_up(_PATIENCE)

    async def screen(self, _: requests.GetScreen) -> str:
        return self._agent.screen().text

    async def capture(self, _: requests.CaptureScreen) -> Json:
        from termdrive.recordings import serialise

        return serialise(self._agent.spec.agent, self._agent.screen())

    # Waiting

    async def ready(self, request: requests.AwaitReady) -> Status:
        await self._until(lambda: self._watcher.state() is not State.STARTING, request.timeout)
        return self._watcher.status()

    async def idle(self, request: requests.AwaitIdle) -> Waited:
        watcher = self._watcher

        def done() -> bool:
            at_rest = watcher.state() is State.IDLE
            return at_rest and (
                self._is_stuck() or (self._queue.quiet and not self._courier.scheduled)
            )

        await self._until(lambda: done() or watcher.request(), request.timeout)
        return Waited(done(), watcher.status(), self._agent.turn.last_reply)

    async def frame(self, request: requests.AwaitFrame) -> Frame:
        deadline = time.monotonic() + (math.inf if request.timeout is None else request.timeout)
        seen = self._agent.screen()
        frame = frame_of(seen)
        while frame.digest == request.seen and time.monotonic() < deadline:
            await self._changed.wait(min(_UNANNOUNCED_SECONDS, deadline - time.monotonic()))
            self._require_alive()
            if (screen := self._agent.screen()) is not seen:
                seen, frame = screen, frame_of(screen)
        return frame

    async def news(self, request: requests.AwaitEvent) -> None:
        journal, watcher = self._journal, self._watcher
        await journal.written.until(
            lambda: watcher.life is Life.ENDED or journal.last_event > request.after,
            request.timeout,
        )

    async def reply(self, request: requests.AwaitReply) -> Followed:
        """Wait for the end of the message's turn, or for whatever stands in its way."""
        id, queue = request.id, self._queue
        await self._outbox.get(id)

        def ended() -> bool:
            message = queue.get(id)
            if message and message.state is HELD:
                return self._is_stuck() and queue.obstacle is Reason.ACCOUNT
            return not (message and is_open(message)) or message.state is UNKNOWN

        in_time = await self._until(lambda: ended() or self._watcher.request(), request.timeout)
        if not in_time and not request.keep:
            await self._until(lambda: queue.state_of(id) is not WRITING, _LATE_WRITE_SECONDS)
            queue.expire(id)
        self._watcher.compare()  # A limit that the turn met is stored before its reply is told.
        dialog = None if ended() else self._watcher.request()
        return Followed(await self._outbox.get(id), dialog, not in_time)

    def _is_stuck(self) -> bool:
        """Nothing will go until someone has mended the account."""
        return self._agent.turn.obstacle is Reason.ACCOUNT

    # Messages

    async def send(self, request: requests.Send) -> Receipt:
        id, expire = request.id, request.expire
        if self._queue.get(id) is None:
            self._require_alive()
            expires_at = time.time() + expire if expire else None
            message = Receipt(
                id, request.text, when=request.when, mode=request.mode, expires_at=expires_at
            )
            if await self._outbox.add(message):
                await self._first_attempt(id, request.patience)
                if expire == 0:
                    self._queue.expire(id)
        return await self._outbox.get(id)

    async def _first_attempt(self, id: str, timeout: float | None) -> None:
        queue, rounds = self._queue, self._courier.rounds

        def decided() -> bool:
            state = queue.state_of(id)
            looked_at = self._courier.rounds > rounds or self._watcher.life is Life.STARTING
            return state is not WRITING and (state is not HELD or looked_at or self._commanding)

        def blinking() -> bool:
            return queue.state_of(id) is HELD and queue.obstacle is Reason.NO_COMPOSER

        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._until(decided, None)
                await self._until(lambda: not blinking(), REDRAW_SECONDS)
                await self._until(decided, None)

    async def message(self, request: requests.GetMessage) -> Receipt:
        return await self._outbox.get(request.id)

    async def cancel(self, request: requests.Cancel) -> Receipt:
        await self._until(lambda: self._queue.state_of(request.id) is not WRITING, None)
        await self._outbox.change(request.id, withdraw)
        return await self._outbox.get(request.id)

    async def edit(self, request: requests.Edit) -> Receipt:
        await self._outbox.change(request.id, lambda message: reword(message, request.text))
        return await self._outbox.get(request.id)

    async def retry(self, request: requests.Retry) -> Receipt:
        if not (self._queue.state_of(request.id) is HELD and self._agent.turn.blocked):
            await self._outbox.change(request.id, renew)
        self._agent.turn.unblock(time.time())
        self._changed.notify()
        await self._first_attempt(request.id, request.patience)
        return await self._outbox.get(request.id)

    # Acting

    async def interrupt(self, _: requests.Interrupt) -> bool:
        if self._commanding and self._watcher.state() is State.BUSY:
            with suppress(NotNow):  # The command has the agent's attention until its turn ends.
                return await self._agent.interrupt()
        return await self._act(self._agent.interrupt)

    async def answer(self, request: requests.Answer) -> Status:
        dialog = self._watcher.dialogs().begin_answer(request.dialog)

        async def answer() -> None:
            self._watcher.dialogs().require(dialog.id)
            await self._agent.answer(dialog, request.choices, request.text)

        try:
            await self._act(answer)
        finally:
            self._watcher.dialogs().end_answer(dialog.id)
        return await self.ready(requests.AwaitReady(_READY_SECONDS))

    async def set(self, request: requests.Set) -> list[Control]:
        await self._until_started()
        return [
            await self._courier.control(*pair, request.force) for pair in request.settings.items()
        ]

    async def models(self, _: requests.GetModels) -> list[Model]:
        return await self._act(self._agent.models)

    async def command(self, request: requests.RunCommand) -> str:
        return await self._command(lambda: self._run(request.name, request.arguments))

    async def _run(self, name: str, arguments: str) -> str:
        if (name, arguments) == ("compact", ""):
            return await self._agent.compact()
        return await self._agent.command(name, arguments)

    async def send_command(self, request: requests.SendCommand) -> Receipt:
        id, turn, text = request.id, self._agent.turn, f"/{request.name} {request.arguments}"

        async def run() -> str:
            if reason := turn.obstacle or self._agent.obstacle():
                raise NotNow(reason)
            # With an entry, a crash cannot make it a prompt to be sent again.
            await self._outbox.add(Receipt(id, text.strip(), ACCEPTED, entry=id))
            if request.name != "compact":  # That turn says nothing, and its result is the reply.
                turn.take(id)
            try:
                return await self._run(request.name, request.arguments)
            except NotNow:
                turn.release(id)
                raise

        async def answer(output: str) -> None:
            await self._changed.until(lambda: self._watcher.state() is State.IDLE, None)
            turn.release(id)
            self._queue.answer(id, Outcome.COMPLETED, output)

        try:
            self._agent.report.background(answer(await self._command(run)))
        except BaseException as error:
            turn.release(id)
            self._queue.answer(id, Outcome.FAILED, str(error))
            raise
        return await self._outbox.get(id)

    async def compact(self, _: requests.Compact) -> str:
        return await self._command(self._agent.compact)

    async def _command(self, action: Callable[[], Awaitable[str]]) -> str:
        async def marked() -> str:
            self._commanding = True
            self._queue.hold(Reason.BUSY)
            self._changed.notify()
            try:
                return await action()
            finally:
                self._commanding = False
                self._changed.notify()

        return await self._act(marked)

    async def draft(self, _: requests.ReadDraft) -> str | None:
        return await self._act(self._agent.read_draft)

    async def clear(self, request: requests.Clear) -> str:
        return await self._act(lambda: self._agent.clear(request.draft))

    async def rollback(self, request: requests.Rollback) -> Status:
        journal, before = self._journal, request.before
        await self.sync(requests.Sync())
        _, seq, entry, _ = await journal.commit(lambda s: History(s, journal.key).locate(before))
        if entry.role != "user" or entry.inherited or entry.historical:
            raise TermdriveError(
                f"{before} is not one of this conversation's own user messages; "
                "`termdrive transcript` shows them, and `termdrive fork --at` takes any message."
            )
        await self._act(lambda: self._agent.rollback(entry, request.files))
        await journal.commit(lambda store: History(store, journal.key).mark_from(seq))
        journal.notice(f"Rolled back to before {entry.id}.")
        return self._watcher.status()

    async def attach(self, _: requests.Attach) -> Json | None:
        return await self._act(self._agent.open_tui)

    async def detach(self, _: requests.Detach) -> Status:
        await self._act(self._agent.close_tui)
        return self._watcher.status()

    async def stop(self, _: requests.Stop) -> None:
        self._agent.report.end()

    async def _act(self, action: Callable[[], Awaitable[T]]) -> T:
        await self._until_started()
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                async with self._courier.attention:
                    self._require_alive()
                    return await action()
            except NotNow as hold:
                if hold.reason not in _PASSING or time.monotonic() > deadline:
                    raise self._refusal(hold.reason) from None
                await self._changed.wait(0.05)

    def _refusal(self, reason: Reason) -> TermdriveError:
        status = self._watcher.status()
        if status.dialog and not status.dialog.overlay:
            return needs_input(status.name, status.dialog, asdict(status))
        cause = reason.explain(status.name).partition("; it goes out")[0]
        return TermdriveError(f"Nothing was done, because {cause}.")

    async def _until_started(self) -> None:
        await self._until(lambda: self._watcher.life is Life.RUNNING, None)

    async def _until(self, condition: Callable[[], object], timeout: float | None) -> bool:
        watcher = self._watcher
        met = await self._changed.until(lambda: condition() or watcher.life is Life.ENDED, timeout)
        if not condition():
            self._require_alive()
        return bool(met)

    def _require_alive(self) -> None:
        if self._watcher.life is Life.ENDED:
            raise exited(self._watcher.stored)
