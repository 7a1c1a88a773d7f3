"""What a driver needs of a terminal, whether termdrive relays it or only looks on."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from termdrive.hosts.keys import PASTE_END, PASTE_START
from termdrive.recognizers.screen import Screen

_MOST_PASTED = 1 << 22


@dataclass
class Person:
    """What is known of whoever is at the keyboard."""

    keys: int = 0
    """Grows with every burst of typing that reaches the program."""
    last_key: bytes = b""
    last_key_at: float = float("-inf")
    """On `time.monotonic`."""
    pasted: bytearray = field(default_factory=bytearray)
    """Their latest pastes, in their brackets."""

    def note_pastes(self, keys: bytes) -> None:
        is_open = bool(self.pasted) and not self.pasted.endswith(PASTE_END)
        if (start := 0 if is_open else keys.find(PASTE_START)) >= 0:
            end = keys.rfind(PASTE_END)
            is_closed = end > keys.rfind(PASTE_START)
            self.pasted += keys[start : end + len(PASTE_END) if is_closed else None]
            del self.pasted[:-_MOST_PASTED]

    @property
    def pastes(self) -> list[str]:
        whole = (part.partition(PASTE_END) for part in self.pasted.split(PASTE_START)[1:])
        return [text.decode(errors="replace") for text, end, _ in whole if end]


class Terminal(Protocol):
    person: Person
    on_screen: Callable[[], None]
    """Called when `screen` has changed and is whole."""
    takes_typing: Callable[[], bool]
    """Says whether held keys may be replayed now."""

    @property
    def screen(self) -> Screen: ...

    @property
    def pid(self) -> int | None:
        """The program's process, or None once it has ended."""

    @property
    def settled(self) -> bool:
        """`screen` shows all that the program has written, and no half of a frame."""

    @property
    def in_use(self) -> bool:
        """A person has typed so lately that the screen may not show it yet."""

    def refresh(self) -> None:
        """Bring `screen` up to date, where that does not happen by itself."""

    def write(self, data: bytes) -> None: ...

    def keys_held(self) -> AbstractAsyncContextManager[None]:
        """Keep a person's keys back, and replay them at the end."""
