"""Makes sure that Claude takes a message as words, and tells how what arrived differs from it."""

import re

from termdrive.driver import prose

_PASTE_TAG = re.compile(r"</?pasted_content\b[^>]*>")
_QUITS = ("exit", "quit", ":q", ":q!", ":wq", ":wq!")
_PATH = re.compile(r"/[\w.-]*/")
_MARKER = re.compile(r"(\[[^\[\]#\n]{1,40} )\\?(#\d+(?: \+\d+ lines)?\.*\])")
_OF_CLAUDE = ("Pasted", "Image", "Audio", "Truncated", "✦")
_LONGEST_PLAIN = 400


class Prose(prose.Prose):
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

    def changes_in(self, arrived: str) -> list[str]:
        is_wrapped = has_paste_tags(arrived) and not has_paste_tags(self.text)
        return ["wrapped it in pasted_content tags"] * is_wrapped + super().changes_in(arrived)


def prepare(text: str, pastes_kept: bool = False) -> Prose:
    """`pastes_kept`: Claude may still hold something that was pasted, and then erased."""
    ready = Prose(text).for_a_composer()
    if pastes_kept:
        note = "a backslash was put in a paste marker, or Claude might have expanded it"
        ready = ready.changed(_MARKER.sub(_disarmed, ready.text), note)
    start = prose.visible(ready.text[:4096]).strip()
    if start.lower() in _QUITS or (start.startswith("/") and not _PATH.match(start)):
        note = "a backslash was put in front, or Claude would run it as a command"
        ready = ready.changed(f"\\{ready.text}", note)
    return ready


def fingerprint(text: str) -> str:
    """The same for a text and for all that Claude may make of it, and for no other words."""
    return prose.fingerprint(_PASTE_TAG.sub("", text).replace("\\#", "#"))


def has_paste_tags(text: str) -> bool:
    return bool(_PASTE_TAG.search(text))


def _disarmed(marker: re.Match[str]) -> str:
    is_claudes = marker[1].lstrip("[.").startswith(_OF_CLAUDE)
    return f"{marker[1]}\\{marker[2]}" if is_claudes else marker[0]
