"""A terminal with no process behind it: it stands in for a PTY, and draws as Claude does."""

import asyncio
import re
from collections import deque
from collections.abc import Callable

_KEY = re.compile(rb"\x1b\[200~.*?\x1b\[201~|\x1b\[[\d;]*[~A-Za-z]|.", re.S)
_GREY, _PLAIN = "\x1b[38;5;244m", "\x1b[0m"
_LATENCY = 0.003


class FakeTerminal:
    pid = 2**31 - 2
    """No system gives this one out."""

    def __init__(
        self, columns: int, show: Callable[[bytes], None], on_key: Callable[[str], None]
    ) -> None:
        self._columns, self._show, self._on_key = columns, show, on_key
        self._keys: deque[str] = deque()
        self.awake = asyncio.Event()
        """Clear it to stall the program: keys wait, and nothing is drawn."""
        self.awake.set()
        self._more = asyncio.Event()
        self._reading = asyncio.create_task(self._read())

    def write(self, data: bytes) -> None:
        self._keys += (key.decode() for key in _KEY.findall(data))
        self._more.set()

    def resize(self, size: tuple[int, int]) -> None:
        self._columns = size[0]

    def pause(self, paused: bool) -> None:
        """Its output is never enough to need that."""

    def ask_to_end(self) -> bool:
        return False

    async def _read(self) -> None:
        while True:
            await self._more.wait()
            await asyncio.sleep(_LATENCY)
            await self.awake.wait()
            self._more.clear()
            while self._keys:
                self._on_key(self._keys.popleft())

    def draw_composer(self, above: list[str], draft: str, generating: bool, queued: bool) -> None:
        hint = f"{_GREY}Press up to edit queued messages{_PLAIN}" if queued and not draft else ""
        room = self._columns - 4
        lines = [draft[start : start + room] for start in range(0, len(draft), room)] or [hint]
        sign = f"{_GREY}❯{_PLAIN}" if generating else "❯"
        box = [f"{sign}\xa0{lines[0]}", *(f"  {line}" for line in lines[1:])]
        caret = len(above) + 1 + len(box), 3 + (len(lines[-1]) if draft else 0)
        self._draw([*above, self._rule, *box, self._rule, "  ⏸ manual mode on"], caret)

    def draw_permission(self, command: str, focus: int) -> None:
        options = [
            f" {'❯' if n == focus else ' '} {n + 1}. {o}" for n, o in enumerate(("Yes", "No"))
        ]
        asked = [" Bash command", f"   {command}", " Do you want to proceed?"]
        self._draw([self._rule, *asked, *options, "", " Esc to cancel"], (1, 1))

    @property
    def _rule(self) -> str:
        return f"{_GREY}{'─' * self._columns}{_PLAIN}"

    def _draw(self, rows: list[str], caret: tuple[int, int]) -> None:
        frame = "\x1b[?2026h\x1b[?25l\x1b[H\x1b[2J{}\x1b[{};{}H\x1b[?2026l"
        self._show(frame.format("\r\n".join(rows), *caret).encode())
