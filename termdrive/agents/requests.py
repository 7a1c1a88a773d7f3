"""Permissions and questions that come as data over an agent's protocol, shown as dialogs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from termdrive.agents.choices import ALWAYS, ONCE, REJECT, find_option, require_one, require_option
from termdrive.agents.policy import DECLINED
from termdrive.agents.wording import describe_input
from termdrive.errors import TermdriveError
from termdrive.values import Dialog, Json

_LABELS = {ONCE: "Allow once", ALWAYS: "Allow always", REJECT: "Reject"}
ONLY_A_REJECTION = "Only `reject` takes --text, so nothing was answered."


@dataclass
class Permission:
    id: str
    tool: str
    input: Json
    respond: Callable[[str, str | None], Awaitable[object]]
    """Takes one of `decisions` and, with a rejection, perhaps its reason."""
    decisions: tuple[str, ...] = (ONCE, ALWAYS, REJECT)
    note: str = ""
    """Why the agent asks."""
    needs_a_reason: bool = False
    """A rejection without one ends the turn."""

    @property
    def dialog(self) -> Dialog:
        body = "\n".join(filter(None, [describe_input(self.input), self.note]))
        labels = [_LABELS[decision] for decision in self.decisions]
        title = f"Allow {self.tool}?"
        return Dialog(f"d-{self.id}", "permission", title, labels, body, self.tool, self.input)

    async def answer(self, choices: list[str], text: str | None) -> bool:
        choice = require_one(choices)
        index = require_option(_LABELS.get(choice.lower(), choice), self.dialog.options)
        if text is not None and self.decisions[index] != REJECT:
            raise TermdriveError(ONLY_A_REJECTION)
        await self.respond(self.decisions[index], text)
        return True


@dataclass(frozen=True)
class Page:
    title: str
    options: list[str]
    multiple: bool = False
    free_text: bool = True
    descriptions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Pick:
    indexes: list[int]
    text: str | None = None


def deal(pages: list[Page], choices: list[str], text: str | None) -> list[Pick]:
    """Each page takes its options from the front, and the text goes to the first left over."""
    choices, picks = list(choices), []
    for page in pages:
        indexes = [require_option(choices.pop(0), page.options)] if choices else []
        while page.multiple and choices:
            if (index := find_option(choices[0], page.options)) is None or index in indexes:
                break
            indexes.append(index)
            choices.pop(0)
        if text is not None and page.free_text and not choices and (page.multiple or not indexes):
            picks.append(Pick(indexes, text))
            text = None
        elif indexes:
            picks.append(Pick(indexes))
        else:
            break
    if choices or text is not None:
        extra = choices[0] if choices else text
        raise TermdriveError(f"No question takes {extra!r}, so nothing was answered.")
    return picks


@dataclass
class Questions:
    id: str
    pages: list[Page]
    respond: Callable[[list[list[str]]], Awaitable[object]]
    """Takes each page's labels or words."""
    kind: str = "question"
    body: str = ""
    _answers: list[list[str]] = field(default_factory=list)

    @property
    def dialog(self) -> Dialog:
        number = len(self._answers)
        page = self.pages[number]
        return Dialog(
            f"d-{self.id}-{number + 1}",
            self.kind,
            page.title,
            page.options,
            self.body,
            multiple=page.multiple,
            free_text=page.free_text,
            descriptions=page.descriptions,
        )

    async def answer(self, choices: list[str], text: str | None) -> bool:
        """False while pages are left."""
        if self.kind == "plan" and [choice.lower() for choice in choices] == [REJECT]:
            choices = ["No"]
        pages = self.pages[len(self._answers) :]
        answers = self._answers + [
            [page.options[index] for index in pick.indexes] + ([pick.text] if pick.text else [])
            for page, pick in zip(pages, deal(pages, choices, text), strict=False)
        ]
        if len(answers) < len(self.pages):
            self._answers = answers
            return False
        await self.respond(answers)
        return True

    async def decline(self) -> None:
        await self.respond([[DECLINED] for _ in self.pages])


class Request(Protocol):
    id: str

    @property
    def dialog(self) -> Dialog: ...

    async def answer(self, choices: list[str], text: str | None) -> bool: ...


def page_of(question: Json) -> Page:
    """From the form of question that Claude's, OpenCode's and Codex's tools have in common."""
    options = question.get("options") or []
    labels, about = [o["label"] for o in options], [o.get("description") or "" for o in options]
    multiple = bool(question.get("multiple") or question.get("multiSelect"))
    return Page(question["question"], labels, multiple, question.get("custom") is not False, about)
