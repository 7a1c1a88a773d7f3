"""The tools that may open a dialog, and the gate that keeps them waiting while we press keys.

Only an agent with a hook before its tools waits at the gate. To any other, keys for a message go
only between turns.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from termdrive.core.tools import ADMITTED, ASKING, Tool, Tools
from termdrive.hosts.signal import Signal
from termdrive.recognizers.reading import Panel, squash

_TELLING = 40
"""Characters that tell one command from another."""


class Gate:
    hears_of_our_answers = True
    """A tool stops asking before the first key of ours that answers for it."""

    def __init__(self, changed: Signal) -> None:
        self.tools, self.is_shut, self._changed = Tools(), False, changed

    @contextmanager
    def shut(self) -> Iterator[None]:
        self.is_shut = True
        try:
            yield
        finally:
            self.is_shut = False
            self._changed.notify()

    async def until_open(self) -> None:
        await self._changed.until(lambda: not self.is_shut, None)

    def may_ask(self) -> bool:
        """A tool that was let through could still open a dialog."""
        return self.tools.may_ask

    def has_twin(self, panel: Panel) -> bool:
        """Another tool is asking too, and its dialog may look just the same."""
        return len([tool for tool in self.candidates_for(panel) if tool.stage is ASKING]) > 1

    def behind(self, panel: Panel) -> Tool | None:
        """The tool that a dialog is about, if that is certain."""
        candidates = self.candidates_for(panel)
        same = all(
            (t.name, t.input) == (candidates[0].name, candidates[0].input) for t in candidates
        )
        return candidates[0] if candidates and same else None

    def candidates_for(self, panel: Panel) -> list[Tool]:
        undecided, shown = self.tools.at(ASKING, ADMITTED), squash(panel.title + panel.body)
        named = [tool for tool in undecided if len(undecided) == 1 or subject_of(tool) in shown]
        if not named:  # A long one is cut to the screen.
            return [t for t in undecided if any(end in shown for end in ends_of(subject_of(t)))]
        # Of two commands on the screen, one may be only the start of the other.
        longest = max(map(len, map(subject_of, named)), default=0)
        return [tool for tool in named if len(subject_of(tool)) == longest]


def subject_of(tool: Tool) -> str:
    path = str(tool.input.get("file_path", "")).replace("\\", "/").rpartition("/")[2]
    asked = next((question.get("question") for question in tool.input.get("questions", [])), "")
    return squash(
        str(tool.input.get("command") or tool.input.get("url") or path or asked or tool.name)
    )


def ends_of(subject: str) -> tuple[str, str]:
    return subject[:_TELLING], subject[-_TELLING:]
