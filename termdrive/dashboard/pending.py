"""A session's pending messages, to edit, cancel or retry."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from termdrive import Delivery, Reason, Receipt, Status, TermdriveError, aio, glance
from termdrive.dashboard import drawing
from termdrive.dashboard.forms import Composer, Sheet
from termdrive.dashboard.unsent import Unsent


class Pending(Sheet[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("e", "edit", "Edit"),
        Binding("c", "cancel", "Cancel it"),
        Binding("r", "retry", "Retry"),
    ]

    def __init__(self, status: Status, unsent: Unsent) -> None:
        super().__init__()
        self._session, self._messages, self._unsent = status.name, status.pending, unsent
        self._list, self._note = OptionList(markup=False, compact=True), Static(classes="note")

    def compose(self) -> ComposeResult:
        with Vertical(classes="sheet") as frame:
            frame.border_title = Content(f"{self._session}: pending")
            yield from (self._list, self._note)
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._show(self._messages, self._messages[0].id)

    def hear(self, statuses: dict[str, Status]) -> None:
        messages = statuses[self._session].pending if self._session in statuses else []
        if self.is_mounted and messages != self._messages:
            self._show(messages, self._selected.id if self._selected else None)

    def _show(self, messages: list[Receipt], selected: str | None) -> None:
        """If the selected one has gone, none is: a key meant for it must not fall on the next."""
        self._messages, ids = messages, [message.id for message in messages]
        self._list.set_options(Option(_row(message)) for message in messages)
        self._list.highlighted = ids.index(selected) if selected and selected in ids else None
        self._note.update("" if messages else "None is pending.")
        self.refresh_bindings()

    @property
    def _selected(self) -> Receipt | None:
        place = self._list.highlighted
        return None if place is None else self._messages[place]

    def on_option_list_option_highlighted(self) -> None:
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        state, reason = (self._selected.state, self._selected.reason) if self._selected else (0, 0)
        offered = {
            "edit": state is Delivery.HELD,
            "cancel": state in (Delivery.HELD, Delivery.UNKNOWN),
            "retry": state is Delivery.UNKNOWN or reason is Reason.ACCOUNT,
        }
        return offered.get(action, True)

    def action_move(self, step: int) -> None:
        (self._list.action_cursor_down if step > 0 else self._list.action_cursor_up)()

    async def _message(self, id: str) -> aio.Message:
        return await (await aio.connect(self._session)).message(id)

    async def action_edit(self) -> None:
        if (held := self._selected) is None:
            return

        async def edit(text: str, _: str) -> None:
            await (await self._message(held.id)).edit(text)

        title, key = "Edit the held message", (self._session, held.id)
        await self.app.push_screen(Composer(title, self._unsent, key, edit, first=held.text))

    def action_cancel(self) -> None:
        self._do("cancel")

    def action_retry(self) -> None:
        self._do("retry")

    def _do(self, action: str) -> None:
        async def do(id: str) -> None:
            try:
                await getattr(await self._message(id), action)()
            except TermdriveError as error:
                self._note.update(drawing.plain(glance.without_commands(str(error)), "red"))

        if self._selected:
            self.run_worker(do(self._selected.id))


def _row(message: Receipt) -> Text:
    why = drawing.plain(f"\n  {drawing.why_pending(message)}", "dim")
    return Text.assemble(drawing.plain(glance.excerpt(message.text, 200)), why)
