"""The external-editor route: the one way in and out of a composer that is exact.

A key makes the agent hand the composer's text to `$VISUAL`, and take back what that leaves.
"""

from pathlib import Path

from termdrive.driver.driver import Driver
from termdrive.driver.editor_program import folder_in
from termdrive.driver.editor_shim import FILL, FOUND, REPLACE, SKIP
from termdrive.driver.guard import NotNow
from termdrive.recognizers.reading import Absent, Draft
from termdrive.values import Reason

STALL_SECONDS = 120.0
"""Where the key is known to work, silence is a stall."""


class EditorUnavailable(Exception):
    """The key did not run our program: it is rebound, or a setting names another editor."""


class Editor:
    def __init__(self, driver: Driver, sockets: Path, patience: float) -> None:
        """`patience` holds until the key has worked once."""
        self._driver, self._folder, self._patience = driver, folder_in(sockets), patience

    async def fill(self, text: str) -> None:
        """Put `text` in the composer, if the agent itself says that it is empty."""
        if await self._swap(FILL, text):
            raise NotNow(Reason.FOREIGN_DRAFT)
        await self._driver.expect(
            "our text to show", lambda reading: isinstance(reading.composer, Draft), self._patience
        )
        self._driver.claim(self._driver.reading.draft)

    async def peek(self) -> str:
        """Exactly what the composer holds."""
        return await self._swap(FILL, "")

    async def take(self) -> str:
        """Empty the composer, and return exactly what it held."""
        return await self._swap(REPLACE, "")

    async def _swap(self, request: str, text: str) -> str:
        keys, skip = self._driver.keymap().editor, self._folder / SKIP
        if keys is None or skip.exists():
            raise EditorUnavailable
        driver, found, staged = self._driver, self._folder / FOUND, self._folder / request
        found.unlink(missing_ok=True)
        draft = staged.with_suffix(".new")
        draft.write_bytes(text.encode())
        draft.replace(staged)
        driver.press(keys)
        try:
            await driver.watch(
                lambda reading: not isinstance(reading.composer, Absent) and found.exists(),
                self._patience,
            )
        finally:
            never_taken = _withdraw(staged, skip)
        if never_taken:
            raise EditorUnavailable
        self._patience = STALL_SECONDS
        await driver.expect("the editor to return", lambda _: found.exists())
        content = found.read_text(encoding="utf-8", errors="replace")
        found.unlink()
        return content


def _withdraw(request: Path, skip: Path) -> bool:
    """With no request at all, a key that is only late would open the person's editor."""
    try:
        request.replace(skip)
    except FileNotFoundError:
        return False
    return True
