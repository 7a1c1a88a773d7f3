"""The open dialog as data: its id, whose it is, and all of it that the screen cuts off."""

import os
import time
from dataclasses import dataclass, field, replace

from termdrive.agents.requests import Page, page_of
from termdrive.agents.wording import describe_input
from termdrive.core.tools import ENDED, Tool
from termdrive.driver.chooser import place_of
from termdrive.driver.ui import Labels
from termdrive.recognizers.reading import DialogKind, Panel, squash
from termdrive.values import Dialog, Json

HALF_DRAWN_SECONDS = 0.6
"""A frame that is cut short, or a resize, looks like an unknown dialog until the next one."""


@dataclass
class Shown:
    panel: Panel
    tool: Tool | None
    overlay: bool
    usual_labels: Labels
    id: str = field(default_factory=lambda: f"d-{os.urandom(4).hex()}")
    since: float = field(default_factory=lambda: time.monotonic())
    policy_failed: bool = False
    may_be_cut: bool = True
    """Until it is first seen whole, its kind, its title and its options may all be wrong."""

    @property
    def age(self) -> float:
        return time.monotonic() - self.since

    @property
    def is_decided(self) -> bool:
        return self.tool is not None and self.tool.stage is ENDED

    @property
    def may_pass(self) -> bool:
        return self.age < HALF_DRAWN_SECONDS and self.panel.kind is DialogKind.OTHER

    @property
    def _questions(self) -> list[Json]:
        return self.tool.input.get("questions", []) if self.tool else []

    @property
    def labels(self) -> Labels:
        """The model may word the row for text itself."""
        worded = filter(None, (question.get("placeholder") for question in self._questions))
        return replace(self.usual_labels, own_words=(*self.usual_labels.own_words, *worded))

    def pages(self) -> list[Page]:
        """This page, and those of the same question that follow it."""
        panel, row = self.panel, text_row(self.panel, self.labels)
        multiple = any(option.checked is not None for option in panel.options)
        details = [option.detail for option in panel.options]
        here = Page(panel.title, panel.labels, multiple, row is not None or panel.scrolls, details)
        asked = list(map(page_of, self._questions))
        title = squash(panel.title).rstrip("…")
        fits = [n for n, page in enumerate(asked) if title and title in squash(page.title)]
        if panel.kind is not DialogKind.QUESTION or not fits:
            return [here]
        number = min(fits, key=lambda n: len(asked[n].title))
        page = asked[number]
        # The agent adds rows of its own below the model's.
        more = [
            o.label for n, o in enumerate(panel.options) if place_of(panel, n) >= len(page.options)
        ]
        here = replace(page, options=[*page.options, *more], free_text=here.free_text)
        return [here, *asked[number + 1 :]]

    def as_dialog(self) -> Dialog:
        tool, page = self.tool, self.pages()[0]
        return Dialog(
            self.id,
            self.panel.kind,
            page.title or (f"Allow {tool.name}?" if tool else ""),
            page.options,
            self._body(),
            tool=tool.name if tool else None,
            input=tool.input if tool else None,
            multiple=page.multiple,
            free_text=page.free_text,
            descriptions=page.descriptions,
            overlay=self.overlay,
        )

    def _body(self) -> str:
        body, tool = self.panel.body, self.tool
        if tool is None or self.panel.kind is DialogKind.QUESTION or not tool.input:
            return body
        whole = describe_input(tool.input)
        if squash(whole) in squash(body):
            return body
        if self.panel.is_about_more:
            return f"{whole}\n{body}"
        return "\n".join([whole, *body.splitlines()[-1:]])  # The last row asks the question.


def text_row(panel: Panel, labels: Labels) -> int | None:
    rows = (n for n, label in enumerate(panel.labels) if label.startswith(labels.own_words))
    return next(rows, None)
