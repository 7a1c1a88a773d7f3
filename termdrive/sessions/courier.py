"""Takes held messages and scheduled controls to the agent, one at a time, when it can have them."""

import asyncio
import logging
import time
from dataclasses import replace

from termdrive.agents.protocol import Agent
from termdrive.agents.registry import Capability
from termdrive.core.message import WRITING, Event, move
from termdrive.driver.guard import NotNow
from termdrive.errors import SessionExited, TermdriveError, Unsupported
from termdrive.sessions.journal import Journal
from termdrive.sessions.outbox import Outbox
from termdrive.sessions.store import StoreError
from termdrive.values import Control, Effect, Reason, Receipt, When

log = logging.getLogger(__name__)

# Some obstacles pass with time alone, and an idle agent gives no sign of that.
_RETRY_SECONDS = {Reason.TYPING: 0.03, Reason.TOOL_PENDING: 0.1}
_USUAL_RETRY_SECONDS = 0.5
REDRAW_SECONDS = 1.0


class Courier:
    def __init__(self, agent: Agent, outbox: Outbox, journal: Journal, live_controls: bool) -> None:
        self._agent, self._outbox, self._journal = agent, outbox, journal
        self._queue, self._turn = outbox.queue, agent.turn
        self._live_controls = live_controls
        self.rounds = 0
        """Counts the times that the next message was looked at, and held."""
        self.attention = asyncio.Lock()
        """Held by whatever is acting on the agent."""
        self._interrupted_for: str | None = None
        self._forced: set[str] = set()
        self._overtaken: set[str] = set()
        """Steers for a turn that was interrupted. They must not join the one that replaces it."""

    @property
    def scheduled(self) -> dict[str, str]:
        return self._journal.memory.scheduled

    async def run(self) -> None:
        while True:
            try:
                await self._step()
            except NotNow as hold:
                await self._hold(hold.reason)
            except StoreError:
                await self._hold(Reason.STORE_FAILED)

    async def _step(self) -> None:
        agent, queue = self._agent, self._queue
        await agent.changed.until(lambda: self.scheduled or queue.next() or agent.chore(), None)
        async with self.attention:
            waiting = await self._apply_scheduled()
            view = agent.view()
            busy = view.busy or bool(view.dialog)
            message = queue.next(busy)
            if message and message.when is When.INTERRUPT and self._interrupted_for != message.id:
                await self._interrupt_for(message)
            elif (chore := agent.chore()) and not view.busy:
                await chore()
            elif waiting and not (message and busy and message.when is When.STEER):
                raise waiting
            elif message is None and chore:
                raise NotNow(Reason.BUSY)
            elif message and await self._is_in_its_mode(message, busy):
                await self._deliver(message)

    async def _hold(self, reason: Reason) -> None:
        changed = self._agent.changed
        if self._queue.hold(reason) and (message := self._queue.next()):
            self._journal.event("held", {"id": message.id, "reason": reason})
        self.rounds += 1
        changed.notify()
        if reason is Reason.STORE_FAILED:
            await asyncio.sleep(_USUAL_RETRY_SECONDS)
        else:
            await changed.wait(_RETRY_SECONDS.get(reason, _USUAL_RETRY_SECONDS))

    async def _interrupt_for(self, message: Receipt) -> None:
        self._overtaken = {m.id for m in self._queue.pending() if m.when is When.STEER}
        try:
            await self._agent.interrupt()
        except TermdriveError as error:
            self._journal.notice(f"The turn was not interrupted for {message.id}: {error}")
        self._interrupted_for = message.id

    def _require_way(self, when: When) -> None:
        if reason := self._turn.obstacle or self._agent.obstacle(when is When.STEER):
            raise NotNow(reason)

    async def _is_in_its_mode(self, message: Receipt, busy: bool) -> bool:
        view = self._agent.view()
        if message.mode is None or message.mode == view.mode == view.turn_mode:
            return True
        if busy:
            raise NotNow(Reason.DIALOG if view.dialog else Reason.BUSY)
        self._require_way(message.when)
        result = await self._attempt("mode", message.mode)
        if result.outcome in (Effect.APPLIED, Effect.SCHEDULED):
            return self._queue.next(busy) == message  # It may have been withdrawn meanwhile.
        self._queue.apply(message.id, Event.REFUSE, reason=Reason.REFUSED, detail=result.detail)
        return False

    async def _deliver(self, held: Receipt) -> None:
        agent, queue, id = self._agent, self._queue, held.id
        may_steer = Capability.STEER in agent.capabilities and id not in self._overtaken
        when = held.when if may_steer else When.QUEUE
        self._require_way(when)
        stored = await self._outbox.change(
            id, lambda m: move(m, Event.WRITE, written_at=time.time())
        )
        if stored is None:
            return
        queue.hold(None)
        message, detail = replace(stored, when=when), None
        try:
            self._require_way(when)  # Storing it took a moment.
            await agent.deliver(message)
        except NotNow as hold:
            queue.hold(hold.reason)
            queue.apply(id, Event.UNDO)
            raise
        except SessionExited:  # It stays in flight, for the next run to settle.
            raise NotNow(Reason.EXITED) from None
        except TermdriveError as error:
            log.warning("Delivery failed: %s", error)
            detail = str(error)
        if queue.state_of(id) is WRITING:
            queue.apply(id, Event.DOUBT, reason=Reason.NO_EVIDENCE, detail=detail)

    # Controls

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        self._forced |= {value} if force else set()
        async with self.attention:
            try:
                result = await self._attempt_past_a_redraw(name, value)
            except NotNow as hold:
                detail = f"Waiting ({hold.reason}); it applies before the next prompt."
                result = Control(name, value, Effect.SCHEDULED, detail)
                self._journal.remember(scheduled=self.scheduled | {name: value})
                self._journal.event("control", vars(result))
                self._agent.changed.notify()
            else:
                self._conclude(result)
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
        for name, value in self.scheduled.items():
            try:
                result = await self._attempt(name, value)
            except NotNow as hold:
                waiting = hold
                continue
            self._conclude(result)
            if result.outcome is Effect.UNSUPPORTED:
                self._journal.notice(f"The {name} was not set to {value}: {result.detail}")
        return waiting

    async def _attempt(self, name: str, value: str) -> Control:
        if not self._live_controls:
            return Control(name, value, Effect.NEEDS_RESTART, "live_controls is off.")
        try:
            return await self._agent.control(name, value, value in self._forced)
        except Unsupported as error:
            return Control(name, value, Effect.UNSUPPORTED, str(error))
        except TermdriveError as error:  # It could not be verified, so it is not guessed.
            return Control(name, value, Effect.NEEDS_RESTART, str(error).partition("\n")[0])

    def _conclude(self, result: Control) -> None:
        journal, name = self._journal, result.name
        journal.event("control", vars(result))
        journal.remember(scheduled={k: v for k, v in self.scheduled.items() if k != name})
        if result.outcome is Effect.NEEDS_RESTART:
            journal.notice(f"The {name} {result.value} applies at the next resume: {result.detail}")
        if result.outcome is not Effect.UNSUPPORTED:
            journal.respecify(**{name: result.value})
        if name == "model" and result.outcome in (Effect.APPLIED, Effect.SCHEDULED):
            self._turn.unblock(time.time())  # Another model may have no limit, or exist.
        self._agent.changed.notify()
