"""Drive a coding agent's terminal UI while a person is typing in it."""

from termdrive.api.launching import LaunchOptions, adopt, run, start
from termdrive.api.message import Message
from termdrive.api.session import Session, connect, ls
from termdrive.errors import (
    DeliveryUnknown,
    NeedsInput,
    NoSuchSession,
    SessionExited,
    TermdriveError,
    TimedOut,
    TurnFailed,
    Unsupported,
    UsageError,
)
from termdrive.values import (
    Control,
    Delivery,
    Dialog,
    Effect,
    Entry,
    Model,
    Outcome,
    Reason,
    Receipt,
    Reply,
    State,
    Status,
)

__all__ = [
    "Control",
    "Delivery",
    "DeliveryUnknown",
    "Dialog",
    "Effect",
    "Entry",
    "LaunchOptions",
    "Message",
    "Model",
    "NeedsInput",
    "NoSuchSession",
    "Outcome",
    "Reason",
    "Receipt",
    "Reply",
    "Session",
    "SessionExited",
    "State",
    "Status",
    "TermdriveError",
    "TimedOut",
    "TurnFailed",
    "Unsupported",
    "UsageError",
    "adopt",
    "connect",
    "ls",
    "run",
    "start",
]
