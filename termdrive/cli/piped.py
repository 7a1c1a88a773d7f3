"""Standard input as a prompt, or as a part of one."""

import os
import sys
import threading
from contextlib import suppress

from termdrive.api.link import Deadline
from termdrive.errors import TermdriveError, TimedOut
from termdrive.spec import LARGEST_PROMPT

_SLICE_SECONDS = 0.2
SILENCE_SECONDS = 3.0
"""A parent may leave a pipe open that it will never write to."""


class Piped:
    def __init__(self) -> None:
        self._data, self._has_begun = bytearray(), threading.Event()
        self._is_given_up = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with suppress(OSError):  # It may be closed, or open only for writing as under nohup.
            while len(self._data) < 2 * LARGEST_PROMPT and (more := os.read(0, 1 << 16)):
                self._data += more
                self._has_begun.set()
        self._has_begun.set()

    def whole(self, deadline: Deadline) -> str:
        while self._reader.is_alive() and deadline.left != 0:  # On Windows, Ctrl+C breaks no join.
            self._reader.join(min(deadline.left or _SLICE_SECONDS, _SLICE_SECONDS))
        if self._reader.is_alive():
            raise TimedOut(f"Standard input had not ended after {deadline.timeout:g} s.")
        try:  # Past the limit it may be cut within a character, and is refused for its size.
            text = self._data.decode(
                "utf-8-sig", "strict" if len(self._data) <= LARGEST_PROMPT else "replace"
            )
        except UnicodeDecodeError as error:
            raise TermdriveError(
                f"Standard input is not valid UTF-8 at byte {error.start}; convert it, as with "
                "`iconv -c -t UTF-8`."
            ) from None
        return text.removesuffix("\n").removesuffix("\r")

    def unless_silent(self, deadline: Deadline) -> str | None:
        seconds = min(SILENCE_SECONDS, (deadline.left or 2 * SILENCE_SECONDS) / 2)
        self._is_given_up = not self._has_begun.wait(seconds)
        return None if self._is_given_up else self.whole(deadline)

    def require_nothing_missed(self) -> None:
        if self._is_given_up and self._data:
            raise TermdriveError(
                "Standard input began too late to join the prompt, so the reply is without it; "
                "save it in a file first, or give all of the prompt there with `-`."
            )


def is_piped() -> bool:
    return sys.stdin is not None and not sys.stdin.isatty()


def prompt_text(text: str) -> str:
    return Piped().whole(Deadline(None)) if text == "-" else text
