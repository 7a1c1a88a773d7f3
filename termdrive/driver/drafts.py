"""The person's draft: read exactly, saved whatever closes the TUI, and put back when it reopens.

For all that presses a key here, the caller holds the person's keys.
"""

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from termdrive.agents.protocol import Reporter
from termdrive.driver import delivery
from termdrive.driver.driver import Driver
from termdrive.driver.editor import Editor, EditorUnavailable
from termdrive.driver.guard import NotNow
from termdrive.driver.keymap import ENTER
from termdrive.errors import TermdriveError
from termdrive.recognizers.reading import Absent, Draft, Empty, Reading
from termdrive.values import Reason

_EMPTYING_SECONDS = 2
_LARGE = 4096


class Drafts:
    def __init__(
        self,
        driver: Driver,
        editor: Editor,
        report: Reporter,
        paste_marker: str | None = None,
        shell_sign: str = "!",
    ) -> None:
        """`shell_sign` is what the editor's file lacks of a draft in shell mode."""
        self._driver, self._editor, self._report = driver, editor, report
        self._paste_marker, self._shell_sign = paste_marker, shell_sign
        self.last: str | None = None
        """As the composer last showed it. A dialog may be covering it now."""
        self.submitted: tuple[str, float] = ("", 0)
        """The draft that the person last sent, and when."""

    def observe(self) -> None:
        driver = self._driver
        if isinstance(driver.reading.composer, Absent):
            return
        draft = driver.reading.typed if driver.composer_state == "foreign_draft" else None
        if self.last and not draft:
            submits = (ENTER, b"\x1b[13u", driver.keymap().submit or ENTER)
            if driver.terminal.person.last_key.endswith(submits):
                self.submitted = self.last, time.time()
            driver.terminal.person.pasted.clear()
        self.last = draft
        memory, in_shell = self._report.memory, _in_shell(driver.reading)
        if draft and not memory.draft and memory.draft_in_shell != in_shell:
            self._report.remember(draft_in_shell=in_shell)

    async def peek(self) -> str | None:
        """All of it, of which the screen may show a part or a marker."""
        shown = self._driver.reading.typed
        return self._unfolded(await self._by_editor(self._editor.peek) or shown or "") or None

    async def take(self) -> str:
        """Empty the composer, and return what it held."""
        driver, pastes = self._driver, self._driver.terminal.person.pastes
        if (exact := await self._by_editor(self._editor.take)) is not None:
            await driver.watch(
                lambda r: isinstance(r.composer, Empty) or r.draft == "!", _EMPTYING_SECONDS
            )
        shown = driver.reading.typed or ""
        await delivery.erase(driver)
        return self._unfolded(shown if exact is None else exact, pastes)

    async def _by_editor(self, swap: Callable[[], Awaitable[str]]) -> str | None:
        draft = self._driver.reading.composer
        if isinstance(draft, Draft) and draft.is_completing:
            return None
        with suppress(EditorUnavailable):
            return self._shell_sign * _in_shell(self._driver.reading) + await swap()
        return None

    def _unfolded(self, text: str, pastes: list[str] | None = None) -> str:
        """Each marker that the editor has left is the person's last paste of that length."""
        if self._paste_marker is None:
            return text
        left = [re.sub(r"\r\n?", "\n", x) for x in pastes or self._driver.terminal.person.pastes]
        for marker in reversed(list(re.finditer(self._paste_marker, text))):
            fits = (n for n in reversed(range(len(left))) if _is_of(left[n], marker.groupdict()))
            if (n := next(fits, None)) is not None:
                text = text[: marker.start()] + left.pop(n) + text[marker.end() :]
        return text

    async def save(self, may_press_keys: bool = True) -> None:
        """Before the TUI is ended."""
        draft = self._unfolded(self.last or "")
        try:
            if may_press_keys and self._driver.composer_state == "foreign_draft":
                with suppress(TermdriveError):
                    draft = await self.take()
        finally:
            self._keep(draft)

    def after_exit(self, status: int) -> None:
        """Whoever quits by hand has chosen to drop their draft."""
        self._keep(self._unfolded(self.last or "") if status else None)

    def _keep(self, draft: str | None) -> None:
        earlier, self.last = self._report.memory.draft, None
        if earlier and draft:  # Together they are no command.
            self._report.remember(draft=f"{earlier}\n\n{draft}", draft_in_shell=False)
        else:
            self._report.remember(draft=earlier or draft or None)

    async def restore(self) -> None:
        """If that cannot be done, the draft stays in `status`."""
        if draft := self._report.memory.draft:
            with suppress(TermdriveError, NotNow, EditorUnavailable):
                if self._shell_sign and self._report.memory.draft_in_shell and draft[0] == "!":
                    await self._fill_in_shell(draft[1:])
                else:
                    await self._editor.fill(draft)
                self._driver.claim(None)
                self._report.remember(draft=None)
                self.observe()

    async def _fill_in_shell(self, command: str) -> None:
        """Only the key enters that mode: from the editor, a `!` is text for the model."""
        driver = self._driver
        if not isinstance(driver.reading.composer, Empty):
            raise NotNow(Reason.FOREIGN_DRAFT)
        driver.press(b"!")
        await driver.expect("shell mode", _in_shell)
        try:
            if command:
                await self._editor.fill(command)
                await driver.expect("the command to show", lambda reading: reading.draft != "!")
        except EditorUnavailable:
            await delivery.erase(driver)
            raise


def _in_shell(reading: Reading) -> bool:
    return not isinstance(reading.composer, Absent) and reading.composer.in_shell


def _is_of(paste: str, counts: dict[str, str | None]) -> bool:
    if lines := counts.get("lines"):
        return int(lines) in (len(paste.splitlines()), paste.count("\n") + 1)
    if chars := counts.get("chars"):  # As JavaScript counts them, perhaps with wider tabs.
        sizes = (
            len(text.encode("utf-16-le")) // 2 for text in (paste, paste.replace("\t", "    "))
        )
        return int(chars) in sizes
    return len(paste) > _LARGE
