"""The TUI of an agent that takes its messages by another way. We only look after its draft."""

import time
from collections.abc import Callable
from contextlib import suppress

from termdrive.agents.prelude import direct_to_loopback
from termdrive.agents.protocol import Context, end_process
from termdrive.agents.wording import describe_exit
from termdrive.driver import editor_program
from termdrive.driver.driver import STEP_SECONDS, Driver
from termdrive.driver.editor import Editor, EditorUnavailable
from termdrive.driver.guard import NotNow
from termdrive.driver.keymap import ESCAPE, Keymap
from termdrive.errors import TermdriveError
from termdrive.hosts.pty import Command
from termdrive.recognizers.reading import Absent, Draft, Reading
from termdrive.recognizers.screen import Screen

_OPENING_SECONDS = 30
_UNCOVER_SECONDS = 2
_RESET = b"\x1b[?2026l\x1b[?1049l\x1bc"


class Tui:
    def __init__(
        self, context: Context, read: Callable[[Screen], Reading], editor_keys: bytes
    ) -> None:
        self._context, self._relay = context, context.relay
        self.driver = Driver(
            context.relay,
            read,
            context.changed,
            self._note_draft,
            lambda: Keymap(editor=editor_keys),
        )
        self._editor = Editor(self.driver, context.sockets, STEP_SECONDS)
        self._last_draft: str | None = None
        self._closing = False
        self.submitted: tuple[str, float] = ("", 0)
        """The draft that the person last sent, and when."""

    @property
    def is_open(self) -> bool:
        return self._relay.pid is not None

    @property
    def hides_a_draft(self) -> bool:
        covered = isinstance(self.driver.reading.composer, Absent)
        return self.is_open and covered and bool(self._last_draft)

    async def open(self, argv: list[str], secrets: dict[str, str]) -> None:
        if self.is_open:
            return
        context, driver = self._context, self.driver
        editor = editor_program.install(context.sockets, ".md", context.env)
        env = direct_to_loopback(context.env) | editor | secrets
        if self._relay.has_shown:
            self._relay.show(_RESET)
        self._closing, driver.reading = False, Reading()
        self._relay.spawn(Command(argv, env, context.spec.cwd), self._exited)
        if context.memory.draft:
            await self._restore_draft(context.memory.draft)

    async def _restore_draft(self, draft: str) -> None:
        with suppress(TermdriveError, NotNow, EditorUnavailable):  # If not, it stays in `status`.
            await self.driver.expect(
                "the composer", lambda r: not isinstance(r.composer, Absent), _OPENING_SECONDS
            )
            async with self._relay.keys_held():
                await self._editor.fill(draft)
            self.driver.claim(None)
            self._context.report.remember(draft=None)

    async def close(self) -> None:
        """Save the draft, and end the TUI. A dialog that covers the draft is dismissed."""
        if not (pid := self._relay.pid):
            return
        self._closing = True
        async with self._relay.keys_held():
            draft = self._last_draft
            with suppress(TermdriveError, EditorUnavailable):
                if self.hides_a_draft:
                    self.driver.press(ESCAPE)
                    await self.driver.watch(lambda _: not self.hides_a_draft, _UNCOVER_SECONDS)
                # The screen shows a long paste only as a marker.
                if isinstance(self.driver.reading.composer, Draft):
                    draft = await self._editor.take()
            self._keep(draft)
            await end_process(pid)
            await self._context.changed.until(lambda: not self.is_open, 5)

    def _note_draft(self) -> None:
        if not isinstance(self.driver.reading.composer, Absent):
            draft, by_enter = self.driver.reading.draft, self._relay.person.last_key.endswith(b"\r")
            if self._last_draft and not draft and by_enter:
                self.submitted = self._last_draft, time.time()
            self._last_draft = draft

    def _keep(self, draft: str | None) -> None:
        drafts = [text for text in (self._context.memory.draft, draft) if text]
        self._context.report.remember(draft="\n\n".join(drafts) or None)

    def _exited(self, code: int) -> None:
        if not self._closing:
            self._keep(self._last_draft if code else None)
            if self._context.memory.foreground:  # To quit the bare agent is to end it.
                self._context.report.remember(exit_status=code)
                self._context.report.end(describe_exit("The TUI", code))
            else:
                self._relay.dismiss_viewers()
            if code:
                last_words = " ".join(self._relay.screen.text.split())[-300:]
                self._context.report.notice(f"The TUI exited with status {code}: {last_words}")
        self._last_draft = None
        self._context.changed.notify()
