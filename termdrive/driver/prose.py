"""A message as an agent can take it, and how what arrived differs from it."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Self

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Prose:
    text: str
    altered: tuple[str, ...] = ()

    @property
    def keyed(self) -> str:
        """What goes in the composer. The agent trims the space, which keeps Enter from completing
        a final `@word` or `:emoji`, or from taking a final backslash for a line break."""
        return f"{self.text} "

    def changed(self, text: str, note: str) -> Self:
        """With `text`, and with `note` if that is another."""
        if text == self.text:
            return self
        return replace(self, text=text, altered=(*self.altered, note))

    def for_a_composer(self) -> Self:
        """With nothing in it that a terminal would take for a key."""
        lines = self.changed(re.sub(r"\r\n?", "\n", self.text), "line endings became LF")
        note = "control characters became visible signs, such as ␛"
        return lines.changed(_CONTROL.sub(_picture, lines.text), note).trimmed()

    def trimmed(self) -> Self:
        return self.changed(self.text.rstrip(), "trailing whitespace was trimmed")

    def differences(self, arrived: str, agent: str) -> list[str]:
        if arrived == self.text:
            return list(self.altered)
        changes = list(self.changes_in(arrived)) or ["changed whitespace"]
        return [*self.altered, *(f"{agent} {change}" for change in changes)]

    def changes_in(self, arrived: str) -> list[str]:
        text, is_composed = self.text, unicodedata.is_normalized
        found = {
            "turned tabs into spaces": "\t" in text and "\t" not in arrived,
            "dropped invisible characters": _invisibles(arrived) < _invisibles(text),
            "normalised it to NFC": is_composed("NFC", arrived) > is_composed("NFC", text),
        }
        return [change for change, is_so in found.items() if is_so]


def fingerprint(text: str) -> str:
    """The same for a text and for all that a composer may make of it, and for no other words."""
    text = "".join(text.split())
    return text if text.isascii() else unicodedata.normalize("NFC", visible(text))


def visible(text: str) -> str:
    return "".join(char for char in text if not _is_invisible(char))


def _invisibles(text: str) -> int:
    return sum(map(_is_invisible, text))


def _is_invisible(char: str) -> bool:
    selector = "\ufe00" <= char <= "\ufe0f" or "\U000e0100" <= char <= "\U000e01ef"
    return selector or unicodedata.category(char) == "Cf"


def _picture(control: re.Match[str]) -> str:
    code = ord(control[0])
    return chr(0x2400 + code) if code < 0x20 else "␡" if code == 0x7F else "\ufffd"
