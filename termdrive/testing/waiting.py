"""Waiting for a condition in a test."""

import time
from collections.abc import Callable
from typing import TypeVar

from termdrive import Dialog, Session

T = TypeVar("T")


def until(condition: Callable[[], T | None], timeout: float = 20, every: float = 0.02) -> T:
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"The condition did not come true in {timeout:g} s.")
        time.sleep(every)
    return value


def dialog_of(session: Session, kind: str | None = None) -> Dialog:
    """The session's dialog, once one of that kind is open."""

    def shown() -> Dialog | None:
        dialog = session.status().dialog
        return dialog if dialog and kind in (None, dialog.kind) else None

    return until(shown)
