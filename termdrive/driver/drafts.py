"""The person's draft: read exactly, saved whatever closes the TUI, and put back when it reopens.

For all that presses a key here, the caller holds the person's keys.
"""

import time
from contextlib import suppress

from termdrive.agents.protocol import Reporter
from termdrive.driver import delivery
from termdrive.driver.driver import Driver
from termdrive.driver.editor import Editor, EditorUnavailable
from termdrive.driver.guard import NotNow
from termdrive.driver.keymap import ENTER
from termdrive.errors import TermdriveError
from termdrive.recognizers.reading import Absent, Draft, Empty

_EMPTYING_SECONDS = 2


class Drafts:
    def __init__(self, driver: Driver, editor: Editor, report: Reporter) -> None:
        self._driver, self._editor, self._report = driver, editor, report
        self.last: str | None = None
        """As the composer last showed it. A dialog may be covering it now."""
        self.submitted: tuple[str, float] = ("", 0)
        """The draft that the person last sent, and when."""

    def observe(self) -> None:
        driver = self._driver
        if isinstance(driver.reading.composer, Absent):
            return
        draft = driver.reading.draft if driver.composer_state == "foreign_draft" else None
        by_enter = driver.terminal.person.last_key.endswith((ENTER, b"\x1b[13u"))
        if self.last and not draft and by_enter:
            self.submitted = self.last, time.time()
        self.last = draft

    async def peek(self) -> str | None:
        """All of it, of which the screen may show a part or a marker."""
        with suppress(EditorUnavailable):
            return self._sign + await self._editor.peek()
        return self._driver.reading.draft

    async def take(self) -> str:
        """Empty the composer, and return what it held."""
        exact = None
        with suppress(EditorUnavailable):
            exact = self._sign + await self._editor.take()
            await self._driver.watch(
                lambda r: isinstance(r.composer, Empty) or r.draft == "!", _EMPTYING_SECONDS
            )
        shown = self._driver.reading.draft or ""
        await delivery.erase(self._driver)
        return shown if exact is None else exact

    @property
    def _sign(self) -> str:
        composer = self._driver.reading.composer
        return "!" if isinstance(composer, Draft) and composer.in_shell else ""

    async def save(self, may_press_keys: bool = True) -> None:
        """Before the TUI is ended."""
        draft = self.last
        try:
            if may_press_keys and self._driver.composer_state == "foreign_draft":
                with suppress(TermdriveError):
                    draft = await self.take()
        finally:
            self._keep(draft)

    def after_exit(self, status: int) -> None:
        """Whoever quits by hand has chosen to drop their draft."""
        self._keep(self.last if status else None)

    def _keep(self, draft: str | None) -> None:
        drafts, self.last = filter(None, (self._report.memory.draft, draft)), None
        self._report.remember(draft="\n\n".join(drafts) or None)

    async def restore(self) -> None:
        """If that cannot be done, the draft stays in `status`."""
        if draft := self._report.memory.draft:
            with suppress(TermdriveError, NotNow, EditorUnavailable):
                await self._editor.fill(draft)
                self._driver.claim(None)
                self._report.remember(draft=None)
                self.observe()
