"""The values that the API returns. Their fields are the keys of the JSON output."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

Json = dict[str, Any]


class State(StrEnum):
    STARTING = "starting"
    IDLE = "idle"
    BUSY = "busy"
    NEEDS_INPUT = "needs_input"
    EXITED = "exited"


class When(StrEnum):
    QUEUE = "queue"
    STEER = "steer"
    INTERRUPT = "interrupt"


class Delivery(StrEnum):
    HELD = "held"
    WRITING = "writing"
    QUEUED = "queued"
    ACCEPTED = "accepted"
    UNKNOWN = "unknown"
    FAILED = "failed"
    CANCELLED = "cancelled"


PENDING = (Delivery.HELD, Delivery.WRITING, Delivery.QUEUED)


class Outcome(StrEnum):
    """How the turn that took a message ended."""

    COMPLETED = "completed"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class Reason(StrEnum):
    FOREIGN_DRAFT = "foreign_draft"
    TYPING = "typing"
    DIALOG = "dialog"
    BUSY = "busy"
    TOOL_PENDING = "tool_pending"
    USAGE_LIMIT = "usage_limit"
    ACCOUNT = "account"
    UNBOUND_KEY = "unbound_key"
    NO_COMPOSER = "no_composer"
    LEFTOVER = "leftover"
    STARTING = "starting"
    EARLIER_MESSAGE = "earlier_message"
    STORE_FAILED = "store_failed"
    EXITED = "exited"
    NO_EVIDENCE = "no_evidence"
    DROPPED = "dropped"
    REFUSED = "refused"
    WITHDRAWN = "withdrawn"
    EXPIRED = "expired"

    @property
    def in_plain_words(self) -> str:
        """For a dashboard or a page, which has buttons in place of commands."""
        return _PLAIN_WORDS.get(self) or _EXPLANATIONS[self].partition(";")[0]

    def explain(self, name: str, message: str = "ID") -> str:
        """What it means and the way out, for the session `name`."""
        return _EXPLANATIONS[self].format(name=name, id=message)


_PLAIN_WORDS = {
    Reason.BUSY: "waiting for the turn to end",
    Reason.DIALOG: "waiting for the dialog to be answered",
    Reason.USAGE_LIMIT: "waiting for a usage limit to reset",
    Reason.UNBOUND_KEY: "Claude's keybindings have no key that submits",
    Reason.LEFTOVER: "earlier text would not clear from the terminal",
}
_RETRY = "look at `termdrive transcript {name}`, and `termdrive retry {name} {id}` sends it again"
_EXPLANATIONS = {
    Reason.FOREIGN_DRAFT: "a draft in the terminal is blocking delivery; send or erase it in "
    "`termdrive attach {name}`, or discard it with `termdrive clear {name}`",
    Reason.TYPING: "a person is at the keyboard; it goes out when they pause",
    Reason.DIALOG: "a dialog is open; `termdrive status {name}` shows how to answer it",
    Reason.BUSY: "a turn is running; it goes out when that ends, or `termdrive interrupt {name}`",
    Reason.TOOL_PENDING: "a tool may be about to ask for permission; it goes out with its result",
    Reason.USAGE_LIMIT: "a usage limit has been reached; it goes out after the reset",
    Reason.ACCOUNT: "the last turn failed for a cause that would fail this one too; mend what "
    "`termdrive status {name}` shows, and then run `termdrive retry {name} {id}`",
    Reason.UNBOUND_KEY: "no key is bound to chat:submit in Claude's keybindings.json; bind one",
    Reason.NO_COMPOSER: "the screen shows no composer, or is too small for one; look with "
    "`termdrive screen {name}`",
    Reason.LEFTOVER: "our own earlier text would not clear; try `termdrive clear {name}`",
    Reason.STARTING: "the agent is starting; it goes out when that is ready",
    Reason.EARLIER_MESSAGE: "an earlier message goes first",
    Reason.STORE_FAILED: "the store cannot be written; free some disk space",
    Reason.EXITED: "the session has exited; it goes out after `termdrive resume {name}`",
    Reason.NO_EVIDENCE: f"it was written, but the agent never confirmed it; {_RETRY}",
    Reason.DROPPED: f"it left the agent's queue without being taken; {_RETRY}",
    Reason.REFUSED: "it cannot go as it is; correct that, and send it anew",
    Reason.WITHDRAWN: "it was withdrawn before it was written",
    Reason.EXPIRED: "it was held for longer than allowed, and never written",
}


@dataclass(frozen=True)
class Usage:
    """As the agent recorded it. No token is counted under two names."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None
    """Only where the agent reports one."""

    @property
    def tokens(self) -> int:
        cached = self.cache_read_tokens + self.cache_write_tokens
        return self.input_tokens + self.output_tokens + cached


@dataclass(frozen=True)
class DeniedTool:
    tool: str
    input: Json


@dataclass(frozen=True)
class Receipt:
    """A message, and what has become of it."""

    id: str
    text: str
    state: Delivery = Delivery.HELD
    reason: Reason | None = None
    detail: str | None = None
    altered: list[str] = field(default_factory=list)
    """Each way in which the model's copy differs from `text`."""
    outcome: Outcome | None = None
    reply: str | None = None
    when: When = When.QUEUE
    mode: str | None = None
    entry: str | None = None
    """Its id in the transcript, once the agent has saved it."""
    expires_at: float | None = None
    written_at: float | None = None
    conversation: str | None = None
    usage: Usage | None = None
    denied_tools: list[DeniedTool] | None = None
    """These three are filled in by `run` and `Message.tally`, and count subagents too."""


