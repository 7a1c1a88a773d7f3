"""Drive a coding agent's terminal UI while a person is typing in it."""

import os

# In a clone, `hosts` and `recognizers` here are links to the folders at its top. git on Windows
# checks a link out as a plain file.
if os.path.isfile(os.path.join(__path__[0], "hosts")):
    __path__.append(os.path.dirname(__path__[0]))

from termdrive.api.entry import adopt, connect, events, run, start, watch
from termdrive.api.life import ls
from termdrive.api.message import Message
from termdrive.api.options import LaunchOptions
from termdrive.api.session import Session, wait_any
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
    Frame,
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
    "Frame",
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
    "events",
    "ls",
    "run",
    "start",
    "wait_any",
    "watch",
]
