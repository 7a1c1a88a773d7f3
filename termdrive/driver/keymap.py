"""The keys that do what we need in a TUI, which its user may have bound otherwise."""

from dataclasses import dataclass

ENTER, ESCAPE, BACKSPACE, SPACE, TAB, CTRL_G = b"\r", b"\x1b", b"\x7f", b" ", b"\t", b"\x07"
UP, DOWN, RIGHT, LEFT, SHIFT_TAB = b"\x1b[A", b"\x1b[B", b"\x1b[C", b"\x1b[D", b"\x1b[Z"

# As the kitty keyboard protocol counts them.
_SHIFT, _ALT, _CTRL, _SUPER = 1, 2, 4, 8
_MODIFIERS = {
    "shift": _SHIFT,
    **dict.fromkeys(("alt", "opt", "option", "meta"), _ALT),
    **dict.fromkeys(("ctrl", "control"), _CTRL),
    **dict.fromkeys(("cmd", "command", "super", "win"), _SUPER),
}
_NAMED = {"enter": "\r", "return": "\r", "escape": "\x1b", "esc": "\x1b", "tab": "\t", "space": " "}
_ARROWS = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}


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


def encode(stroke: str) -> str | None:
    """What a terminal sends for a name such as `ctrl+g`. None if it cannot."""
    *names, key = stroke.lower().split("+")
    if not set(names) <= _MODIFIERS.keys():
        return None
    held = sum({_MODIFIERS[name] for name in names})
    if key in _ARROWS:
        return f"\x1b[1;{held + 1}{_ARROWS[key]}" if held else f"\x1b[{_ARROWS[key]}"
    if len(key := _NAMED.get(key, key)) != 1:
        return None
    if not held:
        return stroke if len(stroke) == 1 else key
    if held == _CTRL and key in "abcdefgklnopqrstuvwxyz":
        return chr(ord(key) - 0x60)
    return "\x1b[Z" if (held, key) == (_SHIFT, "\t") else f"\x1b[{ord(key)};{held + 1}u"
