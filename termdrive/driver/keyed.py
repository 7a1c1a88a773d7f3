"""A terminal agent that is known by its screen and its transcript, and takes messages by keys.

It has no hook that could delay a dialog, so it is written to only between turns.
"""

import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from termdrive.agents import policy
from termdrive.agents.choices import REJECT
from termdrive.agents.failures import retrying_as_shown
from termdrive.agents.protocol import Context
from termdrive.core.message import ENQUEUE, WRITING
from termdrive.core.tools import ASKING, END, RUN, RUNNING, Tool
from termdrive.driver import answers, delivery, editor_program
from termdrive.driver.agent import TerminalAgent
from termdrive.driver.dialogs import EVIDENCE_SECONDS, OF_ONE_ANSWER
from termdrive.driver.driver import STEP_SECONDS
from termdrive.driver.editor import EditorUnavailable
from termdrive.driver.evidence import Asking, Decided, Evidence, Said
from termdrive.driver.follower import Follower
from termdrive.driver.gate import Gate
from termdrive.driver.guard import NotNow
from termdrive.driver.ledger import Ledger
from termdrive.driver.prose import Prose
from termdrive.driver.shown import Shown
from termdrive.driver.transcripts import Transcripts
from termdrive.errors import Unsupported
from termdrive.hosts.pty import Command
from termdrive.hosts.signal import Signal
from termdrive.recognizers.reading import OF_A_TURN, Absent, DialogKind, Draft, Empty
from termdrive.values import Dialog, Entry, Reason, Receipt

_ACTIVE_POLL, _IDLE_POLL = 0.02, 1.0
_BEGUN_WITHIN = 1.5
"""How long after a person's Enter their turn may show."""
_DECLINE = "decline"


