"""An agent in a terminal: what is the same for all of them, whoever started it.

It is held behind the relay, or else in a pane of the user's own tmux, which has no editor route.
"""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import ClassVar

from termdrive.agents.protocol import Agent, Context, View
from termdrive.agents.wording import describe_exit
from termdrive.core.turn import ENDING, PROMPTED
from termdrive.driver import answers
from termdrive.driver.dialogs import EVIDENCE_SECONDS, Dialogs
from termdrive.driver.drafts import Drafts
from termdrive.driver.driver import STEP_SECONDS, Driver
from termdrive.driver.editor import STALL_SECONDS, Editor
from termdrive.driver.gate import Gate
from termdrive.driver.guard import ClearThenWrite, Hold, NotNow, judge
from termdrive.driver.keymap import Keymap
from termdrive.driver.shown import Shown
from termdrive.driver.ui import Ui
from termdrive.errors import TermdriveError, TimedOut
from termdrive.hosts.terminal import Terminal
from termdrive.recognizers.reading import OF_A_TURN, Absent, DialogKind, Draft, Empty, Panel
from termdrive.recognizers.screen import Screen
from termdrive.spec import POLICIES
from termdrive.values import Dialog, Reason

_ESCAPE_SECONDS = 1.5
"""Well apart, because two quick Escapes clear a draft."""
_CLEAR_ATTEMPTS = 2


