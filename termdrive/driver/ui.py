"""What the driver knows of one agent's terminal UI, as data."""

import math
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
    needs_why: bool = False
    """That row takes no Enter while it is empty, so Escape rejects without a reason."""
    every_box: str | None = None
    """A checkbox that ticks all the others."""
    submit: str | None = None
    """It sends the answers to several questions."""


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    deaf: float = 0.35
    """For how long a new dialog may ignore a key."""
    frame: float = 0.0
    """If it does not mark its frames: for how long a screen may be only half drawn."""
    between_modes: float = 0.0
    """For how long after a change of mode it would take the next without showing it."""
    after_paste: float = 0.0
    """For how long after a paste Enter would make a new line."""


@dataclass(frozen=True)
class Ui:
    read: Callable[[Screen], Reading]
    editor_file: str
    """A part of the name of the file in which `$VISUAL` gets the composer's text."""
    labels: Labels = Labels()
    paste_marker: str | None = None
    """What stands for a long paste, with a group `lines` or `chars` if it counts those."""
    longest_for_editor: float = math.inf
    """A longer text is pasted, which the composer need not lay out."""
    pace: Pace = Pace()
