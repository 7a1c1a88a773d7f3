"""What the dashboard asks in a sheet of its own. A sheet closes only once its action has worked."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events, getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Footer, Label, Select, Static, TextArea

from termdrive import Status, TermdriveError, glance
from termdrive.dashboard import drawing
from termdrive.dashboard.fields import Line
from termdrive.dashboard.keyboard import Input, OrderlyApp, is_key
from termdrive.dashboard.unsent import Unsent

T = TypeVar("T")
Fields = dict[str, tuple[str, str | list[str], str]]
"""By key: its label, its first value or its choices, and a hint."""


class Sheet(ModalScreen[T]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]
    app = getters.app(OrderlyApp)

    def hear(self, statuses: dict[str, Status]) -> None:
        """Some session has changed."""

    def withholds(self, event: Input) -> bool:
        return False


class _Acting(Sheet[None]):
    def __init__(self, title: str, *parts: Widget) -> None:
        super().__init__()
        self._note, self._is_acting = Static(classes="note"), False
        self._frame = Vertical(*parts, self._note, classes="sheet")
        self._frame.border_title = Content(title)

    def compose(self) -> ComposeResult:
        yield from (self._frame, Footer(compact=True))

    def withholds(self, event: Input) -> bool:
        """What is being sent must not change, and must not go twice."""
        is_typed = isinstance(event, events.Key | events.Paste)
        return self._is_acting and is_typed and not is_key(event, "escape")

    def _leave(self) -> None:
        self.dismiss()

    def _act(self, action: Callable[[], Awaitable[object]]) -> None:
        async def act() -> None:
            try:
                await action()
                if self.is_active:
                    self._leave()
            except TermdriveError as error:
                words = glance.without_commands(str(error))
                self._note.update(drawing.plain(words, "red"))
                if self.is_active:
                    app.drop_typed_ahead()  # It counted on success.
                else:
                    app.notify(glance.inert(words), severity="error", markup=False)
            finally:
                self._is_acting = False

        app = self.app
        if not self._is_acting:
            self._is_acting = True
            self._note.update(Text("Working…", "dim"))
            app.run_worker(act())  # Going back does not break it off.


class Confirm(_Acting):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "confirm", "Yes"),
        Binding("n", "dismiss", "No"),
    ]

    def __init__(self, title: str, words: str, action: Callable[[], Awaitable[object]]) -> None:
        super().__init__(title, Static(drawing.plain(words)))
        self._action = action

    def action_confirm(self) -> None:
        self._act(self._action)


class Composer(_Acting):
    """Its words are in `unsent` under `key` until they have gone.

    Keys behind Enter are meant for the screen below, and go there if the words do go.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "send('queue')", "Send", priority=True),
        Binding("ctrl+t", "send('steer')", "Steer", priority=True),
        Binding("ctrl+r", "send('interrupt')", "Interrupt and send", priority=True),
        Binding("ctrl+j,shift+enter", "newline", "New line", key_display="^j", priority=True),
    ]

    def __init__(
        self,
        title: str,
        unsent: Unsent,
        key: tuple[str, str],
        send: Callable[[str, str], Awaitable[object]],
        ways: tuple[str, ...] = ("queue",),
        first: str = "",
    ) -> None:
        self._text = TextArea(unsent.words.get(key, first), compact=True)
        self._text.highlight_cursor_line = False
        self._typed_ahead: list[Input] = []
        super().__init__(title, self._text)
        self._unsent, self._key, self._send, self._ways = unsent, key, send, ways

    def on_mount(self) -> None:
        self.set_focus(self._text)
        self._text.move_cursor(self._text.document.end)

    def on_text_area_changed(self) -> None:
        self._unsent.words[self._key] = self._text.text

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "send" or parameters[0] in self._ways

    def action_newline(self) -> None:
        self._text.insert("\n")

    def action_send(self, when: str) -> None:
        async def send(text: str) -> None:
            await self._send(text, when)
            self._unsent.gone(self._key, text)

        self._typed_ahead.clear()
        self._act(partial(send, self._text.text))

    def withholds(self, event: Input) -> bool:
        if is_withheld := super().withholds(event):
            self._typed_ahead.append(event)
        return is_withheld

    def _leave(self) -> None:
        super()._leave()
        self.app.put_back(self._typed_ahead)


class Form(_Acting):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "submit", "Start", key_display="⏎"),
        Binding("tab", "app.focus_next", "Next"),
    ]

    def __init__(
        self,
        title: str,
        fields: Fields,
        submit: Callable[[dict[str, str]], Awaitable[object]],
        unsent: Unsent,
    ) -> None:
        self._unsent, self._title = unsent, f"the form {title}"
        self._inputs: dict[str, Line | Select[str]] = {
            key: Line(unsent.words.get((self._title, key), value), hint)
            if isinstance(value, str)
            else Select.from_values(value, allow_blank=False, compact=True)
            for key, (_, value, hint) in fields.items()
        }
        rows = (Horizontal(Label(fields[key][0]), one) for key, one in self._inputs.items())
        super().__init__(title, *rows)
        self._submit = submit

    def on_mount(self) -> None:
        self.set_focus(next(iter(self._inputs.values())))

    def on_input_submitted(self) -> None:
        self.action_submit()

    def on_input_changed(self) -> None:
        self._unsent.words |= {(self._title, key): v for key, v in self._values().items()}

    def _values(self) -> dict[str, str]:
        fields = self._inputs.items()
        return {key: one.text if isinstance(one, Line) else str(one.value) for key, one in fields}

    def action_submit(self) -> None:
        async def submit(values: dict[str, str]) -> None:
            await self._submit({key: value.strip() for key, value in values.items()})
            for key, value in values.items():
                self._unsent.gone((self._title, key), value)

        self._act(lambda: submit(self._values()))


class Keys(Sheet[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark", "dismiss", show=False)]

    def __init__(self, keys: list[tuple[str, str]]) -> None:
        super().__init__()
        self._lines = [Text.assemble((f"{key:>10}  ", "bold"), does) for key, does in keys]

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="sheet") as frame:
            frame.border_title = "Keys"
            yield Static(Text("\n").join(self._lines))
        yield Footer(compact=True)