class TerminalAgent(Agent):
    ui: ClassVar[Ui]

    def __init__(
        self, context: Context, pane: Terminal | None = None, gate: Gate | None = None
    ) -> None:
        super().__init__(context)
        self.terminal, self.is_adopted = pane or context.relay, pane is not None
        self.gate = gate or Gate(self.changed)
        self.driver = Driver(
            self.terminal, self.ui.read, self.changed, self.observe, self._keymap, self.ui.pace
        )
        self.editor = Editor(self.driver, context.sockets, STALL_SECONDS)
        self.drafts = Drafts(self.driver, self.editor, self.report, self.ui.paste_marker)
        self.dialogs = Dialogs(self.driver, self.gate, self.ui)
        self.ready = self._closing = False
        self.model: str | None = None
        self.effort: str | None = None
        self.mode: str | None = None
        self.driving_a_panel = False
        """A picker that is open now is one of ours."""
        self.quiet_since: float | None = None
        """From when it has looked idle."""
        self._turn_mode: str | None = None
        self._clear_attempts = 0
        self._last_panel: Panel | None = None

    def keymap(self) -> Keymap:
        """As the user has it now."""
        return Keymap()

    def _keymap(self) -> Keymap:
        return replace(self.keymap(), editor=None) if self.is_adopted else self.keymap()

    # Starting and ending

    async def come_up(
        self, has_called: Callable[[], bool] = lambda: True, seconds: float = 0, silence: str = ""
    ) -> None:
        """Get it ready, and follow the policies from then on.

        With a composer showing, its hooks or extension have `seconds` until `has_called`, or else
        the session ends with the error `silence`.
        """

        def composer() -> bool:
            return not isinstance(self.driver.reading.composer, Absent)

        while not (composer() and has_called()):
            await self.changed.until(lambda: composer() or self._policy_choice(), None)
            if choice := self._policy_choice():
                await self._follow_policy(choice)
            elif not await self.changed.until(lambda: has_called() or not composer(), seconds):
                return self.report.end(silence)
        if error := self.unfitness():
            return self.report.end(error)
        self.report.remember(opening=[])
        if self.context.memory.draft:
            async with self.keyboard():
                await self.drafts.restore()
        self.ready = True
        self.look_soon()
        self.changed.notify()
        while True:
            if choice := await self.changed.until(self._policy_choice, None):
                await self._follow_policy(choice)

    def unfitness(self) -> str | None:
        """Why it must get no prompt, now that it is up."""
        return None

    @abstractmethod
    def look_soon(self) -> None:
        """Its transcript is about to grow."""

    def exited(self, status: int) -> None:
        self.changed.notify()
        if self._closing:
            return
        last_words = " ".join(self.terminal.screen.text.split())[-300:]
        self.drafts.after_exit(status)
        self.report.remember(exit_status=status)
        if self.ready or status < 0:
            self.report.end(describe_exit(self.title, status))
        elif self._last_panel and self._is_folder_trust(self._last_panel):
            self.report.end(f"{self.spec.cwd} was not trusted, so {self.title} exited.")
        else:
            early = f"{self.title} exited with status {status} before it was ready"
            self.report.end(f"{early}: {last_words}")

    async def close(self) -> None:
        self._closing = True
        if self.terminal.pid and not self.is_adopted:
            async with self.keyboard():
                await self.drafts.save(may_press_keys=not self.gate.may_ask())
            await self.context.relay.end_program()

    # Watching

    def observe(self) -> None:
        """Draw the conclusions from the screen as it is now."""
        reading = self.driver.reading
        self.dialogs.observe(self.ready, self.turn.obstacle is Reason.USAGE_LIMIT)
        self.drafts.observe()
        self.mode = self.current_mode() or self.mode
        if not self.turn.active:
            self._turn_mode = self.mode
        if not isinstance(reading.composer, Draft):
            self._clear_attempts = 0
        if not isinstance(reading.composer, Absent):
            self._last_panel = None
        elif reading.dialog and reading.dialog.kind is not DialogKind.OTHER:
            self._last_panel = reading.dialog

    def current_mode(self) -> str | None:
        return self.driver.reading.mode

    def view(self) -> View:
        reading, dialog, shown = self.driver.reading, self.open_dialog(), self.dialogs.shown
        unreported = shown and not (dialog or shown.may_pass)
        return View(
            self.ready,
            bool(self.turn.active or reading.generating or self.driving_a_panel or unreported),
            self.driver.composer_state,
            reading.typed,
            self.model,
            self.effort,
            self.mode,
            dialog,
            self.terminal.pid,
            self._turn_mode if self.turn.active else self.mode,
        )

    def screen(self) -> Screen:
        return self.terminal.screen

    async def open_tui(self) -> None:
        """It is always open."""
        if pane := self.spec.pane:
            self._lacks("be attached", f"it is in pane {pane['pane']} of your own tmux")

    # Dialogs

    def open_dialog(self) -> Dialog | None:
        shown = self.dialogs.shown
        if shown is None or shown.may_pass or self._policy_choice():
            return None
        kind, spec = shown.panel.kind, self.spec
        policy = spec.permissions if kind is DialogKind.PERMISSION else spec.questions
        # A panel without options may be one half drawn, or one on the way to the composer.
        passing = (kind in OF_A_TURN and policy != "ask") or not (self.ready or shown.panel.options)
        is_ours = self.driving_a_panel and kind not in OF_A_TURN
        is_early = kind is DialogKind.LIMIT and self.turn.active
        is_early |= shown.may_be_cut and not shown.overlay
        if is_ours or is_early or (passing and shown.age < EVIDENCE_SECONDS):
            return None
        return shown.as_dialog()

    def choice_by_policy(self, shown: Shown) -> str | None:
        """The option that the session's policies choose in it."""
        if shown.panel.kind not in POLICIES or not shown.panel.options:
            return None
        key, starts = POLICIES[shown.panel.kind]
        return word if (word := getattr(self.spec, key)) in starts else None

    def _policy_choice(self) -> str | None:
        shown = self.dialogs.shown
        if shown is None or shown.policy_failed or shown.overlay or self.is_adopted:
            return None
        return self.choice_by_policy(shown)

    async def _follow_policy(self, choice: str) -> None:
        shown = self.dialogs.shown
        assert shown
        if choice == "reject" and self._is_folder_trust(shown.panel):
            self.report.end(
                f"{self.spec.cwd} is not trusted, and the policy is to reject; see --trust."
            )
            await asyncio.Future()  # Until the session's end cancels this task.
        try:
            await self.dialogs.until_it_listens(shown.id)
            async with self.keyboard():
                await self.press_by_policy(shown, choice)
        except TermdriveError:
            shown.policy_failed = True
            self.changed.notify()

    async def press_by_policy(self, shown: Shown, choice: str) -> None:
        await self.press_answer(shown, [choice], None)

    def _is_folder_trust(self, panel: Panel) -> bool:
        """Without the tools or files that other such dialogs ask about, the agent goes on."""
        refusals = (label.startswith(self.ui.labels.distrust) for label in panel.labels)
        return panel.kind is DialogKind.TRUST and any(refusals)

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        self.terminal.refresh()
        shown = await self.dialogs.until_it_listens(dialog.id)
        if self.terminal.in_use:
            raise NotNow(Reason.TYPING)
        async with self.keyboard():
            await self.press_answer(shown, choices, text)

    async def press_answer(self, shown: Shown, choices: list[str], text: str | None) -> None:
        await answers.answer(self.driver, shown, choices, text, self.gate.has_twin(shown.panel))

    # The keyboard

    def obstacle(self, steering: bool = False) -> Reason | None:
        if not self.ready:
            return Reason.DIALOG if self.open_dialog() else Reason.STARTING
        # A prompt would cancel the agent's own continuing of the work that the limit broke off.
        if self.driver.reading.will_continue and not self.turn.active:
            return Reason.USAGE_LIMIT
        return self.obstacle_to_keys(steering)

    def obstacle_to_keys(self, steering: bool) -> Reason | None:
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

    def require_steady(self) -> None:
        if reason := self.driver.unsteady() or (self.gate.may_ask() and Reason.TOOL_PENDING):
            raise NotNow(reason)

    @asynccontextmanager
    async def keyboard(self) -> AsyncIterator[None]:
        """Ours alone: no key of a person's and no gated tool's dialog comes between."""
        with self.gate.shut():
            async with self.terminal.keys_held():
                if self.is_adopted and self.terminal.in_use:  # tmux would not hold the keys.
                    raise NotNow(Reason.TYPING)
                yield

    @asynccontextmanager
    async def empty_composer(self, steering: bool = False) -> AsyncIterator[None]:
        self.terminal.refresh()
        if reason := self.obstacle_to_keys(steering) if self.ready else self.obstacle():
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

    @asynccontextmanager
    async def at_the_prompt(self) -> AsyncIterator[None]:
        """For a command of ours, and the panels that it opens."""
        async with self.empty_composer():
            self.driving_a_panel = True
            try:
                yield
            finally:
                self.driving_a_panel = False

    def require_mode_shown(self) -> None:
        reading = self.driver.reading
        if reading.dialog or not self.ready:
            raise NotNow(Reason.DIALOG if reading.dialog else Reason.STARTING)
        if reading.mode is None:
            raise NotNow(Reason.NO_COMPOSER)
        self.require_steady()

    # Drafts

    async def discard(self) -> str:
        """Empty the composer, and return what it held."""
        return await self.drafts.take()

    async def read_draft(self) -> str | None:
        draft = self.driver.reading.composer
        is_abridged = isinstance(draft, Draft) and (draft.partial or "[" in draft.text)
        if not is_abridged or self.is_adopted:
            return self.driver.reading.typed
        if not self.driver.reading.dialog:
            self.require_steady()
        async with self.keyboard():
            return await self.drafts.peek()

    async def clear(self, draft: str) -> str:
        if not self.driver.reading.dialog:
            self.require_steady()
        is_the_same = self.driver.reading.typed == draft or await self.read_draft() == draft
        if not is_the_same or self.terminal.in_use:
            raise TermdriveError("The draft has changed since it was shown, so it was kept.")
        async with self.keyboard():
            discarded = await self.discard()
        if isinstance(self.driver.reading.composer, Draft):
            raise TermdriveError("The draft would not clear; erase it after `termdrive attach`.")
        return discarded

    # Interrupting

    async def interrupt(self) -> bool:
        driver, turn = self.driver, self.turn
        self.terminal.refresh()
        if self.driving_a_panel:
            raise NotNow(Reason.BUSY)
        await driver.watch(lambda _: turn.phase is not PROMPTED, STEP_SECONDS)
        await self.dialogs.let_settle()
        panel = driver.reading.dialog
        if not (turn.active or (panel and panel.kind in OF_A_TURN)):
            return False
        may_cut_in = isinstance(driver.reading.composer, Draft) and not self.is_adopted
        if self.terminal.in_use and not may_cut_in:
            raise NotNow(Reason.TYPING)
        async with self.keyboard():
            if panel and not turn.active:  # A background subagent is asking.
                await answers.press_once(driver, panel, driver.keymap().dismiss)
            else:
                await self._escape()
        return True

    def prompt_matcher(self) -> Callable[[Draft], bool]:
        """Knows the running turn's prompt, which an interrupt may put back in the composer."""
        return lambda _: False

    async def _escape(self) -> None:
        driver, turn = self.driver, self.turn
        ended_before, is_the_prompt = turn.count, self.prompt_matcher()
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
            # A stalled agent has yet to read it, and would take a second for the next turn.
            await driver.expect(f"{self.title} to draw", partial(has_drawn, before))
            if await driver.watch(is_over, _ESCAPE_SECONDS):
                break
            # It has worked, and only the transcript has yet to say so.
            if self.quiet_since and await driver.watch(is_over, _ESCAPE_SECONDS):
                break
        else:
            raise TimedOut("The turn went on after three presses of Escape.")
        draft = driver.reading.composer
        is_back = was_empty and not driver.reading.generating
        if is_back and isinstance(draft, Draft) and is_the_prompt(draft):  # The transcript has it.
            driver.claim(draft.text)
            await self.discard()
