"""Claude in a terminal: what a relayed and an adopted session have in common."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from termdrive.agents.claude import launch
from termdrive.agents.claude.branch import KeptInTranscripts
from termdrive.agents.claude.controls import Controls
from termdrive.agents.claude.dialogs import Dialogs
from termdrive.agents.claude.gate import ToolGate
from termdrive.agents.claude.ledger import Ledger, Sent
from termdrive.agents.claude.prose import Prose, prepare
from termdrive.agents.claude.transcript import Kind, Line, Transcript
from termdrive.agents.protocol import Context, View
from termdrive.driver import delivery
from termdrive.driver.driver import ESCAPE, STEP_SECONDS, Driver
from termdrive.driver.guard import ClearThenWrite, Hold, NotNow
from termdrive.errors import TermdriveError, TimedOut
from termdrive.hosts.terminal import Terminal
from termdrive.recognizers.claude import read
from termdrive.recognizers.reading import Absent, DialogKind, Draft, Empty, squash
from termdrive.recognizers.screen import Screen
from termdrive.values import Delivery, Dialog, Reason, Receipt, State, When

_QUIET_SECONDS = 0.3
"""No hook fires on Escape, so a turn is also over once Claude has looked idle for this long."""
_ACTIVE_POLL, _TURN_POLL, _IDLE_POLL = 0.02, 0.1, 1.0
_ESCAPE_SECONDS = 1.5
"""Well apart, because two quick Escapes clear a draft."""
_OF_A_TURN = (DialogKind.PERMISSION, DialogKind.QUESTION, DialogKind.PLAN)
_CLEAR_ATTEMPTS = 2


class TerminalClaude(KeptInTranscripts):
    def __init__(self, context: Context, terminal: Terminal, config_folder: Path) -> None:
        super().__init__(context)
        self.terminal, self.config_folder = terminal, config_folder
        self.driver = Driver(terminal, read, self.changed, self.observe)
        self.gate = ToolGate(self.changed, lambda: terminal.pid)
        self.ledger = Ledger(self.report)
        self.dialogs = Dialogs(self.driver, self.gate)
        self.controls = Controls(self.driver, self.enter_command)
        self.transcript: Transcript | None = None
        self.ready = False
        self.model: str | None = None
        self.effort: str | None = None
        self.at_work = False
        """A picker that is open now is one of ours."""
        self._mode: str | None = None
        self._turn_mode: str | None = None
        self._quiet_since: float | None = None
        self._clear_attempts = 0
        self.poll_soon = asyncio.Event()

    # Watching

    def view(self) -> View:
        reading, dialog = self.driver.reading, self.open_dialog()
        unreported = self.dialogs.shown and not self.dialogs.shown.may_pass
        busy = self.ledger.running or reading.generating or self.at_work or unreported
        state = State.BUSY if busy else State.IDLE
        return View(
            State.NEEDS_INPUT if dialog else state if self.ready else State.STARTING,
            self.driver.composer_state,
            reading.draft,
            self.model,
            self.effort,
            self._mode,
            dialog,
            self.terminal.pid,
            self._turn_mode if self.ledger.running else self._mode,
        )

    def open_dialog(self) -> Dialog | None:
        shown = self.dialogs.shown
        if shown is None or shown.may_pass:
            return None
        return None if self.at_work and shown.panel.kind not in _OF_A_TURN else shown.as_dialog()

    def screen(self) -> Screen:
        return self.terminal.screen

    def observe(self) -> None:
        """Draw the conclusions from the screen as it is now."""
        reading, ledger, now = self.driver.reading, self.ledger, time.time()
        self.dialogs.observe()
        self._mode = reading.mode or self._mode
        if not ledger.running:
            self._turn_mode = self._mode
            if reading.generating and self.ready:
                ledger.begin(now)
                self.poll_soon.set()
        ledger.drawn |= reading.generating or bool(reading.dialog)
        if not isinstance(reading.composer, Draft):
            self._clear_attempts = 0
        if not self._looks_idle():
            self._quiet_since = None
            return
        self._quiet_since = self._quiet_since or now
        # A long prompt can keep Claude from drawing the start of its turn.
        patience = _QUIET_SECONDS if ledger.shown else STEP_SECONDS
        if not ledger.running:
            ledger.idle_since(self._quiet_since, now)
        elif ledger.stopping or now - max(self._quiet_since, ledger.began_at) >= patience:
            ledger.conclude(now)
            self.gate.agent_stopped(None)
            self.changed.notify()

    def _looks_idle(self) -> bool:
        reading = self.driver.reading
        if reading.generating or (reading.dialog and reading.dialog.kind in _OF_A_TURN):
            return False
        if isinstance(reading.composer, Empty) or not self.ledger.running:
            return True
        # A draft or a picker can hide every sign of a turn.
        status = launch.session_file(self.config_folder, self.terminal.pid or 0).get("status")
        if isinstance(reading.composer, Absent):
            return status == "idle"
        return self.ledger.stopping or status != "busy"

    async def follow(self) -> None:
        """Read the transcript as it grows. Files give no notice, so this polls."""
        while True:
            await self.catch_up()
            self.observe()
            ledger = self.ledger
            urgent = ledger.unsaved_prompt or ledger.unsaved_reply or not self.ready
            active = ledger.running or ledger.expecting
            self.poll_soon.clear()
            timer = asyncio.get_running_loop().call_later(
                _ACTIVE_POLL if urgent else _TURN_POLL if active else _IDLE_POLL,
                self.poll_soon.set,
            )
            await self.poll_soon.wait()
            timer.cancel()

    async def catch_up(self) -> None:
        while self.transcript and (lines := self.transcript.read()) is not None:
            for line in lines:
                self.take(line)
            self.changed.notify()
            await asyncio.sleep(0)  # A long history must not keep a person's keys waiting.

    def take(self, line: Line) -> None:
        if line.kind is not Kind.ENQUEUED:
            self.report.record(line.entry)
        if line.kind is Kind.TOOL_RESULT:
            self.gate.drop(line.entry.id)
        self.ledger.read(line)

    async def sync(self) -> None:
        await self.catch_up()
        self.poll_soon.set()
        ledger = self.ledger
        await self.changed.until(lambda: not (ledger.unsaved_prompt or ledger.unsaved_reply), 2)

    async def recover(self, in_doubt: list[Receipt]) -> None:
        """Read the whole conversation, looking for what the last run was writing."""
        for message in [message for message in in_doubt if message.entry is None]:
            prose = prepare(message.text)
            self.ledger.expect(
                Sent(message.id, prose, message.written_at or 0, True, message.state)
            )
        await self.catch_up()
        self.ledger = Ledger(self.report)

    # Delivering

    def obstacle(self, message: Receipt) -> Reason | None:
        return self.hindrance(steering=message.when is When.STEER)

    def hindrance(self, steering: bool = False) -> Reason | None:
        if not self.ready:
            return Reason.DIALOG if self.open_dialog() else Reason.STARTING
        match self.driver.verdict(steering):
            case Hold(Reason.DIALOG) if self.dialogs.shown and self.dialogs.shown.may_pass:
                return Reason.NO_COMPOSER
            case Hold(reason):
                return reason
            case ClearThenWrite() if self._clear_attempts >= _CLEAR_ATTEMPTS:
                return Reason.LEFTOVER
        if self.ledger.running and not steering:
            return Reason.BUSY
        return Reason.TOOL_PENDING if self.gate.may_ask() else None

    @asynccontextmanager
    async def keyboard(self) -> AsyncIterator[None]:
        """Ours alone: no key of a person's and no tool's dialog comes between."""
        with self.gate.shut():
            async with self.terminal.keys_held():
                yield

    @asynccontextmanager
    async def empty_composer(self, steering: bool = False) -> AsyncIterator[None]:
        if reason := self.hindrance(steering):
            raise NotNow(reason)
        async with self.keyboard():
            if isinstance(self.driver.reading.composer, Draft):
                self._clear_attempts += 1
                await self.discard()
                if not isinstance(self.driver.reading.composer, Empty):
                    raise NotNow(Reason.LEFTOVER)
            yield

    async def deliver(self, message: Receipt) -> None:
        driver, steering = self.driver, message.when is When.STEER
        async with self.empty_composer(steering):
            prose = prepare(message.text)
            at_once = self.may_enter_at_once(prose)
            prose = prose if at_once else await self.stage(prose)
            in_turn = self.ledger.running or driver.reading.generating
            sent = self.ledger.expect(Sent(message.id, prose, time.time(), steer=in_turn))

            def taken() -> bool:
                return sent.state is not Delivery.WRITING

            self.poll_soon.set()
            try:
                if at_once:
                    await delivery.paste_and_submit(driver, prose.keyed, taken)
                else:
                    await delivery.submit(driver, taken)
            except TermdriveError:
                self._give_up_on(sent)
                raise
            driver.claim(None)
        await self.changed.until(lambda: self._has_arrived(sent), STEP_SECONDS)
        self._give_up_on(sent)

    def _has_arrived(self, sent: Sent) -> bool:
        if sent.state is Delivery.WRITING and self.driver.reading.queued:
            listed = squash(sent.prose.text)[:24] in squash(self.terminal.screen.text)
            if listed or sent.enqueued:
                self.ledger.mark(sent, Delivery.QUEUED)
        return sent.state is not Delivery.WRITING

    def _give_up_on(self, sent: Sent) -> None:
        if sent.state is Delivery.WRITING:
            sent.state = Delivery.UNKNOWN

    def may_enter_at_once(self, prose: Prose) -> bool:
        return False

    async def stage(self, prose: Prose) -> Prose:
        """Put the text in the empty composer, and return it as it was put."""
        prose = prose.for_pasting()
        await delivery.paste(self.driver, prose.keyed)
        return prose

    async def enter_command(self, line: str) -> None:
        await delivery.paste(self.driver, f"{line} ")
        await delivery.submit(self.driver)
        self.driver.claim(None)

    async def discard(self) -> str:
        """Empty the composer, and return what it held."""
        draft = self.driver.reading.draft or ""
        await delivery.erase(self.driver)
        return draft

    # Acting

    def require_steady(self) -> None:
        if reason := self.driver.unsteady() or (self.gate.may_ask() and Reason.TOOL_PENDING):
            raise NotNow(reason)

    async def clear(self, draft: str) -> str:
        if not self.driver.reading.dialog:
            self.require_steady()
        if self.driver.reading.draft != draft or self.terminal.in_use:
            raise TermdriveError("The draft has changed since it was shown, so it was kept.")
        async with self.keyboard():
            discarded = await self.discard()
        if isinstance(self.driver.reading.composer, Draft):
            raise TermdriveError("The draft would not clear; erase it after `termdrive attach`.")
        return discarded

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        await self.dialogs.until_it_listens(dialog.id)
        if self.terminal.in_use:
            raise NotNow(Reason.TYPING)
        async with self.keyboard():
            await self.dialogs.answer(choices, text)

    async def interrupt(self) -> bool:
        driver, ledger = self.driver, self.ledger
        if self.at_work:
            raise NotNow(Reason.BUSY)
        await driver.watch(lambda _: ledger.shown or not ledger.running, STEP_SECONDS)
        if not ledger.running:
            return False
        if self.terminal.in_use and not isinstance(driver.reading.composer, Draft):
            raise NotNow(Reason.TYPING)
        ended_before, prompt = ledger.turns_ended, ledger.last_prompt
        async with self.keyboard():
            was_empty = isinstance(driver.reading.composer, Empty)
            for _ in range(3):  # In vim mode, or over a list, the first Escape does another job.
                panel = driver.reading.dialog
                if panel and panel.kind not in _OF_A_TURN:
                    raise NotNow(Reason.DIALOG)
                if driver.reading.generating or panel or not ledger.stopping:
                    driver.press(ESCAPE)
                if await driver.watch(lambda _: ledger.turns_ended > ended_before, _ESCAPE_SECONDS):
                    break
            else:
                raise TimedOut("The turn went on after three presses of Escape.")
            # Before any output, Claude puts the prompt back. The transcript keeps its text.
            draft = driver.reading.composer
            if was_empty and isinstance(draft, Draft) and not driver.reading.generating:
                shortened = "[Pasted text" in draft.text or "Truncated text" in draft.text
                if shortened or draft.matches(prompt):
                    driver.claim(draft.text)
                    await self.discard()
        return True
