"""The keys that do what we need in a TUI, which its user may have bound otherwise."""

from dataclasses import dataclass

ENTER, ESCAPE, BACKSPACE, SPACE, TAB, CTRL_G = b"\r", b"\x1b", b"\x7f", b" ", b"\t", b"\x07"
UP, DOWN, RIGHT, LEFT, SHIFT_TAB = b"\x1b[A", b"\x1b[B", b"\x1b[C", b"\x1b[D", b"\x1b[Z"


@dataclass(frozen=True)
class Keymap:
    """None where no key does it."""

    submit: bytes | None = ENTER
    editor: bytes | None = CTRL_G
    interrupt: bytes | None = ESCAPE
    next_mode: bytes | None = SHIFT_TAB
    leave_shell: bytes | None = BACKSPACE
    """In shell mode, with nothing typed."""
    # In a list
    previous: bytes | None = UP
    next: bytes | None = DOWN
    accept: bytes | None = ENTER
    dismiss: bytes | None = ESCAPE
    for_this_session: bytes | None = b"s"
