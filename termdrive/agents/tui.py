"""The TUI of an agent that takes its messages by another way. We only look after its draft."""

from collections.abc import Callable
from contextlib import suppress

from termdrive.agents.prelude import direct_to_loopback
from termdrive.agents.protocol import Context
from termdrive.agents.wording import describe_exit
from termdrive.driver import editor_program
from termdrive.driver.drafts import Drafts
from termdrive.driver.driver import STEP_SECONDS, Driver
from termdrive.driver.editor import Editor
from termdrive.driver.keymap import ESCAPE, Keymap
from termdrive.errors import TermdriveError
from termdrive.hosts.pty import Command
from termdrive.recognizers.reading import Absent, Reading
from termdrive.recognizers.screen import Screen

_OPENING_SECONDS = 30
_UNCOVER_SECONDS = 2
_RESET = b"\x1b[?2026l\x1b[?1049l\x1bc"


class Tui:
    def __init__(
        self,
        context: Context,
        read: Callable[[Screen], Reading],
        editor_keys: bytes,
        shell_sign: str = "!",
    ) -> None:
        self._context, self._relay = context, context.relay
        keymap = Keymap(editor=editor_keys)
        self.driver = driver = Driver(
            context.relay, read, context.changed, lambda: self.drafts.observe(), lambda: keymap
        )
        editor = Editor(driver, context.sockets, STEP_SECONDS)
        self.drafts: Drafts = Drafts(driver, editor, context.report, shell_sign=shell_sign)
        self._closing = False

    @property
    def is_open(self) -> bool:
        return self._relay.pid is not None

    @property
    def hides_a_draft(self) -> bool:
        covered = isinstance(self.driver.reading.composer, Absent)
        return self.is_open and covered and bool(self.drafts.last)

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
            with suppress(TermdriveError):
                await driver.expect(
                    "the composer", lambda r: not isinstance(r.composer, Absent), _OPENING_SECONDS
                )
                async with self._relay.keys_held():
                    await self.drafts.restore()

    async def close(self) -> None:
        """Save the draft, and end the TUI. A dialog that covers the draft is dismissed."""
        if not self._relay.pid:
            return
        self._closing = True
        async with self._relay.keys_held():
            if self.hides_a_draft:
                self.driver.press(ESCAPE)
                with suppress(TermdriveError):
                    await self.driver.watch(lambda _: not self.hides_a_draft, _UNCOVER_SECONDS)
            await self.drafts.save()
            await self._relay.end_program()
            await self._context.changed.until(lambda: not self.is_open, 5)

    def _exited(self, code: int) -> None:
        if not self._closing:
            self.drafts.after_exit(code)
            if self._context.memory.foreground:  # To quit the bare agent is to end it.
                self._context.report.remember(exit_status=code)
                self._context.report.end(describe_exit("The TUI", code))
            else:
                self._relay.dismiss_viewers()
            if code:
                last_words = " ".join(self._relay.screen.text.split())[-300:]
                self._context.report.notice(f"The TUI exited with status {code}: {last_words}")
        self.drafts.last = None
        self._context.changed.notify()