class KeyedAgent(TerminalAgent):
    transcripts: ClassVar[Transcripts]
    patience: ClassVar[float] = 5.0
    """For how long it may look idle in a turn whose end the transcript does not have."""
    takes_mcp_servers: ClassVar[bool] = False
    """`arguments` passes on those of `context.mcp_servers`."""

    def __init__(self, context: Context, gate: Gate | None = None) -> None:
        super().__init__(context, gate=gate)
        self.model, self.effort, self.mode = self.spec.model, self.spec.effort, self.spec.mode
        self.ledger = Ledger(self.queue, self.turn, self.title)
        self.follower = Follower(context, self.transcripts, self.ledger, self.take)
        context.relay.gap_before_enter = self.ui.pace.after_paste
        self._soon = Signal()
        self._worked_at = 0.0

    # What an agent supplies

    @abstractmethod
    def arguments(self, conversation: tuple[str, Path] | None) -> list[str]:
        """For the program: with the id and file of a conversation, those that go on with it.

        For a new one, `memory.seed` is what a fork's model must be told before its first prompt.
        """

    def environment(self) -> dict[str, str]:
        return self.context.env

    def prepare(self, text: str) -> Prose:
        """Make sure that the agent takes it as words."""
        return Prose(text).for_a_composer()

    def for_pasting(self, text: str) -> str:
        return text

    async def get_ready(self) -> None:
        await self.come_up()

    async def after_reading(self) -> None:
        """Called each time that the transcript was looked at."""

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        context = self.context
        if context.mcp_servers and not self.takes_mcp_servers:
            raise Unsupported(f"{self.title} takes MCP servers only from its own settings.")
        for message in (message for message in in_doubt if message.entry is None):
            self.ledger.expect(message.id, self.prepare(message.text), message.written_at or 0)
        await self.follower.open()
        saved = self.follower.transcript
        argv = [context.program, *self.arguments((saved.id, saved.path) if saved else None)]
        editor = editor_program.install(context.sockets, self.ui.editor_file, context.env)
        context.relay.spawn(Command(argv, self.environment() | editor, self.spec.cwd), self.exited)
        self.report.vital(self._follow())
        self.report.vital(self.get_ready())

    async def close(self) -> None:
        await super().close()
        await self.sync()

    # Watching

    async def _follow(self) -> None:
        """Files give no notice, so this polls."""
        while True:
            await self.follower.catch_up()
            await self.after_reading()
            self.observe()
            is_active = self.turn.active or self.turn.background or self.ledger.is_expecting
            await self._soon.wait(_ACTIVE_POLL if is_active or not self.ready else _IDLE_POLL)

    def look_soon(self) -> None:
        self._soon.notify()

    async def sync(self) -> None:
        await self.follower.catch_up()
        self.follower.read_subagents()

    def take(self, evidence: Evidence) -> None:
        self.quiet_since = None
        match evidence:
            case Asking(id, tool, input):
                self.gate.tools.add(Tool(id, tool, input, stage=ASKING))
            case Decided(id):
                self.gate.tools.apply(id, END)
            case Said(Entry(role="assistant")):
                self.report.remember(seed=None)

    def is_at_work(self) -> bool:
        reading = self.driver.reading
        return reading.generating or bool(reading.dialog and reading.dialog.kind in OF_A_TURN)

    def observe(self) -> None:
        reading, turn, now = self.driver.reading, self.turn, time.time()
        if self.ready and (turn.active or reading.dialog or self.is_at_work()):
            self.follower.read()  # It may have saved what this screen is about.
        if reading.dialog and reading.dialog.kind in OF_A_TURN:
            self.follower.read_subagents()
        super().observe()
        shown = reading.retrying and " · ".join(
            filter(None, (self.ledger.failure, reading.retrying))
        )
        turn.retry = retrying_as_shown(shown, turn.retry) if shown else None
        if self.ready and self.is_at_work():
            if not turn.active:
                self.look_soon()
            self.ledger.at_work(is_drawn=reading.generating or reading.dialog is not None)
            self.quiet_since, self._worked_at = None, now
        elif (self.may_hide_work() and not self.ledger.is_told) or (
            reading.queued and not turn.active
        ):
            self.quiet_since = None
        else:
            self.quiet_since = self.quiet_since or now
            if self.ledger.quiet(now - self.quiet_since, self.patience, now):
                self.follower.read_subagents()
                if not turn.background:
                    self.gate.tools.end_agent(None)
                self.changed.notify()

    def may_hide_work(self) -> bool:
        has_tools = bool(self.gate.tools.at(ASKING, RUNNING))
        return has_tools or isinstance(self.driver.reading.composer, Absent)

    # Dialogs

    def _awaits_its_tool(self, shown: Shown) -> bool:
        is_unbound = shown.panel.kind is DialogKind.PERMISSION and shown.tool is None
        return is_unbound and shown.age < EVIDENCE_SECONDS

    def _is_going(self, shown: Shown) -> bool:
        """The transcript has its answer before the screen has been drawn again."""
        return shown.panel.kind in OF_ONE_ANSWER and shown.is_decided

    def open_dialog(self) -> Dialog | None:
        shown = self.dialogs.shown
        return (
            None
            if shown and (self._awaits_its_tool(shown) or self._is_going(shown))
            else super().open_dialog()
        )

    def choice_by_policy(self, shown: Shown) -> str | None:
        kind = shown.panel.kind
        if kind is DialogKind.PERMISSION and not (self._awaits_its_tool(shown) or shown.is_decided):
            return policy.permission(self.spec, self.mode, shown.tool.name if shown.tool else "")
        if kind in (DialogKind.QUESTION, DialogKind.PLAN) and self.spec.questions == _DECLINE:
            return _DECLINE
        return super().choice_by_policy(shown)

    async def press_answer(self, shown: Shown, choices: list[str], text: str | None) -> None:
        # The transcript tells of it later, and the next dialog must not be taken for this tool's.
        answers.require_valid(shown, choices, text)  # A refused answer leaves the tool asking.
        if shown.tool and shown.panel.kind in OF_ONE_ANSWER:
            self.gate.tools.apply(shown.tool.id, RUN)
        await answers.answer(
            self.driver, shown, choices, text, has_twin=True
        )  # No hook would tell of one.

    async def press_by_policy(self, shown: Shown, choice: str) -> None:
        asks_why = any(x.startswith(self.ui.labels.asks_why or ()) for x in shown.panel.labels)
        if choice == _DECLINE:
            await self.press_answer(shown, [], policy.DECLINED)
        else:  # With a reason, the turn goes on.
            why = policy.NOT_ALLOWED if choice == REJECT and asks_why else None
            await self.press_answer(shown, [choice], why)

    # Delivering

    def obstacle_to_keys(self, steering: bool) -> Reason | None:
        reason, sent_at = super().obstacle_to_keys(steering), self.drafts.submitted[1]
        is_due = self._worked_at < sent_at > time.time() - _BEGUN_WITHIN
        if reason or steering:
            return reason
        # The agent would join its own waiting messages and ours into one.
        return Reason.BUSY if is_due or self.driver.reading.queued else None

    async def deliver(self, message: Receipt) -> None:
        driver, prose = self.driver, self.prepare(message.text)

        def taken() -> bool:
            return self.queue.state_of(message.id) is not WRITING

        async with self.empty_composer():
            await self.stage(prose.keyed)
            self.ledger.expect(message.id, prose, time.time())
            self.look_soon()
            await delivery.submit(driver, taken)
            driver.claim(prose.text)  # An interrupt may put it back.
        await self.changed.until(lambda: taken() or driver.reading.queued, STEP_SECONDS)
        if not taken() and driver.reading.queued:
            self.queue.apply(message.id, ENQUEUE)

    async def stage(self, text: str) -> None:
        """Put it in the empty composer, and leave it there only if Enter is still safe."""
        driver = self.driver
        if len(text) <= self.ui.longest_for_editor:
            with suppress(EditorUnavailable):
                await self.editor.fill(text)
        if isinstance(driver.reading.composer, Empty):
            await delivery.paste_whole(driver, self.for_pasting(text))
        self.follower.read()
        if driver.reading.dialog:
            raise NotNow(Reason.DIALOG)
        if self.turn.active or driver.reading.generating:  # It has begun a turn by itself.
            await self.discard()
            raise NotNow(Reason.BUSY)

    def prompt_matcher(self) -> Callable[[Draft], bool]:
        prompt = self.ledger.last_prompt
        return lambda draft: draft.matches(prompt)
