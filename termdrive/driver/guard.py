"""The draft guard: may we write to this screen?"""

from dataclasses import dataclass

from termdrive.recognizers.reading import Absent, Draft, Empty, Reading
from termdrive.values import Reason


class NotNow(Exception):
    """The action must wait, and has left no trace."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class Write:
    pass


@dataclass(frozen=True)
class ClearThenWrite:
    pass


@dataclass(frozen=True)
class Hold:
    reason: Reason


Verdict = Write | ClearThenWrite | Hold


def judge(reading: Reading, own_text: str | None, steering: bool = False) -> Verdict:
    """`own_text` is what we wrote last, if no person has pressed a key since."""
    if reading.dialog:
        return Hold(Reason.DIALOG)
    match reading.composer:
        case Absent():
            return Hold(Reason.NO_COMPOSER)
        case Draft() as draft if not draft.matches(own_text):
            return Hold(Reason.FOREIGN_DRAFT)
        case _ if reading.generating and not steering:
            return Hold(Reason.BUSY)
        case Draft():
            return ClearThenWrite()
        case Empty():
            return Write()
