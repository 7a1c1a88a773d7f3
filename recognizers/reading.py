"""What a recognizer makes of a screen."""

from dataclasses import dataclass, field
from enum import StrEnum


def squash(text: str) -> str:
    """Drop all whitespace: a screen wraps and pads text, and cannot show where."""
    return "".join(text.split())


@dataclass(frozen=True)
class Empty:
    """A live composer that holds nothing, though it may show a placeholder."""

    in_shell: bool = field(default=False, compare=False)
    """Only for an agent that takes no message by keys. For any other, shell mode is a draft."""


@dataclass(frozen=True)
class Draft:
    text: str
    partial: bool = False
    """Only a part of the draft fits on the screen."""
    maybe_placeholder: bool = False
    """The screen has no colours, and a placeholder would look just the same."""
    is_completing: bool = field(default=False, compare=False)
    """A list of completions has taken the key that opens the editor."""
    in_shell: bool = field(default=False, compare=False)
    """Enter would run it as a command. With nothing typed, the text is the sign, `!`."""
    sign: str = field(default="", compare=False)
    """What was typed to enter that mode, if it is not a part of the text."""

    @classmethod
    def of_shell(cls, command: str, partial: bool = False) -> "Draft":
        """For a composer that shows the mode beside its text."""
        return cls(command or "!", partial, in_shell=True, sign="!" if command else "")

    def matches(self, text: str | None) -> bool:
        if text is None:
            return False
        shown, whole = squash(self.text), squash(text)
        return bool(shown) and (shown in whole if self.partial else shown == whole)


@dataclass(frozen=True)
class Absent:
    """No live composer was recognised."""


Composer = Empty | Draft | Absent


class DialogKind(StrEnum):
    TRUST = "trust"
    PERMISSION = "permission"
    QUESTION = "question"
    PLAN = "plan"
    RESUME = "resume"
    LIMIT = "limit"
    CONFIRM = "confirm"
    PICKER = "picker"
    OTHER = "other"


OF_A_TURN = (DialogKind.PERMISSION, DialogKind.QUESTION, DialogKind.PLAN)
"""The kinds that a tool opens, and that end with its turn."""


@dataclass(frozen=True)
class Option:
    label: str
    detail: str = ""
    checked: bool | None = None
    """None unless the option is a checkbox."""
    current: bool = False
    """A picker marks the value that is in force."""
    number: int | None = None


@dataclass(frozen=True)
class Panel:
    """A dialog as the screen shows it."""

    kind: DialogKind
    title: str = ""
    body: str = ""
    options: tuple[Option, ...] = ()
    selected: int | None = None
    hints: str = ""
    """The keys that the panel offers, as it words them."""
    on_button: bool = False
    """The focus is on the row that submits, below a list of checkboxes."""
    is_about_more: bool = False
    """It asks for something beside its tool's input, such as a folder."""
    scrolls: bool = False
    """Some of its options may be out of sight."""
    is_a_view: bool = False
    """It asks nothing, and only a person can have opened it."""

    @property
    def labels(self) -> list[str]:
        return [option.label for option in self.options]


@dataclass(frozen=True)
class Reading:
    composer: Composer = Absent()
    generating: bool = False
    queued: bool = False
    mode: str | None = None
    dialog: Panel | None = None
    is_home: bool = False
    """The composer belongs to no conversation yet."""
    retrying: str | None = None
    """What the agent says of a request that it will try again."""
    will_continue: bool = False
    """The agent says that it will go on by itself, after a usage limit."""
    evidence: tuple[tuple[int, str], ...] = field(default=(), compare=False)
    """The rows that decided the reading, each with what it showed."""

    @property
    def draft(self) -> str | None:
        return self.composer.text if isinstance(self.composer, Draft) else None

    @property
    def typed(self) -> str | None:
        """The draft as it is shown to users and kept: a command has its sign."""
        return self.composer.sign + self.composer.text if isinstance(self.composer, Draft) else None
