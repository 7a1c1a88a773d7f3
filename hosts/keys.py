"""Sorts a terminal's input: not all of it is typing."""

import asyncio
import re
from collections.abc import Callable
from enum import Enum, auto

PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
DETACH_KEY = "Ctrl+\\"
# What a program asks of the keyboard and mouse: arrows, clicks, focus, paste, theme reports.
INPUT_MODES = (1, 1000, 1002, 1003, 1004, 1006, 2004, 2031)

_SEQUENCE_GAP = 0.01
"""How long an unfinished sequence may wait for its rest before it counts as keys."""
_LONGEST_SEQUENCE = 65536
_TOKEN = re.compile(
    # Ctrl+\ and Ctrl+Z: as bytes, in kitty's encoding and in xterm's.
    rb"(?P<detach>\x1c|\x1b\[92(?::\d*)*;(?:5|69|133|197)(?::1)?u|\x1b\[27;5;92~)"
    rb"|(?P<suspend>\x1a|\x1b\[122(?::\d*)*;(?:5|69|133|197)(?::1)?u|\x1b\[27;5;122~)"
    rb"|(?P<passive>\x1b\[[IO]"  # focus
    rb"|\x1b\[<(?:35|39|43|51|6[4-9]|[7-9]\d);\d+;\d+[Mm]"  # mouse motion and wheel
    rb"|\x1b\[(?:[?>][\d;]*[cunR]|\??[\d;]*\$y|\d+;\d+R|[\d;]+[tn])"  # replies
    rb"|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\))"
    rb"|(?P<unfinished>\x1b(?:\[[0-?]*[ -/]*|O|[\]P_][^\x07\x1b]*\x1b?)?\Z)"
    rb"|(?P<typed>\x1b\[[0-?]*[ -/]*[@-~]|\x1b|[^\x1a\x1b\x1c]+)"
)


class Input(Enum):
    TYPED = auto()
    PASSIVE = auto()
    """A reply to the program's query, a change of focus, or the mouse moving."""
    DETACH = auto()
    SUSPEND = auto()


class KeyStream:
    """Calls `emit` with whole sequences, however the reads cut them."""

    def __init__(self, emit: Callable[[Input, bytes], None]) -> None:
        self._emit = emit
        self._carry = b""
        self._timer: asyncio.TimerHandle | None = None
        self.pasting = False

    @property
    def unfinished(self) -> bool:
        return self.pasting or bool(self._carry)

    def feed(self, data: bytes) -> None:
        if self._timer:
            self._timer.cancel()
        data, self._carry = self._carry + data, b""
        typed, position = bytearray(), 0
        while position < len(data):
            if self.pasting:
                stop = self._paste_stop(data, position)
                typed += data[position:stop]
                position = stop + len(self._carry)
                continue
            token = _TOKEN.match(data, position)
            assert token
            position = token.end()
            if token.lastgroup == "unfinished" and len(token[0]) < _LONGEST_SEQUENCE:
                self._carry = token[0]
            elif token.lastgroup in ("detach", "suspend", "passive"):
                self._emit_typed(typed)
                self._emit(Input[token.lastgroup.upper()], token[0])
            else:
                typed += token[0]
                self.pasting = token[0] == PASTE_START
        self._emit_typed(typed)
        if self._carry and not self.pasting:
            self._timer = asyncio.get_running_loop().call_later(_SEQUENCE_GAP, self.flush)

    def flush(self) -> None:
        """Let go of what is unfinished, and close a paste whose sender has gone."""
        rest = PASTE_END if self.pasting else self._carry
        self._carry, self.pasting = b"", False
        self._emit_typed(bytearray(rest))

    def _paste_stop(self, data: bytes, position: int) -> int:
        if (end := data.find(PASTE_END, position)) >= 0:
            self.pasting = False
            return end + len(PASTE_END)
        tail = data.rfind(b"\x1b", position)
        if tail >= 0 and PASTE_END.startswith(data[tail:]):
            self._carry = data[tail:]
        return len(data) - len(self._carry)

    def _emit_typed(self, typed: bytearray) -> None:
        if typed:
            self._emit(Input.TYPED, bytes(typed))
            typed.clear()


class PasteMender:
    """Puts the brackets back on a paste from a console that sends it as bare keys."""

    def __init__(self) -> None:
        self._brackets_seen = False

    def mend(self, burst: bytes) -> bytes:
        """`burst` arrived with no pause. Nobody types that fast past the end of a line."""
        self._brackets_seen |= PASTE_START in burst
        several_lines = re.search(rb"[\r\n][^\r\n]", burst)
        if self._brackets_seen or not several_lines or b"\x1b" in burst:
            return burst
        return PASTE_START + burst + PASTE_END
