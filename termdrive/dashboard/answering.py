"""Shows a dialog whole, and takes an answer only once it could have been read."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Footer, OptionList, Static

from termdrive import Dialog, Status, TermdriveError, aio, glance
from termdrive.dashboard import drawing
from termdrive.dashboard.fields import Line
from termdrive.dashboard.forms import Sheet
from termdrive.dashboard.keyboard import Input, is_key, now
from termdrive.dashboard.unsent import Unsent

READING_SECONDS = 0.6


class Answering(Sheet[None]):
    """It stays open through one dialog after another, and is deaf at each change."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("1,2,3,4,5,6,7,8,9", "noop", "Choose", key_display="1-9"),
        Binding("tab", "app.focus_next", "Words"),
        Binding("pageup", "page(-1)", "Scroll", key_display="PgUp/Dn", priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        Binding("ctrl+s", "submit", "Submit"),
        Binding("ctrl+x", "close_picker", "Close it", priority=True),
    ]

    def __init__(self, status: Status, unsent: Unsent) -> None:
        super().__init__()
        self._status, self._unsent = status, unsent
        self._dialog: Dialog | None = None
        self._ticked: set[int] = set()
        self._hears_at, self._is_drawn, self._is_sending = 0.0, False, False
        self._title, self._body = Static(classes="title"), Static()
        self._scroller = VerticalScroll(self._body, can_focus=False)
        self._options, self._words = OptionList(markup=False, compact=True), Line()
        self._note = Static(classes="note")

    def compose(self) -> ComposeResult:
        with Vertical(id="answering", classes="sheet") as self._frame:
            yield from (self._title, self._scroller, self._options, self._words, self._note)
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._show(self._status.dialog)

    def hear(self, statuses: dict[str, Status]) -> None:
        status = statuses.get(self._status.name)
        dialog = status.dialog if status else None
        if self.is_mounted and dialog != self._dialog:
            self._show(dialog)

    def withholds(self, event: Input) -> bool:
        """A key that is held down, or hammered, keeps it deaf. A paste answers nothing."""
        if isinstance(event, events.Paste) or is_key(event, "escape", "pageup", "pagedown"):
            return False
        if is_early := not self._hears(event.time):  # It may have waited long behind other keys.
            self._be_deaf()
        return is_early or self._is_sending

    def _hears(self, at: float) -> bool:
        return self._is_drawn and at >= self._hears_at

    def _begin_reading(self) -> None:
        self._is_drawn = True
        self._be_deaf()

    def _be_deaf(self) -> None:
        self._hears_at = now() + READING_SECONDS
        self._draw_readiness()
        self.set_timer(READING_SECONDS + 0.01, self._listen)

    def _listen(self) -> None:
        self._draw_readiness()
        if self._hears(now()) and self._dialog is None and self.is_active:
            self.dismiss()

    @property
    def _is_ready(self) -> bool:
        return self._dialog is not None and not self._is_sending and self._hears(now())

    def _draw_readiness(self) -> None:
        """In a word too, since a terminal without colours dims nothing."""
        kind, is_ready = self._dialog.kind if self._dialog else "", self._is_ready
        sign = " · ready" if is_ready and kind != "other" else ""
        self._frame.border_title = Content(f"{self._status.name}: {kind}{sign}")
        self._options.styles.opacity = 1 if is_ready else 0.5

    def _show(self, dialog: Dialog | None) -> None:
        self._dialog, self._ticked, self._is_drawn = dialog, set(), False
        self._be_deaf()
        self._note.update("")
        self._title.update(drawing.plain(dialog.title if dialog else "It is closed."))
        self._body.update(drawing.body(dialog) if dialog else "")
        self._scroller.scroll_home(animate=False)
        takes_a_reason = bool(dialog and dialog.kind == "permission")
        self._words.display = takes_a_reason or bool(dialog and dialog.free_text)
        self._words.placeholder = "Reject, and say why" if takes_a_reason else "Your own words"
        self._words.text = self._unsent.words.get(self._key, "")
        self._list()
        self._options.highlighted = None  # So that Enter alone chooses nothing.
        self.set_focus(self._options if self._options.option_count else self._words)
        if dialog and dialog.kind == "other":
            self._note.update("termdrive does not know this one; go back, and attach.")
        self.call_after_refresh(self._fit)
        self.call_after_refresh(self._begin_reading)
        self.refresh_bindings()

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit)

    def _fit(self) -> None:
        """The body scrolls, so that the options stay in sight."""
        others = (self._title, self._options, self._words, self._note)
        taken = sum(part.outer_size.height for part in others if part.display)
        self._scroller.styles.max_height = room = max(self.size.height - taken - 5, 3)
        more = self._body.outer_size.height - room
        self._frame.border_subtitle = f"{more} more lines: PgDn" if more > 0 else ""

    def _list(self) -> None:
        dialog, rows = self._dialog, []
        choices = dialog.choices if dialog and dialog.kind != "other" else []
        for place, (label, about) in enumerate(choices):
            box = (
                f"[{'x' if place in self._ticked else ' '}] " if dialog and dialog.multiple else ""
            )
            description = drawing.plain(about and f"\n   {about}", "dim")
            rows.append(Text.assemble(drawing.plain(f"{place + 1}. {box}{label}"), description))
        self._options.set_options(rows)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        dialog = self._dialog
        offered = {
            "submit": dialog and dialog.multiple,
            "close_picker": dialog and dialog.kind == "picker",
        }
        return bool(offered.get(action, True))

    def on_key(self, event: events.Key) -> None:
        if event.key in tuple("123456789") and self.focused is not self._words:
            self._choose(int(event.key) - 1)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._choose(event.option_index)

    def _choose(self, place: int) -> None:
        if not self._dialog or place >= self._options.option_count:
            return
        if not self._dialog.multiple:
            return self._answer([self._dialog.choices[place][0]])
        self._ticked ^= {place}
        self._list()
        self._options.highlighted = place

    @property
    def _key(self) -> tuple[str, str]:
        return self._status.name, self._dialog.id if self._dialog else "none"

    def on_input_changed(self) -> None:
        self._unsent.words[self._key] = self._words.text

    def on_input_submitted(self) -> None:
        if self._words.value.strip():
            self.action_submit()

    def action_submit(self) -> None:
        if dialog := self._dialog:
            labels = [dialog.choices[place][0] for place in sorted(self._ticked)]
            labels = ["reject"] if dialog.kind == "permission" else labels
            self._answer(labels, self._words.text.strip() or None)

    def action_close_picker(self) -> None:
        self._answer(["cancel"])

    def action_page(self, direction: int) -> None:
        rows = direction * max(self._scroller.size.height - 1, 1)
        self._scroller.scroll_relative(y=rows, animate=False, immediate=True)

    def action_noop(self) -> None:
        """The digits are taken in `on_key`, which knows which one it was."""

    def _answer(self, labels: list[str], text: str | None = None) -> None:
        async def answer(id: str) -> None:
            try:
                session = await aio.connect(self._status.name)
                await session.answer(*labels, text=text, dialog=id)
                if text:
                    self._unsent.words.pop((session.name, id), None)
            except TermdriveError as error:
                self._note.update(drawing.plain(glance.without_commands(str(error)), "red"))
            finally:
                self._is_sending = False
                self._draw_readiness()

        # A key that was on its way when the dialog changed must not answer the new one.
        if self._dialog and self._is_ready:
            self._is_sending = True
            self._draw_readiness()
            self.app.run_worker(answer(self._dialog.id))
