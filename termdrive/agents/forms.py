"""A request for data by a JSON schema, as a question with a page for each field."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from termdrive.agents.requests import Page, Pick, deal
from termdrive.errors import TermdriveError
from termdrive.values import Dialog, Json

_SKIP, _DECLINE, _ACCEPT = "Skip", "Decline", "Accept"
_DECLINED = {"action": "decline"}


def typed(kind: str | None, text: str) -> Any:
    """`text` as the JSON type that a field asks for."""
    if kind == "boolean" and text.lower() in ("yes", "true", "no", "false"):
        return text.lower() in ("yes", "true")
    if kind not in ("integer", "number", "boolean"):
        return text
    try:
        number = int(text) if kind == "integer" or text.lstrip("-").isdecimal() else float(text)
        if kind != "boolean" and math.isfinite(number):
            return number
    except ValueError:
        pass
    raise TermdriveError(f"That field takes the type {kind}, and {text!r} is not of it.")


@dataclass
class Form:
    id: str
    server: str | None
    """The MCP server that asks. None for the agent itself, which takes words in any field."""
    message: str
    schema: Json
    respond: Callable[[Json], Awaitable[object]]
    """Takes MCP's result: an `action`, and the `content` if that is accept."""
    _given: list[Any] = field(default_factory=list)

    @property
    def _fields(self) -> list[tuple[str, Json]]:
        return list((self.schema.get("properties") or {}).items())

    def _pages(self) -> list[Page]:
        pages = []
        for name, about in self._fields:
            labels, needed = list(_choices(about)), name in self.schema.get("required", ())
            title = about.get("description") or about.get("title") or name
            if self.server is None:
                is_alone = len(self._fields) == 1
                title = about.get("title") or (self.message if is_alone else title)
            options = [*labels, *([] if needed else [_SKIP]), _DECLINE]
            takes_words = not labels or (self.server is None and about.get("type") == "string")
            pages.append(Page(title, options, about.get("type") == "array", takes_words))
        return pages or [Page(self.message, [_ACCEPT, _DECLINE], free_text=False)]

    @property
    def dialog(self) -> Dialog:
        number = len(self._given)
        page = self._pages()[number]
        return Dialog(
            f"d-{self.id}-{number + 1}",
            "question",
            page.title,
            page.options,
            f"The MCP server {self.server} asks: {self.message}" if self.server else self.message,
            input=self.schema,
            multiple=page.multiple,
            free_text=page.free_text,
        )

    async def answer(self, choices: list[str], text: str | None) -> bool:
        pages, given = self._pages()[len(self._given) :], list(self._given)
        for page, pick in zip(pages, deal(pages, choices, text), strict=False):
            if len(page.options) - 1 in pick.indexes:
                await self.decline()
                return True
            given.append(_value(self._fields[len(given)][1], pick) if self._fields else None)
        if len(given) < len(self._fields):
            self._given = given
            return False
        pairs = zip(self._fields, given, strict=False)
        content = {name: value for (name, _), value in pairs if value is not None}
        await self.respond({"action": "accept", "content": content})
        return True

    async def decline(self) -> None:
        await self.respond(_DECLINED)


def _choices(about: Json) -> dict[str, Any]:
    """Each label with its value."""
    if about.get("type") == "boolean":
        return {"Yes": True, "No": False}
    about = about.get("items") or about
    if titled := about.get("oneOf") or about.get("anyOf"):
        return {str(one.get("title") or one["const"]): one["const"] for one in titled}
    values = about.get("enum") or []
    return dict(zip(map(str, about.get("enumNames") or values), values, strict=False))


def _value(about: Json, pick: Pick) -> Any:
    if pick.text is None:
        values = list(_choices(about).values())
        chosen = [values[index] for index in pick.indexes if index < len(values)]
        return (chosen or None) if about.get("type") == "array" else next(iter(chosen), None)
    value = typed(about.get("type"), pick.text)
    size, bounds = (len(value), "Length") if isinstance(value, str) else (value, "imum")
    least, most = about.get(f"min{bounds}", -math.inf), about.get(f"max{bounds}", math.inf)
    if not least <= size <= most:
        raise TermdriveError(f"That field takes from {least} to {most}, so nothing was answered.")
    return value
