"""What a session carries from one run to the next. Its fields are keys in the store."""

from dataclasses import dataclass, field

from termdrive.codec import decode
from termdrive.values import Blocked, Json, Outcome

Process = tuple[int, float]
"""A pid and its start time."""


@dataclass(frozen=True)
class Fork:
    """Where the agent itself is to branch a conversation."""

    source: Json
    last: str
    """The id of the last entry to keep."""
    exact: bool
    """If not, commands and compactions come along until more is said."""

    @property
    def parent(self) -> "Memory":
        return decode(Memory, self.source)


@dataclass(frozen=True)
class Worktree:
    """One that termdrive made."""

    path: str
    branch: str
    repository: str


@dataclass(frozen=True)
class Memory:
    unnamed: bool = False
    opening: list[str] = field(default_factory=list)
    """Arguments of the agent's that have yet to have their one effect."""
    worktree: Worktree | None = None

    # The last run
    host: str | None = None
    program: str | None = None
    owner: Process | None = None
    """The `run` command that the session ends with."""
    artifacts: str | None = None
    """Where that command keeps the session's records."""
    foreground: bool = False
    """A person opened it in their terminal, in place of the bare agent."""
    exit_status: int | None = None
    """Of the agent's UI, if that ended by itself. A signal's number is negative."""
    error: str | None = None
    last_outcome: Outcome | None = None
    blocked: Blocked | None = None
    scheduled: dict[str, str] = field(default_factory=dict)

    # The person's work
    draft: str | None = None
    """Exact, and not yet back in a composer."""
    shown_draft: str | None = None
    """As the screen last showed it."""
    draft_in_shell: bool = False
    """Its leading `!` stands for shell mode, and is not the first letter of a prompt."""

    # Where the conversation is
    conversation: str | None = None
    folder: str | None = None
    transcript: str | None = None
    resume_at: str | None = None
    process: Process | None = None
    """An adopted agent."""
    dialect: int | None = None
    database: str | None = None
    server: str | None = None
    settled: str | None = None
    """OpenCode's last message that can change no more."""

    # Forks
    parent: str | None = None
    strategy: str | None = None
    fork: Fork | None = None
    inherited: int | str | None = None
    """Where the parent's part ends, in the agent's terms: an offset, a time or a turn's id."""
    seed: str | None = None
    spent_seed: str | None = None

    # Handoff
    handoff: str | None = None
    moved_to: str | None = None
    arriving: bool = False
    arrived: Json | None = None
    """What `Archive.export` gave on the other machine."""

    @property
    def kept_draft(self) -> str | None:
        return self.draft or self.shown_draft or None
