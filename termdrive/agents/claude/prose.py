"""Makes sure that Claude takes a message as words, and tells how what arrived differs from it."""

import re
import unicodedata
from dataclasses import dataclass

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PASTE_TAG = re.compile(r"</?pasted_content\b[^>]*>")
_QUITS = ("exit", "quit", ":q", ":q!", ":wq", ":wq!")
_PATH = re.compile(r"/[\w.-]*/")
_MARKER = re.compile(r"(\[[^\[\]#\n]{1,40} )\\?(#\d+(?: \+\d+ lines)?\.*\])")
_OF_CLAUDE = ("Pasted", "Image", "Audio", "Truncated", "✦")
_LONGEST_PLAIN = 400


@dataclass(frozen=True)
class Prose:
    text: str
    altered: tuple[str, ...] = ()

    @property
    def keyed(self) -> str:
        """What goes in the composer. Claude trims the space, which keeps Enter from completing
        a final `@word` or `:emoji`, or from taking a final backslash for a line break."""
        return f"{self.text} "

    @property
    def is_plain(self) -> bool:
        """A paste of it arrives untouched. One that holds a path may become an attachment."""
        text = self.text
        simple = text.isascii() and text.isprintable() and len(text) <= _LONGEST_PLAIN
        picture = re.search(r"(?i)\.(png|jpe?g|gif|webp)\b", text)
        return simple and not picture and len(text) > 1 and text[0] not in "!#&?/ "

    def for_pasting(self) -> "Prose":
        if not self.text.startswith(("!", "#", "&", "?")):
            return self
        note = f"a space was put before the leading {self.text[0]}"
        return Prose(f" {self.text}", (*self.altered, note))

    def differences(self, arrived: str) -> list[str]:
        notes = list(self.altered)
        if arrived == self.text:
            return notes
        if has_paste_tags(arrived) and not has_paste_tags(self.text):
            notes.append("Claude wrapped it in pasted_content tags")
        if "\t" in self.text and "\t" not in arrived:
            notes.append("Claude turned tabs into spaces")
        if sum(map(_is_invisible, arrived)) < sum(map(_is_invisible, self.text)):
            notes.append("Claude dropped invisible characters")
        if unicodedata.is_normalized("NFC", arrived) > unicodedata.is_normalized("NFC", self.text):
            notes.append("Claude normalised it to NFC")
        return notes if len(notes) > len(self.altered) else [*notes, "Claude changed whitespace"]


def prepare(text: str, pastes_kept: bool = False) -> Prose:
    """`pastes_kept`: Claude may still hold something that was pasted, and then erased."""
    altered = []

    def change(new: str, note: str) -> None:
        nonlocal text
        if new != text:
            text = new
            altered.append(note)

    change(re.sub(r"\r\n?", "\n", text), "line endings became LF")
    change(_CONTROL.sub(_picture, text), "control characters became visible signs, such as ␛")
    change(text.rstrip(), "trailing whitespace was trimmed")
    if pastes_kept:
        note = "a backslash was put in a paste marker, or Claude might have expanded it"
        change(_MARKER.sub(_disarmed, text), note)
    visible = "".join(char for char in text[:4096] if not _is_invisible(char)).strip()
    if visible.lower() in _QUITS or (visible.startswith("/") and not _PATH.match(visible)):
        change(f"\\{text}", "a backslash was put in front, or Claude would run it as a command")
    return Prose(text, tuple(altered))


def fingerprint(text: str) -> str:
    """The same for a text and for all that Claude may make of it, and for no other words."""
    text = "".join(_PASTE_TAG.sub("", text).replace("\\#", "#").split())
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", "".join(char for char in text if not _is_invisible(char)))


def has_paste_tags(text: str) -> bool:
    return bool(_PASTE_TAG.search(text))


def _is_invisible(char: str) -> bool:
    selector = "\ufe00" <= char <= "\ufe0f" or "\U000e0100" <= char <= "\U000e01ef"
    return selector or unicodedata.category(char) == "Cf"


def _disarmed(marker: re.Match[str]) -> str:
    is_claudes = marker[1].lstrip("[.").startswith(_OF_CLAUDE)
    return f"{marker[1]}\\{marker[2]}" if is_claudes else marker[0]


def _picture(control: re.Match[str]) -> str:
    code = ord(control[0])
    return chr(0x2400 + code) if code < 0x20 else "␡" if code == 0x7F else "\ufffd"
