"""Text fields that take their keys in order.

Textual inserts a letter at once, and acts on Backspace or an arrow only once that has bubbled up.
Keys that arrive together, as over a slow line, would give another text than was typed.
"""

from collections.abc import Iterable

from textual import events
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input, TextArea

_BREAK = "\u2424"


async def _act_now(field: Widget, bindings: Iterable[BindingType], event: events.Key) -> None:
    for binding in Binding.make_bindings(bindings):
        if binding.key == event.key:
            event.stop().prevent_default()
            await field.run_action(binding.action)
            return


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

    async def on_key(self, event: events.Key) -> None:
        await _act_now(self, Input.BINDINGS, event)


class Lines(TextArea):
    def __init__(self, text: str) -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)

    async def on_key(self, event: events.Key) -> None:
        await _act_now(self, TextArea.BINDINGS, event)
