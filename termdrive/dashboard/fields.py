"""A text field of one line, which can hold several."""

from textual import events
from textual.widgets import Input

_BREAK = "\u2424"


class Line(Input):
    """Textual keeps only the first line of a paste. This keeps all, with a sign for a break."""

    def __init__(self, text: str = "", hint: str = "") -> None:
        super().__init__(text.replace("\n", _BREAK), hint, compact=True)

    @property
    def text(self) -> str:
        return self.value.replace(_BREAK, "\n")

    @text.setter
    def text(self, text: str) -> None:
        self.value = text.replace("\n", _BREAK)

    def on_paste(self, event: events.Paste) -> None:
        event.stop().prevent_default()
        self.replace(_BREAK.join(event.text.splitlines()), *self.selection)
