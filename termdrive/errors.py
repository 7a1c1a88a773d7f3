"""The errors that termdrive raises. Each message is one sentence and the next step."""

from typing import Any, ClassVar

from termdrive.codec import decode
from termdrive.values import Dialog


class TermdriveError(Exception):
    """The base of them all. `exit_code` is what the command line exits with."""

    exit_code: ClassVar[int] = 1

    def __init__(self, message: str, data: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.data = data
        """The receipt or status at the time, with the dialog if one is open."""


class UsageError(TermdriveError):
    """An argument that can never be right."""

    exit_code = 2


class NoSuchSession(TermdriveError):
    pass


class SessionExited(TermdriveError):
    pass


class Unsupported(TermdriveError):
    """This agent or runtime cannot do that."""


class NeedsInput(TermdriveError):
    """A dialog needs an answer before anything else can happen."""

    exit_code = 3

    @property
    def dialog(self) -> Dialog:
        return decode(Dialog, (self.data or {})["dialog"])


class TimedOut(TermdriveError):
    exit_code = 4


class TurnFailed(TermdriveError):
    """The turn ended in an error, or was interrupted."""

    exit_code = 5


class DeliveryUnknown(TermdriveError):
    """The message was written, but there is no evidence that it arrived."""

    exit_code = 6


BY_NAME = {kind.__name__: kind for kind in TermdriveError.__subclasses__()}
