"""What a client can ask of a runner: each request with its result. They are the wire format too.

A request goes as one line, `[op, fields]`, and its answer is `[error, result]`. `status` and `stop`
never change, so that any release can list and stop any other's runner. A change to the rest
raises `WIRE`.
"""

from _thread import allocate_lock
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar, dataclass_transform, get_args

from termdrive.values import Control, Dialog, Frame, Json, Model, Receipt, Status, When

T = TypeVar("T")

WIRE = 3
_BUILDING = allocate_lock()
BY_OP: "dict[str, type[Request[Any]]]" = {}


@dataclass_transform(frozen_default=True)
class Request(Generic[T]):
    op: ClassVar[str]
    """The method of `Service` that serves it."""
    result: ClassVar[Any]
    seconds: ClassVar[float | None]
    """How long it may take, unless it has a `timeout` of its own."""
    only_waits: ClassVar[bool] = False
    """It ends when its client leaves. The others change something, and run on."""

    def __init_subclass__(cls, op: str, seconds: float | None = 30) -> None:
        cls.op, cls.seconds, BY_OP[op] = op, seconds, cls
        (cls.result,) = get_args(cls.__orig_bases__[0])  # type: ignore[attr-defined]

    def __new__(cls, *_: object, **__: object) -> Self:
        return super().__new__(cls.built())

    @classmethod
    def built(cls) -> type[Self]:
        """At first use, because to make them all would be a tenth of a command's time."""
        with _BUILDING:
            if "__dataclass_fields__" not in vars(cls):
                dataclass(frozen=True, eq=False, repr=False)(cls)
        return cls

    @property
    def patience(self) -> float | None:
        timeout: float | None = getattr(self, "timeout", None)
        return self.seconds if timeout is None else timeout


@dataclass(frozen=True)
class Waited:
    done: bool
    status: Status
    last_reply: str


@dataclass(frozen=True)
class Followed:
    receipt: Receipt
    dialog: Dialog | None
    timed_out: bool


# Looking


class GetStatus(Request[Status], op="status", seconds=3):
    pass


class GetScreen(Request[str], op="screen"):
    pass


class CaptureScreen(Request[Json], op="capture"):
    pass


class GetModels(Request[list[Model]], op="models"):
    pass


class Sync(Request[None], op="sync", seconds=10):
    pass


# Waiting


class AwaitReady(Request[Status], op="ready", seconds=None):
    only_waits = True
    timeout: float


class AwaitIdle(Request[Waited], op="idle", seconds=None):
    only_waits = True
    timeout: float | None


class AwaitEvent(Request[None], op="news", seconds=None):
    only_waits = True
    after: int
    timeout: float | None


class AwaitFrame(Request[Frame], op="frame", seconds=None):
    only_waits = True
    seen: int | None
    """The digest of the one that it is to differ from."""
    timeout: float | None


class WatchStatus(Request[None], op="watch", seconds=None):
    """It has no answer: each status that is news comes as a line, for as long as it runs."""


class AwaitReply(Request[Followed], op="reply", seconds=None):
    only_waits = True
    id: str
    timeout: float | None
    keep: bool


# Messages


class Send(Request[Receipt], op="send", seconds=150):
    id: str
    text: str
    when: When
    mode: str | None
    expire: float | None
    timeout: float | None


class GetMessage(Request[Receipt], op="message"):
    id: str


class Cancel(Request[Receipt], op="cancel"):
    id: str


class Edit(Request[Receipt], op="edit"):
    id: str
    text: str


class Retry(Request[Receipt], op="retry", seconds=150):
    id: str


# Acting


class Interrupt(Request[bool], op="interrupt", seconds=20):
    timeout: float | None


class Answer(Request[Status], op="answer", seconds=90):
    dialog: str
    choices: list[str]
    text: str | None


class Set(Request[list[Control]], op="set", seconds=90):
    settings: dict[str, str]
    force: bool


class RunCommand(Request[str], op="command", seconds=1800):
    name: str
    arguments: str
    timeout: float | None


class SendCommand(Request[Receipt], op="send_command", seconds=1800):
    """It becomes a message, whose reply is that of its turn, or else what it printed."""

    id: str
    name: str
    arguments: str
    timeout: float | None


class Compact(Request[str], op="compact", seconds=1800):
    pass


class ReadDraft(Request[str | None], op="draft"):
    pass


class Clear(Request[str], op="clear"):
    draft: str


class Rollback(Request[Status], op="rollback", seconds=120):
    before: str
    files: bool


class Attach(Request[Json | None], op="attach", seconds=120):
    pass


class Detach(Request[Status], op="detach"):
    pass


class View(Request[None], op="view"):
    """After its answer, the connection carries a terminal."""

    direct: bool
    """The viewer gets the bytes from the runner, and not from a multiplexer."""
    knows_the_keys: bool = False


class Stop(Request[None], op="stop", seconds=1):
    pass
