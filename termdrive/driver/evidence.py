"""What a reader makes of the rows of an agent's transcript."""

from dataclasses import dataclass

from termdrive.values import Background, DeniedTool, Entry, Json, Outcome, Usage


@dataclass(frozen=True)
class Prompt:
    id: str
    text: str
    at: float
    """In seconds since the epoch."""


@dataclass(frozen=True)
class Said:
    """A reply, a notice, or a tool's call. The call comes again with its output."""

    entry: Entry


@dataclass(frozen=True)
class Ending:
    """Unless more follows, the turn has ended so."""

    outcome: Outcome
    detail: str = ""
    status: int | None = None
    """Of the model's refusal, as in HTTP."""


@dataclass(frozen=True)
class Asking:
    """This call may open a dialog. It has Claude's names for its tool and for that one's input."""

    id: str
    tool: str
    input: Json


@dataclass(frozen=True)
class Decided:
    id: str


@dataclass(frozen=True)
class Counted:
    """A second one with this id replaces the first."""

    id: str
    tally: Usage | DeniedTool


@dataclass(frozen=True)
class Dropped:
    """Entries that the model no longer sees or, with `undone`, sees again."""

    ids: tuple[str, ...]
    undone: bool = False


@dataclass(frozen=True)
class Launched:
    """Work that outlasts the turn."""

    task: str
    work: Background


@dataclass(frozen=True)
class Finished:
    task: str
    is_reported: bool = False
    """The model is now being told of it."""


Evidence = Prompt | Said | Ending | Asking | Decided | Counted | Dropped | Launched | Finished
