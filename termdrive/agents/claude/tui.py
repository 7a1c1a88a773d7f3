"""Claude's terminal UI: what a session that we launched and an adopted one have in common."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from termdrive.agents.claude import answers, launch
from termdrive.agents.claude.dialogs import Dialogs
from termdrive.agents.claude.failures import retrying_as_shown
from termdrive.agents.claude.follower import Follower
from termdrive.agents.claude.gate import ToolGate
from termdrive.agents.claude.ledger import Ledger, Sent
from termdrive.agents.claude.prose import Prose, prepare
from termdrive.agents.claude.rewinds import Rewinds, is_shortened
from termdrive.agents.claude.settings import Settings
from termdrive.agents.claude.transcript import Kind, Line
from termdrive.agents.protocol import Agent, Chore, Context, View
from termdrive.core.message import ENQUEUE, WRITING
from termdrive.core.tools import RUN
from termdrive.core.turn import ENDING, PROMPTED
from termdrive.driver import delivery
from termdrive.driver.driver import STEP_SECONDS, Driver
from termdrive.driver.guard import ClearThenWrite, Hold, NotNow, judge
from termdrive.errors import TermdriveError, TimedOut
from termdrive.hosts.terminal import Terminal
from termdrive.recognizers.claude import read
from termdrive.recognizers.claude.composer import find_box
from termdrive.recognizers.claude.notices import shows_a_lone_reply
from termdrive.recognizers.reading import (
    OF_A_TURN,
    Absent,
    DialogKind,
    Draft,
    Empty,
    squash,
)
from termdrive.recognizers.screen import Screen
from termdrive.values import Dialog, Reason, Receipt, When

_ESCAPE_SECONDS = 1.5
"""Well apart, because two quick Escapes clear a draft."""
_CLEAR_ATTEMPTS = 2
_WITHDRAWN = "The prompt was withdrawn before the model had answered."


class ClaudeTui(Agent):
    def __init__(self, context: Context, terminal: Terminal, config_folder: Path) -> None:
        super().__init__(context)
        self.terminal, self.config_folder = terminal, config_folder
        self.settings = Settings(config_folder, self.spec)
        self.driver = Driver(terminal, read, self.changed, self.observe, self.settings.keymap)
        self.gate = ToolGate(context, lambda: terminal.pid)
        self.ledger = Ledger(self.queue, self.turn)
        self.follower = Follower(context, config_folder, self.ledger, self.take)
        self.dialogs = Dialogs(self.driver, self.gate)
        self._rewinds = Rewinds(self.driver, self.follower.reader)
        self.ready = False
        self.model: str | None = None
        self.effort: str | None = None
        self.mode: str | None = None
        self.driving_a_panel = False
        """A picker that is open now is one of ours."""
        self._turn_mode: str | None = None
        self._quiet_since: float | None = None
        self._clear_attempts = 0
        self._refused: str | None = None
        """Our text that a hook has refused, and that Claude puts back in the composer."""
        self._last_sent = ("", "")
        """The id and text of the message that has left the composer last."""
        self.keys_at_prompt: int | None = None
        """Each prompt makes Claude forget what was pasted. A person's later key may be a paste."""

    async def recover(self, in_doubt: list[Receipt]) -> None:
        unsaved = (message for message in in_doubt if message.entry is None)
        await self.follower.open([Sent(m.id, prepare(m.text), m.written_at or 0) for m in unsaved])

    # Watching

    def view(self) -> View:
        reading, dialog, shown = self.driver.reading, self.open_dialog(), self.dialogs.shown
        unreported = shown and not (dialog or shown.may_pass)
        return View(
            self.ready,
            bool(self.turn.active or reading.generating or self.driving_a_panel or unreported),
            self.driver.composer_state,
            reading.draft,
            self.model,
            self.effort,
            self.mode,
            dialog,
            self.terminal.pid,
            self._turn_mode if self.turn.active else self.mode,
        )

    def open_dialog(self) -> Dialog | None:
        shown = self.dialogs.shown
        if shown is None or shown.may_pass:
            return None
        is_ours = self.driving_a_panel and shown.panel.kind not in OF_A_TURN
        is_early = shown.panel.kind is DialogKind.LIMIT and self.turn.active
        return None if is_ours or is_early else shown.as_dialog()

    def screen(self) -> Screen:
        return self.terminal.screen

    def observe(self) -> None:
        """Draw the conclusions from the screen as it is now."""
        reading, ledger, turn, now = self.driver.reading, self.ledger, self.turn, time.time()
        self.dialogs.observe(self.ready, turn.obstacle is Reason.USAGE_LIMIT)
        self._rewinds.observe()
        self.mode = reading.mode or self.mode
        if not turn.active:
            self._turn_mode = self.mode
        if self.ready and (reading.generating or (reading.dialog and turn.active)):
            if not turn.active:
                self.follower.look_soon()
            ledger.shown(now)
        turn.retry = retrying_as_shown(reading.retrying, turn.retry) if reading.retrying else None
        id, text = self._last_sent
        if (
            self.driver.composer_state == "own_draft"
            and self.driver.own_text == text
            and ledger.handed_back(id)
        ):
            self._refused = self.driver.own_text
        if not isinstance(reading.composer, Draft):
            self._clear_attempts = 0
        elif (
            self._refused
            and self.driver.own_text == self._refused
            and is_shortened(reading.composer)
        ):
            self.driver.claim(reading.draft)
        if not self._looks_idle():
            self._quiet_since = None
            return
        self._quiet_since, unanswered = self._quiet_since or now, ledger.unanswered_prompt
        if ledger.quiet(self._quiet_since, now, lambda: shows_a_lone_reply(self.terminal.screen)):
            self.gate.tools.end_agent(None)
            # On Escape before any output, Claude takes the prompt back into the composer.
            if unanswered and reading.draft and turn.last_outcome == "interrupted":
                self.follower.reader.cut_before(unanswered)
                self.report.notice(_WITHDRAWN)
            self.dialogs.observe(self.ready, turn.obstacle is Reason.USAGE_LIMIT)
            self.changed.notify()

    def _looks_idle(self) -> bool:
        reading, turn = self.driver.reading, self.turn
        if reading.generating:
            return False
        if reading.dialog and reading.dialog.kind in OF_A_TURN:  # It may be a subagent's.
            return self.ledger.is_over
        if isinstance(reading.composer, Empty) or not turn.active or self.ledger.is_over:
            return True
        # A draft or a picker can hide every sign of a turn. With a subagent, Claude stays busy.
        status = self.session_file().get("status")
        if isinstance(reading.composer, Absent):
            return status in ("idle", "shell")
        return turn.phase is ENDING or status != "busy" or self._can_tell_by_colour()

    def _can_tell_by_colour(self) -> bool:
        box = find_box(self.terminal.screen) if self.turn.background else None
        return bool(box and box.coloured)

    def session_file(self) -> dict[str, str]:
        return launch.session_file(self.config_folder, self.terminal.pid or 0)

    def after_reading(self) -> None:
        if self.ready and (folder := self.session_file().get("cwd")):
            at_home = Path(folder) == Path(self.spec.cwd).resolve()
            self.report.remember(folder=self.spec.cwd if at_home else folder)
        self.observe()

    def take(self, line: Line) -> None:
        tools = self.gate.tools
        if line.kind is Kind.TOOL_RESULT and line.entry:
            tools.abort(line.entry.id)
        elif line.kind is Kind.TOOL_STARTED:
            tools.apply(line.ids[0], RUN)
        elif line.kind is Kind.TASK_OVER:
            for task in line.ids:
                tools.end_agent(task)
        elif line.kind is Kind.REFUSED:
            self._refused = self.driver.own_text
        self.model = line.model or self.model

    async def sync(self) -> None:
        await self.follower.sync()

    # Delivering

    def obstacle(self, steering: bool = False) -> Reason | None:
        if not self.ready:
            return Reason.DIALOG if self.open_dialog() else Reason.STARTING
        # A prompt would cancel Claude's own continuing of the work that the limit broke off.
        if self.driver.reading.will_continue and not self.turn.active:
            return Reason.USAGE_LIMIT
        return self._obstacle_to_keys(steering)

    def _obstacle_to_keys(self, steering: bool) -> Reason | None:
        match self.driver.verdict(steering):
            case Hold(Reason.DIALOG) if self.dialogs.shown and self.dialogs.shown.may_pass:
                return Reason.NO_COMPOSER
            case Hold(reason):
                return reason
            case ClearThenWrite() if self._clear_attempts >= _CLEAR_ATTEMPTS:
                return Reason.LEFTOVER
        if self.turn.active and not steering:
            return Reason.BUSY
        return Reason.TOOL_PENDING if self.gate.may_ask() else None

    def chore(self) -> Chore | None:
        async def clear_refused() -> None:
            async with self.empty_composer():
                self._refused = None

        async def close_limit_menu() -> None:
            if not (panel := self.driver.reading.dialog) or self.terminal.in_use:
                raise NotNow(Reason.TYPING)
            try:
                async with self.keyboard():
                    await answers.press_once(self.driver, panel, self.driver.keymap().dismiss)
            except TermdriveError:
                raise NotNow(Reason.DIALOG) from None

        shown = self.dialogs.shown
        is_outdated = shown and shown.panel.kind is DialogKind.LIMIT and not self.turn.blocked
        if shown and is_outdated and shown.overlay and self.queue.next():
            return close_limit_menu
        is_back = self._refused and self.driver.composer_state == "own_draft"
        return clear_refused if is_back else None

    @asynccontextmanager
    async def keyboard(self) -> AsyncIterator[None]:
        """Ours alone: no key of a person's and no tool's dialog comes between."""
        with self.gate.shut():
            async with self.terminal.keys_held():
                yield

    @asynccontextmanager
    async def empty_composer(self, steering: bool = False) -> AsyncIterator[None]:
        if reason := self._obstacle_to_keys(steering) if self.ready else self.obstacle():
            raise NotNow(reason)
        async with self.keyboard():
            # In an adopted pane, taking the keyboard takes time.
            if isinstance(verdict := judge(self.driver.reading, self.driver.own_text, True), Hold):
                raise NotNow(verdict.reason)
            if isinstance(self.driver.reading.composer, Draft):
                self._clear_attempts += 1
                await self.discard()
                if not isinstance(self.driver.reading.composer, Empty):
                    raise NotNow(Reason.LEFTOVER)
            yield

    async def deliver(self, message: Receipt) -> None:
        driver, person = self.driver, self.terminal.person

        def taken() -> bool:
            return self.queue.state_of(message.id) is not WRITING

        async with self.empty_composer(steering=message.when is When.STEER):
            prose = prepare(message.text, pastes_kept=self.keys_at_prompt != person.keys)
            at_once, self._refused, self._last_sent = self.keys_at_once(prose), None, ("", "")
            prose = prose if at_once else await self.stage(prose)
            in_turn = self.turn.active or driver.reading.generating
            self.ledger.expect(Sent(message.id, prose, time.time(), steer=in_turn))
            self.follower.look_soon()
            if at_once:
                await delivery.enter_at_once(driver, prose.keyed, at_once, taken)
            else:
                await delivery.submit(driver, taken)
            driver.claim(prose.text)  # Claude may put it back.
            self.keys_at_prompt, self._last_sent = person.keys, (message.id, prose.text)

        def has_arrived() -> bool:
            if not taken() and driver.reading.queued:
                listed = squash(prose.text)[:24] in squash(self.terminal.screen.text)
                if listed or self.ledger.is_enqueued(message.id):
                    self.queue.apply(message.id, ENQUEUE)
            return taken()

        await self.changed.until(has_arrived, STEP_SECONDS)

    def keys_at_once(self, prose: Prose) -> bytes | None:
        """What puts it in the composer, if Enter may follow with no look at the screen."""
        return None

    async def stage(self, prose: Prose) -> Prose:
        """Put the text in the empty composer, and return it as it was put."""
        prose = prose.for_pasting()
        await delivery.paste(self.driver, prose.keyed)
        return prose

    async def discard(self) -> str:
        """Empty the composer, and return what it held."""
        draft, self.keys_at_prompt = self.driver.reading.draft or "", None
        await delivery.erase(self.driver)
        return draft

    # Acting

    def require_steady(self) -> None:
        if reason := self.driver.unsteady() or (self.gate.may_ask() and Reason.TOOL_PENDING):
            raise NotNow(reason)

    async def clear(self, draft: str) -> str:
        if not self.driver.reading.dialog:
            self.require_steady()
        is_the_same = self.driver.reading.draft == draft or await self.read_draft() == draft
        if not is_the_same or self.terminal.in_use:
            raise TermdriveError("The draft has changed since it was shown, so it was kept.")
        async with self.keyboard():
            discarded = await self.discard()
        if isinstance(self.driver.reading.composer, Draft):
            raise TermdriveError("The draft would not clear; erase it after `termdrive attach`.")
        return discarded

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        shown = await self.dialogs.until_it_listens(dialog.id)
        if self.terminal.in_use:
            raise NotNow(Reason.TYPING)
        async with self.keyboard():
            await answers.answer(self.driver, shown, choices, text, self.gate.has_twin(shown.panel))

    async def interrupt(self) -> bool:
        driver, turn = self.driver, self.turn
        if self.driving_a_panel:
            raise NotNow(Reason.BUSY)
        await driver.watch(lambda _: turn.phase is not PROMPTED, STEP_SECONDS)
        await self.dialogs.let_settle()
        panel = driver.reading.dialog
        if not (turn.active or (panel and panel.kind in OF_A_TURN)):
            return False
        if self.terminal.in_use and not isinstance(driver.reading.composer, Draft):
            raise NotNow(Reason.TYPING)
        async with self.keyboard():
            if panel and not turn.active:  # A background subagent is asking.
                await answers.press_once(driver, panel, driver.keymap().dismiss)
            else:
                await self._escape()
        return True

    async def _escape(self) -> None:
        driver, turn = self.driver, self.turn
        ended_before, prompt = turn.count, self.ledger.last_prompt
        was_empty = isinstance(driver.reading.composer, Empty)

        def is_over(_: object) -> bool:
            return turn.count > ended_before or not turn.active

        def has_drawn(before: Screen, reading: object) -> bool:
            return is_over(reading) or self.terminal.screen != before

        for _ in range(3):  # In vim mode, or over a list, the first Escape does another job.
            shown, before = self.dialogs.shown, self.terminal.screen
            if shown and shown.overlay:
                raise NotNow(Reason.DIALOG)
            if driver.reading.generating or shown or turn.phase is not ENDING:
                driver.press(driver.keymap().dismiss if shown else driver.keymap().interrupt)
            # A stalled Claude has yet to read it, and would take a second for the next turn.
            await driver.expect("Claude to draw", partial(has_drawn, before))
            if await driver.watch(is_over, _ESCAPE_SECONDS):
                break
            # It has worked, and only the transcript has yet to say so.
            if self._quiet_since and await driver.watch(is_over, _ESCAPE_SECONDS):
                break
        else:
            raise TimedOut("The turn went on after three presses of Escape.")
        # Before any output, Claude puts the prompt back. The transcript keeps its text.
        draft = driver.reading.composer
        is_back = was_empty and isinstance(draft, Draft) and not driver.reading.generating
        if is_back and isinstance(draft, Draft) and (is_shortened(draft) or draft.matches(prompt)):
            driver.claim(draft.text)
            await self.discard()
