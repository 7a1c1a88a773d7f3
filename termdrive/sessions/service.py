"""What clients can ask of a runner. Each public method is one request."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict
from typing import TypeVar

from termdrive.agents.protocol import Agent
from termdrive.driver.guard import NotNow
from termdrive.errors import TermdriveError
from termdrive.sessions import states
from termdrive.sessions.channel import exited
from termdrive.sessions.courier import REDRAW_SECONDS, Courier
from termdrive.sessions.journal import Journal
from termdrive.sessions.outbox import Outbox
from termdrive.sessions.states import HELD, UNKNOWN, WRITING
from termdrive.sessions.status import needs_input
from termdrive.sessions.watcher import Watcher
from termdrive.values import Control, Json, Model, Reason, Receipt, State, Status, When

T = TypeVar("T")

_PASSING = (Reason.TYPING, Reason.TOOL_PENDING, Reason.STARTING, Reason.NO_COMPOSER)
_PATIENCE = 3.0
"""How long a request waits for an obstacle that usually passes by itself."""


class Service:
    def __init__(
        self, agent: Agent, courier: Courier, outbox: Outbox, journal: Journal, watcher: Watcher
    ) -> None:
        self._agent, self._courier, self._outbox = agent, courier, outbox
        self._journal, self._watcher, self._changed = journal, watcher, agent.changed
        self._commanding = False

    # Looking

    async def status(self, onlooker: bool = False) -> Status:
        return self._watcher.status(onlooker)

    async def ready(self, timeout: float) -> Status:
        await self._until(lambda: self._watcher.view().state is not State.STARTING, timeout)
        return self._watcher.status()

    async def idle(self, timeout: float | None) -> Json:
        def done() -> bool:
            idle = self._watcher.view().state is State.IDLE
            return idle and self._outbox.quiet and not self._courier.scheduled

        await self._until(lambda: done() or self._watcher.view().dialog, timeout)
        return {"done": done(), "status": self._watcher.status()}

    async def news(self, after: int, timeout: float | None) -> None:
        """Return once there is an event past `after`."""
        journal = self._journal
        await journal.written.until(
            lambda: self._watcher.ended or journal.store.last_event(journal.key) > after, timeout
        )
        self._watcher.tell(self._watcher.view().dialog, onlooker=True)

    async def sync(self) -> None:
        if self._watcher.started and not self._watcher.ended:
            await self._agent.sync()

    async def screen(self) -> str:
        return self._agent.screen().text

    async def record(self) -> Json:
        from termdrive.recordings import serialise

        return serialise(self._agent.spec.agent, self._agent.screen())

    async def diff(self) -> list[Json]:
        return await self._agent.diff()

    # Messages

    async def send(
        self, text: str, when: str, id: str, mode: str | None, expire: float | None
    ) -> Receipt:
        if first := self._outbox.get(id):
            return first
        self._require_alive()
        expires_at = time.time() + expire if expire else None
        self._outbox.add(Receipt(id, text, when=When(when), mode=mode, expires_at=expires_at))
        await self._first_attempt(id)
        if expire == 0:
            self._outbox.expire(id)
        return self._message(id)

    async def _first_attempt(self, id: str) -> None:
        rounds = self._courier.rounds

        def decided() -> bool:
            state = self._message(id).state
            looked_at = self._courier.rounds > rounds or not self._watcher.started
            return state is not WRITING and (state is not HELD or looked_at or self._commanding)

        def blinking() -> bool:
            return self._message(id).reason is Reason.NO_COMPOSER

        await self._until(decided, None)
        await self._until(lambda: not blinking(), REDRAW_SECONDS)
        await self._until(decided, None)

    async def outcome(self, id: str, timeout: float | None, keep: bool) -> Json:
        """Wait for the end of the message's turn, or for whatever stands in its way."""

        def ended() -> bool:
            message = self._message(id)
            return not states.is_open(message) or message.state is UNKNOWN

        in_time = await self._until(lambda: ended() or self._watcher.view().dialog, timeout)
        if not in_time and not keep:
            await self._until(lambda: self._message(id).state is not WRITING, None)
            self._outbox.expire(id)
        dialog = None if ended() else self._watcher.tell(self._watcher.view().dialog)
        return {"receipt": self._message(id), "dialog": dialog, "timed_out": not in_time}

    async def message(self, id: str) -> Receipt:
        return self._message(id)

    async def cancel(self, id: str) -> Receipt:
        await self._until(lambda: self._message(id).state is not WRITING, None)
        self._outbox.add(states.withdraw(self._message(id)))
        return self._message(id)

    async def retry(self, id: str) -> Receipt:
        self._outbox.add(states.renew(self._message(id)))
        await self._first_attempt(id)
        return self._message(id)

    def _message(self, id: str) -> Receipt:
        return states.require(self._outbox.get(id), id)

    # Acting

    async def interrupt(self) -> bool:
        if self._commanding and self._watcher.view().state is State.BUSY:
            with suppress(NotNow):  # The command has the agent's attention until its turn ends.
                return await self._agent.interrupt()
        return await self._act(self._agent.interrupt)

    async def answer(self, choices: list[str], text: str | None, id: str | None) -> Status:
        watcher = self._watcher
        dialog = watcher.view().dialog
        if dialog is None or (id is not None and id != dialog.id):
            what = f"Dialog {id} is closed" if id else "No dialog is open"
            raise TermdriveError(f"{what}, so nothing was answered; see `termdrive status`.")
        if id is None and watcher.overtaken and watcher.shown not in (None, dialog.id):
            raise TermdriveError(
                "That dialog was answered at the keyboard, and another is open now; "
                "see `termdrive status` before you answer it."
            )

        async def answer() -> None:
            now = watcher.view().dialog
            if now is None or now.id != dialog.id:
                raise TermdriveError("The dialog closed first, so nothing was answered.")
            watcher.answered = dialog.id
            await self._agent.answer(dialog, choices, text)

        await self._act(answer)
        return await self.ready(60)

    async def set(self, settings: dict[str, str]) -> list[Control]:
        await self._until(lambda: self._watcher.started, None)
        return [await self._courier.control(name, value) for name, value in settings.items()]

    async def models(self) -> list[Model]:
        return await self._act(self._agent.models)

    async def command(self, name: str, arguments: str) -> str:
        return await self._command(lambda: self._agent.command(name, arguments))

    async def compact(self) -> str:
        return await self._command(self._agent.compact)

    async def _command(self, action: Callable[[], Awaitable[str]]) -> str:
        async def marked() -> str:
            self._commanding, self._outbox.obstacle = True, Reason.BUSY
            self._changed.notify()
            try:
                return await action()
            finally:
                self._commanding = False

        return await self._act(marked)

    async def clear(self, draft: str) -> str:
        return await self._act(lambda: self._agent.clear(draft))

    async def rollback(self, before: str, files: bool) -> Status:
        await self.sync()
        _, seq, entry = self._journal.history.locate(before)
        if entry.role != "user" or entry.inherited or entry.historical:
            raise TermdriveError(
                f"{before} is not one of this conversation's own user messages; "
                "`termdrive transcript` shows them, and `termdrive fork --at` takes any message."
            )
        await self._act(lambda: self._agent.rollback(entry, files))
        self._journal.history.drop_from(seq)
        self._journal.notice(f"Rolled back to before {entry.id}.")
        return self._watcher.status()

    async def attach(self) -> Json | None:
        await self._until(lambda: self._watcher.started, None)
        return await self._act(self._agent.open_tui)

    async def detach(self) -> Status:
        await self._act(self._agent.close_tui)
        return self._watcher.status()

    async def stop(self) -> None:
        self._agent.report.end()

    async def _act(self, action: Callable[[], Awaitable[T]]) -> T:
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                await self._until(lambda: self._watcher.started, None)
                async with self._courier.attention:
                    self._require_alive()
                    return await action()
            except NotNow as hold:
                if hold.reason not in _PASSING or time.monotonic() > deadline:
                    raise self._refusal(hold.reason) from None
                await self._changed.wait(0.05)

    def _refusal(self, reason: Reason) -> TermdriveError:
        status = self._watcher.status()
        if status.dialog:
            return needs_input(status.name, status.dialog, asdict(status))
        cause = reason.explain(status.name).partition("; it goes out")[0]
        return TermdriveError(f"Nothing was done, because {cause}.")

    async def _until(self, condition: Callable[[], object], timeout: float | None) -> bool:
        met = await self._changed.until(lambda: condition() or self._watcher.ended, timeout)
        if not condition():
            self._require_alive()
        return bool(met)

    def _require_alive(self) -> None:
        if self._watcher.ended:
            raise exited(self._watcher.record)