@dataclass(frozen=True)
class Reply:
    id: str
    """The id of the message that this answers, or of the entry that a person typed."""
    text: str
    count: InitVar[Callable[[], Usage | None] | None] = None

    def __post_init__(self, count: Callable[[], Usage | None] | None) -> None:
        object.__setattr__(self, "_count", count)

    @cached_property
    def usage(self) -> Usage | None:
        """Fetched at first use, because an agent saves it a moment after its reply."""
        count: Callable[[], Usage | None] | None = vars(self)["_count"]
        return count() if count else None

    def as_json(self) -> Json:
        return {"id": self.id, "reply": self.text, "usage": self.usage}


_TEXT_ROWS = ("Type something", "Tell Claude what")


@dataclass(frozen=True)
class Dialog:
    id: str
    kind: str
    title: str
    options: list[str]
    body: str = ""
    tool: str | None = None
    input: Json | None = None
    multiple: bool = False
    """Several options may be chosen."""
    free_text: bool = False
    descriptions: list[str] = field(default_factory=list)
    """One for each option, empty where it has none."""
    overlay: bool = False
    """The agent needs no answer to it: a person opened it, or time will settle it."""

    def __post_init__(self) -> None:
        missing = [""] * (len(self.options) - len(self.descriptions))
        object.__setattr__(self, "descriptions", [*self.descriptions, *missing])

    @property
    def choices(self) -> list[tuple[str, str]]:
        """Each label that answers by itself, with its description. A terminal also lists its row
        for free text among the options."""
        pairs = zip(self.options, self.descriptions, strict=True)
        return [pair for pair in pairs if not (self.free_text and pair[0].startswith(_TEXT_ROWS))]

    def describe(self, session: str | None) -> str:
        """In words, and with the command that answers it if `session` is named."""
        pairs = enumerate(zip(self.options, self.descriptions, strict=True), 1)
        options = [f"  {n}. {label}{about and f' — {about}'}" for n, (label, about) in pairs]
        lines = [f"{self.kind}: {self.title}", *self.body.splitlines(), *options]
        if session and self.kind != "other" and (options or self.free_text):
            words = {"permission": "once|always|reject", "picker": "OPTION|cancel"}
            choice = words.get(self.kind, "OPTION")
            if self.free_text and self.kind != "permission":
                choice = f"{choice}|--text TEXT" if options else "--text TEXT"
            lines.append(f"Answer with: termdrive answer {session} {choice} --dialog {self.id}")
        elif session:
            lines.append(f"Answer it at the keyboard: termdrive attach {session}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Background:
    """Work that outlasts the turn that began it."""

    kind: str
    """subagent, command, or the agent's own word."""
    title: str


@dataclass(frozen=True)
class Blocked:
    """Why the model cannot be had."""

    reason: str
    """usage_limit or account; or retrying, while the agent tries again by itself."""
    until: float | None = None
    detail: str = ""


@dataclass(frozen=True)
class Status:
    name: str
    agent: str
    runtime: str
    host: str
    cwd: str
    title: str | None = None
    parent: str | None = None
    state: State = State.EXITED
    composer: str = "absent"
    draft: str | None = None
    model: str | None = None
    effort: str | None = None
    mode: str | None = None
    dialog: Dialog | None = None
    pending: list[Receipt] = field(default_factory=list)
    scheduled: dict[str, str] = field(default_factory=dict)
    capabilities: list[str] = field(default_factory=list)
    pid: int | None = None
    runner_pid: int | None = None
    terminal: dict[str, str] | None = None
    conversation: str | None = None
    """The agent's own id for it."""
    branch: str | None = None
    last_outcome: Outcome | None = None
    background: list[Background] = field(default_factory=list)
    blocked: Blocked | None = None
    strategy: str | None = None
    """How it was forked."""
    unknown_screen: str | None = None
    """The file with the screen that is blocking a message."""
    error: str | None = None
    finished: bool = False
    """It was given no name, ended cleanly, and holds no message, draft or worktree."""
    last_event: int = 0
    """Follow `events` after this number to miss nothing from now on."""
    usage: Usage = Usage()
    """Of all of its runs. What a fork has inherited is its parent's."""
    last_line: str = ""
    created_at: float = 0.0
    worktree: str | None = None
    """The folder of the one that termdrive made for it."""


@dataclass(frozen=True)
class Frame:
    """A screen in colour. Each row is its runs of text, with the parts of their style that are
    set: `fg` and `bg`, as a palette's index or red, green and blue, and flags such as `bold`."""

    digest: int
    columns: int
    rows: list[list[tuple[str, Json]]]


@dataclass(frozen=True)
class Entry:
    """A line of the transcript. `role` is user, assistant, tool or notice."""

    id: str
    role: str
    text: str
    inherited: bool = False
    historical: bool = False
    """Rolled back, withdrawn or in a conversation that was left: the model no longer sees it."""
    tool: str | None = None
    input: Json | None = None
    output: str | None = None
    failed: bool = False

    @classmethod
    def of_tool(
        cls, id: str, tool: str, input: Json, output: str | None = None, failed: bool = False
    ) -> Self:
        subject = next((value for value in input.values() if isinstance(value, str)), "")
        text = f"{tool}: {str(input.get('command', subject))[:200]}".removesuffix(": ")
        return cls(id, "tool", text, tool=tool, input=input, output=output, failed=failed)


class Effect(StrEnum):
    APPLIED = "applied"
    SCHEDULED = "scheduled"
    NEEDS_RESTART = "needs_restart"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Control:
    """What became of a change of model, effort or mode."""

    name: str
    value: str
    outcome: Effect
    detail: str | None = None
    choices: list[str] = field(default_factory=list)
    """The values that can be had, when this one cannot."""


@dataclass(frozen=True)
class Model:
    id: str
    description: str = ""
    current: bool = False
    efforts: list[str] = field(default_factory=list)
