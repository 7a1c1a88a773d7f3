"""The dialog that a session shows: open, being answered, and closed by whom."""

from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum, auto

from termdrive.errors import TermdriveError
from termdrive.values import Dialog, Json

ANY = "any"
"""In place of an id: whichever dialog is open."""


class Stage(StrEnum):
    CLOSED = auto()
    OPEN = auto()
    ANSWERING = auto()
    """A client's answer is on its way, so no other is taken."""


class Event(StrEnum):
    SHOW = auto()
    ANSWER = auto()
    GIVE_UP = auto()
    HIDE = auto()


CLOSED, OPEN, ANSWERING = Stage

MOVES: dict[Stage, dict[Event, Stage]] = {
    CLOSED: {Event.SHOW: OPEN},
    OPEN: {Event.ANSWER: ANSWERING, Event.HIDE: CLOSED},
    ANSWERING: {Event.GIVE_UP: OPEN, Event.HIDE: CLOSED},
}
_CLOSED_BY = {OPEN: "other", ANSWERING: "answer"}


class DialogState:
    def __init__(self, announce: Callable[[str, Json], None]) -> None:
        """`announce` gets the type and data of each event."""
        self._announce = announce
        self.stage = CLOSED
        self.shown: Dialog | None = None

    @property
    def request(self) -> Dialog | None:
        """The dialog, if the agent is waiting for an answer to it."""
        return self.shown if self.shown and not self.shown.overlay else None

    def observe(self, dialog: Dialog | None) -> None:
        before, self.shown = self.shown, dialog
        if before and not (dialog and dialog.id == before.id):
            self._announce("dialog_closed", {"id": before.id, "by": _CLOSED_BY[self.stage]})
            self._apply(Event.HIDE)
        if dialog and self._apply(Event.SHOW):
            self._announce("dialog", {"dialog": asdict(dialog)})

    def require(self, id: str) -> Dialog:
        if self.shown is None or id not in (ANY, self.shown.id):
            what = "No dialog is open" if id == ANY else f"Dialog {id} is closed"
            raise TermdriveError(f"{what}, so nothing was answered; see `termdrive status`.")
        return self.shown

    def begin_answer(self, id: str) -> Dialog:
        dialog = self.require(id)
        if not self._apply(Event.ANSWER):
            raise TermdriveError(
                f"Another answer to {dialog.id} came first, so this was not given."
            )
        return dialog

    def end_answer(self, id: str) -> None:
        """If the dialog is still there, it can be answered again."""
        if self.shown and self.shown.id == id:
            self._apply(Event.GIVE_UP)

    def _apply(self, event: Event) -> bool:
        before = self.stage
        self.stage = MOVES[before].get(event, before)
        return self.stage is not before
