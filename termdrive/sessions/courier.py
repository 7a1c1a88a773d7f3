"""Takes held messages and scheduled controls to the agent, one at a time, when it can have them."""

import asyncio
import logging
import time
from dataclasses import replace
from typing import Any

from termdrive.agents.protocol import Agent, Capability
from termdrive.driver.guard import NotNow
from termdrive.errors import SessionExited, TermdriveError, Unsupported
from termdrive.sessions.journal import Journal
from termdrive.sessions.outbox import Outbox
from termdrive.sessions.store import StoreError
from termdrive.values import Control, Delivery, Effect, Reason, Receipt, State, When

log = logging.getLogger(__name__)

# Some obstacles pass with time alone, and an idle agent gives no sign of that.
_RETRY_SECONDS = {Reason.TYPING: 0.03, Reason.TOOL_PENDING: 0.1}
_USUAL_RETRY_SECONDS = 0.5
REDRAW_SECONDS = 1.0


class Courier:
    def __init__(self, agent: Agent, outbox: Outbox, journal: Journal, live_controls: bool) -> None:
        self._agent, self._outbox, self._journal = agent, outbox, journal
        self._live_controls = live_controls
        self.spec = agent.spec
        self.scheduled: dict[str, str] = {}
        self.rounds = 0
        """Counts the times that the next message was looked at, and held."""
        self.attention = asyncio.Lock()
        """Held by whatever is acting on the agent."""
        self._interrupted_for: str | None = None

    async def run(self) -> None:
        while True:
            try:
                await self._step()
            except NotNow as hold:
                await self._hold(hold.reason)
            except StoreError:
                await self._hold(Reason.STORE_FAILED)

    async def _step(self) -> None:
        changed = self._agent.changed
        await changed.until(lambda: self.scheduled or self._outbox.next(busy=False), None)
        async with self.attention:
            waiting = await self._apply_scheduled()
            busy = self._agent.view().state in (State.BUSY, State.NEEDS_INPUT)
            message = self._outbox.next(busy)
            if message and message.when is When.INTERRUPT and self._interrupted_for != message.id:
                await self._interrupt_for(message)
            elif waiting and not (message and busy and message.when is When.STEER):
                raise waiting
            elif message and await self._is_in_its_mode(message, busy):
                await self._deliver(message)

    async def _hold(self, reason: Reason) -> None:
        outbox, changed = self._outbox, self._agent.changed
        if outbox.obstacle is not reason and (message := outbox.next(busy=False)):
            self._journal.event("held", {"id": message.id, "reason": reason})
        outbox.obstacle = reason
        self.rounds += 1
        changed.notify()
        if reason is Reason.STORE_FAILED:
            await asyncio.sleep(_USUAL_RETRY_SECONDS)
        else:
            await changed.wait(_RETRY_SECONDS.get(reason, _USUAL_RETRY_SECONDS))

    async def _interrupt_for(self, message: Receipt) -> None:
        try:
            await self._agent.interrupt()
        except TermdriveError as error:
            self._journal.notice(f"The turn was not interrupted for {message.id}: {error}")
        self._interrupted_for = message.id

    async def _is_in_its_mode(self, message: Receipt, busy: bool) -> bool:
        view = self._agent.view()
        if message.mode is None or message.mode == view.mode == view.turn_mode:
            return True
        if busy:
            raise NotNow(Reason.DIALOG if view.dialog else Reason.BUSY)
        if reason := self._agent.obstacle(message):
            raise NotNow(reason)
        result = await self._attempt("mode", message.mode)
        if result.outcome in (Effect.APPLIED, Effect.SCHEDULED):
            return self._outbox.next(busy) == message  # It may have been withdrawn meanwhile.
        self._outbox.progress(
            message.id, Delivery.FAILED, reason=Reason.REFUSED, detail=result.detail
        )
        return False

    async def _deliver(self, message: Receipt) -> None:
        agent, outbox = self._agent, self._outbox
        if Capability.STEER not in agent.capabilities:
            message = replace(message, when=When.QUEUE)
        if reason := agent.obstacle(message):
            raise NotNow(reason)
        message = outbox.begin_writing(message)
        outbox.obstacle = None
        try:
            await agent.deliver(message)
        except NotNow as hold:
            outbox.obstacle = hold.reason
            outbox.progress(message.id, Delivery.HELD, written_at=None)
            raise
        except SessionExited:  # It stays in flight, for the next run to settle.
            raise NotNow(Reason.EXITED) from None
        except Exception as error:
            log.exception("Delivery failed")
            self._doubt(message.id, str(error))
        else:
            self._doubt(message.id, None)

    def _doubt(self, id: str, detail: str | None) -> None:
        if (message := self._outbox.get(id)) and message.state is Delivery.WRITING:
            self._outbox.progress(id, Delivery.UNKNOWN, reason=Reason.NO_EVIDENCE, detail=detail)

    # Controls

    async def control(self, name: str, value: str) -> Control:
        async with self.attention:
            self.scheduled.pop(name, None)
            try:
                result = await self._attempt_past_a_redraw(name, value)
            except NotNow as hold:
                self.scheduled[name] = value
                self._agent.changed.notify()
                detail = f"Waiting ({hold.reason}); it applies before the next prompt."
                result = Control(name, value, Effect.SCHEDULED, detail)
                self._journal.remember(scheduled=dict(self.scheduled))
            self._conclude(result, waiting=name in self.scheduled)
            return result

    async def _attempt_past_a_redraw(self, name: str, value: str) -> Control:
        deadline = time.monotonic() + REDRAW_SECONDS
        while True:
            try:
                return await self._attempt(name, value)
            except NotNow as hold:
                if hold.reason is not Reason.NO_COMPOSER or time.monotonic() > deadline:
                    raise
                await self._agent.changed.wait(deadline - time.monotonic())

    async def _apply_scheduled(self) -> NotNow | None:
        waiting = None
        for name, value in list(self.scheduled.items()):
            try:
                result = await self._attempt(name, value)
            except NotNow as hold:
                waiting = hold
                continue
            del self.scheduled[name]
            self._conclude(result)
            if result.outcome is Effect.UNSUPPORTED:
                self._journal.notice(f"The {name} was not set to {value}: {result.detail}")
        return waiting

    async def _attempt(self, name: str, value: str) -> Control:
        if not self._live_controls:
            return Control(name, value, Effect.NEEDS_RESTART, "live_controls is off.")
        try:
            return await self._agent.control(name, value)
        except Unsupported as error:
            return Control(name, value, Effect.UNSUPPORTED, str(error))
        except TermdriveError as error:  # It could not be verified, so it is not guessed.
            return Control(name, value, Effect.NEEDS_RESTART, str(error).partition("\n")[0])

    def _conclude(self, result: Control, waiting: bool = False) -> None:
        self._journal.event("control", vars(result))
        self._journal.remember(scheduled=dict(self.scheduled) or None)
        if result.outcome is Effect.NEEDS_RESTART:
            self._journal.notice(
                f"The {result.name} {result.value} applies at the next resume: {result.detail}"
            )
        if result.outcome is not Effect.UNSUPPORTED and not waiting:
            self.keep(**{result.name: result.value})
        self._agent.changed.notify()

    def keep(self, **settings: Any) -> None:
        """Launch with these settings from the next `resume` on."""
        self.spec = replace(self.spec, **settings)
        self._journal.respecify(self.spec)
