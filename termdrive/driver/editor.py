"""The external-editor route: the one way in and out of a composer that is exact.

A key makes the agent hand the composer's text to `$VISUAL`, and take back what that leaves.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from termdrive.driver import editor_shim
from termdrive.driver.driver import Driver
from termdrive.driver.editor_shim import FILL, FOUND, PERSONAL_EDITOR, REPLACE, SKIP
from termdrive.driver.guard import NotNow
from termdrive.recognizers.reading import Absent, Draft
from termdrive.values import Reason

STALL_SECONDS = 120.0
"""Where the key is known to work, silence is a stall."""


class EditorUnavailable(Exception):
    """The key did not run our program: it is rebound, or a setting names another editor."""


class Editor:
    def __init__(self, driver: Driver, folder: Path, file_mark: str, patience: float) -> None:
        """The file has `file_mark` in its name. `patience` holds until the key has worked once."""
        self._driver, self._folder = driver, folder / "editor"
        self._file_mark, self._patience = file_mark, patience

    def install(self, env: Mapping[str, str]) -> dict[str, str]:
        """Write the program, and return the variables that make the agent use it."""
        self._folder.mkdir(exist_ok=True)
        personal = _personal_editor(env)
        argv = [
            sys.executable,
            "-I",
            "-S",
            str(shutil.copy(editor_shim.__file__, self._folder)),  # An upgrade must not change it.
            str(self._folder),
            self._file_mark,
        ]
        # Agents split $VISUAL at spaces and run it with no shell.
        if sys.platform == "win32":
            visual = "cmd.exe /d /c call %TERMDRIVE_EDITOR%"
            shim = subprocess.list2cmdline(argv)
            return {"VISUAL": visual, "TERMDRIVE_EDITOR": shim, PERSONAL_EDITOR: personal}
        # By its name Claude words its hint, and knows an editor that has a window of its own.
        name = re.sub(r"[^\w.-]", "", os.path.basename(personal.split()[0])) or "editor"
        program = self._folder / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n', encoding="utf-8")
        program.chmod(0o700)
        return {"VISUAL": str(program), PERSONAL_EDITOR: personal}

    async def fill(self, text: str) -> None:
        """Put `text` in the composer, if the agent itself says that it is empty."""
        if await self._swap(FILL, text):
            raise NotNow(Reason.FOREIGN_DRAFT)
        await self._driver.expect(
            "our text to show", lambda reading: isinstance(reading.composer, Draft)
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


def _personal_editor(env: Mapping[str, str]) -> str:
    """The editor that the agent would choose. In a session within a session, ours is skipped."""
    for variable in (PERSONAL_EDITOR, "VISUAL", "EDITOR"):
        if env.get(variable, "").strip():
            return env[variable].strip()
    if sys.platform == "win32":
        return "notepad"
    found = (name for name in ("code", "vi", "nano") if shutil.which(name, path=env.get("PATH")))
    return next(found, "vi")
