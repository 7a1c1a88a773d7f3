"""Drive a coding agent's terminal UI while a person is typing in it."""

from termdrive.api.entry import adopt, connect, run, start
from termdrive.api.life import ls
from termdrive.api.message import Message
from termdrive.api.options import LaunchOptions
from termdrive.api.session import Session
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
    Background,
    Blocked,
    Control,
    Delivery,
    DeniedTool,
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
    Usage,
)

__all__ = [
    "Background",
    "Blocked",
    "Control",
    "Delivery",
    "DeliveryUnknown",
    "DeniedTool",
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
    "Usage",
    "UsageError",
    "adopt",
    "connect",
    "ls",
    "run",
    "start",
]
