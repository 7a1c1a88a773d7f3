"""The list of sessions. Its selection stays with a session, wherever that moves."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from termdrive import Status, glance
from termdrive.dashboard import drawing

_SCROLLBAR = 1


class Listing(OptionList, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "cursor_up", show=False),
        Binding("down,j", "cursor_down", show=False),
        Binding("home,g", "first", show=False),
        Binding("end,G", "last", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(markup=False)
        self._statuses: list[Status] = []
        self._drawn: dict[str, tuple[object, Text]] = {}

    @property
    def selected(self) -> str | None:
        return self.highlighted_option.id if self.highlighted_option else None

    def select(self, name: str) -> None:
        if name in self._drawn:
            self.highlighted = self.get_option_index(name)

    def show(self, statuses: list[Status]) -> None:
        names, before = [status.name for status in statuses], self._drawn
        selected, width = self.selected, max(self.size.width - _SCROLLBAR, 10)
        if selected not in names:
            selected = names[min(self.highlighted or 0, len(names) - 1)] if names else None
        self._statuses, self._drawn = statuses, {}
        for status in statuses:
            name, looks = status.name, (status, width, status.name == selected)
            facts = (looks, glance.age(status))
            is_same = name in before and before[name][0] == facts
            self._drawn[name] = before[name] if is_same else (facts, drawing.row(*looks))
        if list(before) == names:
            for name, (_, row) in self._drawn.items():
                if row is not before[name][1]:
                    self.replace_option_prompt(name, row)
            return
        with self.prevent(OptionList.OptionHighlighted):
            self.set_options(Option(row, name) for name, (_, row) in self._drawn.items())
            self.highlighted = names.index(selected) if selected else None

    def on_resize(self) -> None:
        self.show(self._statuses)
