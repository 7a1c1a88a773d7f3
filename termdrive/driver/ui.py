"""What the driver knows of one agent's terminal UI, as data."""

from collections.abc import Callable
from dataclasses import dataclass

from termdrive.recognizers.reading import Reading
from termdrive.recognizers.screen import Screen


@dataclass(frozen=True)
class Labels:
    """How the options of its dialogs begin. None where it has no such option."""

    once: str = "Yes"
    """This one is whole."""
    always: str = "Yes, "
    reject: str = "No"
    distrust: str = "No"
    """It refuses the project's folder."""
    own_words: tuple[str, ...] = ()
    """A row that takes text, while it is empty."""
    asks_why: str | None = None
    """The row that rejects, once it is open for a reason."""
    submit: str | None = None
    """It sends the answers to several questions."""


@dataclass(frozen=True)
class Ui:
    read: Callable[[Screen], Reading]
    editor_file: str
    """A part of the name of the file in which `$VISUAL` gets the composer's text."""
    labels: Labels = Labels()
    deaf_seconds: float = 0.35
    """For how long a new dialog may ignore a key."""
    paste_seconds: float = 0.0
    """For how long after a paste Enter would make a new line."""
