"""A terminal agent with an extension of ours inside, so that no key is pressed for a message.

A draft still holds one back: its turn could open a dialog under the person's fingers.
docs/adding-an-agent.md lists what the extension tells, and what it is asked.
"""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from termdrive.agents.choices import not_offered
from termdrive.agents.failures import retry_for
from termdrive.agents.protocol import Context, View
from termdrive.agents.registry import Capability
from termdrive.core.message import ENQUEUE, REFUSE, WRITING
from termdrive.driver.driver import STEP_SECONDS
from termdrive.driver.guard import NotNow
from termdrive.driver.keyed import KeyedAgent
from termdrive.driver.prose import Prose
from termdrive.driver.side_channel import CALL_SECONDS, Refused, SideChannel
from termdrive.errors import TermdriveError, TimedOut
from termdrive.recognizers.reading import Absent
from termdrive.spec import find_choice
from termdrive.values import Blocked, Control, Effect, Json, Model, Reason, Receipt, When

_LOADING_SECONDS = 30
_GONE_WITHIN = 3
"""The screen may go on showing the dialog of a turn that has ended."""


class ExtendedAgent(KeyedAgent):
    extension: ClassVar[Path]
    """Its source, which imports `./side_channel.mjs`."""
    patience = 2.0

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.channel = SideChannel(self._hear, self.report.end)
        self.extension_folder = context.sockets / "extensions/termdrive"
        self._is_connected = self._is_busy = self._has_its_mode = False
        self._told_mode: str | None = None
        self._retry: Blocked | None = None

    def prepare(self, text: str) -> Prose:
        return Prose(text)

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        self.extension_folder.mkdir(parents=True)
        shutil.copy(self.extension, self.extension_folder)
        await self.channel.open(self.extension_folder)
        await super().start(in_doubt)

    async def get_ready(self) -> None:
        self.report.vital(self._insist_on_mode())
        self.report.vital(self._mind_the_extension())
        silence = f"{self.title} takes input, but it never loaded termdrive's extension."
        await self.come_up(lambda: self._has_its_mode, _LOADING_SECONDS, silence)

    async def _insist_on_mode(self) -> None:
        """The user's settings may have started it in a laxer one."""
        await self.changed.until(lambda: self._is_connected, None)
        if Capability.CONTROLS in self.capabilities and self.spec.mode in (self.record.modes or ()):
            await self.set("mode", self.spec.mode)
        self._has_its_mode = True
        self.changed.notify()

    async def _mind_the_extension(self) -> None:
        """The agent starts it again for each conversation, so it may be away for a moment."""

        def is_missed() -> bool:
            has_composer = not isinstance(self.driver.reading.composer, Absent)
            return self.ready and has_composer and not self._is_connected

        while await self.changed.until(is_missed, None):
            if not await self.changed.until(lambda: not is_missed(), _LOADING_SECONDS):
                return self.report.end(f"termdrive's extension in {self.title} has ended.")

    async def close(self) -> None:
        await super().close()
        self.channel.close()

    # Watching

    def _hear(self, told: Json) -> None:
        self.hear(told)
        self.observe()
        self.look_soon()
        self.changed.notify()

    def hear(self, told: Json) -> None:
        match told["event"]:
            case "conversation":
                before = self.follower.transcript
                self.follower.go_to(told["id"], Path(told["file"]))
                if before and before.id != told["id"]:
                    self.ledger.end_turn(time.time())
                self._is_connected = True
            case "settings":
                self.model, self.effort = told.get("model"), told.get("effort")
                self.mode = self._told_mode = told.get("mode")
            case "took":
                self.ledger.took(told["text"], time.time())
            case "busy" | "idle":
                self._is_busy, self._retry = told["event"] == "busy", None
            case "retrying":
                self._retry = retry_for(told.get("status"), told["detail"])
            case "closed":
                self._is_connected = self._is_busy = False

    def observe(self) -> None:
        super().observe()
        self.turn.retry = self._retry or self.turn.retry

    def is_at_work(self) -> bool:
        return self._is_busy or self.driver.reading.generating

    def may_hide_work(self) -> bool:
        return False

    def current_mode(self) -> str | None:
        return self._told_mode

    def view(self) -> View:
        return replace(super().view(), ready=self.ready and self._is_connected)

    # Delivering

    def obstacle(self, steering: bool = False) -> Reason | None:
        reason = super().obstacle(steering)
        return reason or (None if self._is_connected else Reason.STARTING)

    async def deliver(self, message: Receipt) -> None:
        id, prose = message.id, self.prepare(message.text)
        steers = message.when is When.STEER and self.turn.active
        self.ledger.expect(id, prose, time.time())
        self.look_soon()
        try:
            if await self.channel.call("send", text=prose.text, steer=steers) is False:
                raise NotNow(Reason.STARTING)
        except Refused as error:
            return self.queue.apply(id, REFUSE, reason=Reason.REFUSED, detail=str(error))

        def taken() -> bool:
            return self.queue.state_of(id) is not WRITING

        if not steers:
            await self.changed.until(taken, STEP_SECONDS)
        if not taken():
            self.queue.apply(id, ENQUEUE)

    async def interrupt(self) -> bool:
        turn, ended_before = self.turn, self.turn.count
        if not turn.active:
            return await super().interrupt()  # A background subagent may be asking.
        await self.channel.call("interrupt")
        if not await self.changed.until(
            lambda: turn.count > ended_before or not turn.active, CALL_SECONDS
        ):
            raise TimedOut(f"The turn went on for {CALL_SECONDS:g} s after the interrupt.")
        await self.driver.watch(lambda reading: not reading.dialog or turn.background, _GONE_WITHIN)
        return True

    # Controls

    def require_idle(self) -> None:
        if not self.view().ready or self.turn.active:
            raise NotNow(Reason.BUSY if self.turn.active else Reason.STARTING)

    async def offered(self, name: str) -> list[str] | None:
        """The values of a model, effort or mode. None if any is taken."""
        if name == "model":
            return [model.id for model in await self.models()]
        listed = self.record.modes if name == "mode" else self.record.efforts
        return None if listed is None else list(listed)

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        if Capability.CONTROLS not in self.capabilities:
            return await super().control(name, value, force)
        if name != "mode" or not self.view().ready:
            self.require_idle()
        choices = await self.offered(name)
        if choices is not None and not (force and name == "model"):
            if (known := find_choice(value, choices)) is None:
                return not_offered(self.title, name, value, choices)
            value = known
        await self.set(name, value)
        if (now := getattr(self, name)) != value:
            raise TermdriveError(f"{self.title} has kept the {name} {now}.")
        return Control(name, value, Effect.APPLIED)

    async def set(self, name: str, value: str | None) -> None:
        self._hear(await self.channel.call("set", what=name, value=value))

    async def models(self) -> list[Model]:
        listed = await self.channel.call("models")
        return [Model(**about, current=about["id"] == self.model) for about in listed]

    async def compact(self) -> str:
        if Capability.COMPACT not in self.capabilities:
            return await super().compact()
        self.require_idle()
        await self.channel.call("compact", None)
        await self.sync()
        return "Compacted."
