"""Waiting for a condition in a test."""

import time
from collections.abc import Callable
from typing import TypeVar

from termdrive import Dialog, Session, Status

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


def throughout(condition: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition(), f"The condition did not hold for {seconds:g} s."
        time.sleep(0.05)


def said(session: Session, role: str = "user") -> list[str]:
    return [entry.text for entry in session.transcript() if entry.role == role]


def answer(
    session: Session,
    *options: str,
    kind: str | None = None,
    text: str | None = None,
    remember: bool = False,
) -> Status:
    """Answer the next dialog by its id, and return the status after that."""
    return session.answer(
        *options, dialog=dialog_of(session, kind).id, text=text, remember=remember
    )
