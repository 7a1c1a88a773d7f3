"""Keeps a permission dialog from opening while we press keys, by making Claude's tools wait.

Claude asks the `PreToolUse` hook before it decides whether a tool needs permission. We answer
only between writes, and begin no write until each tool that we let through is seen running or
has ended. So no key of ours can meet a dialog that we have not read.
"""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from termdrive.hosts import processes
from termdrive.hosts.signal import Signal
from termdrive.recognizers.reading import Panel, squash
from termdrive.values import Json

_TURN_TO_WRITE = 0.1
_SUBAGENT_TOOLS = ("Agent", "Task")


@dataclass
class Tool:
    id: str
    name: str
    input: Json
    agent: str | None
    asked: bool = False
    decided: bool = False
    suggests_mode: bool = False
    """One of its dialog's options changes the permission mode."""
    earlier_children: set[int] = field(default_factory=set)
    subagents: set[str] = field(default_factory=set)


class ToolGate:
    def __init__(self, changed: Signal, pid: Callable[[], int | None]) -> None:
        self._changed, self._pid = changed, pid
        self.tools: dict[str, Tool] = {}
        self._waiting: dict[str, Tool] = {}
        self._shut = False
        self._wanted_at = float("-inf")

    @contextmanager
    def shut(self) -> Iterator[None]:
        self._shut = True
        try:
            yield
        finally:
            self._shut = False
            self._changed.notify()

    def may_ask(self) -> bool:
        """A tool that was let through could still open a dialog."""
        undecided = [t for t in self.tools.values() if not t.decided and not self._is_running(t)]
        if undecided:
            self._wanted_at = time.monotonic()
        return bool(undecided)

    async def admit(self, hook: Json, first: Awaitable[object]) -> None:
        id = hook["tool_use_id"]
        self._waiting[id] = Tool(id, hook["tool_name"], hook["tool_input"], hook.get("agent_id"))
        await first
        await self._changed.until(lambda: not self._shut, None)
        if (tool := self._waiting.pop(id, None)) is None:  # Its turn was interrupted meanwhile.
            return
        if tool.name == "Bash" and (pid := self._pid()):
            tool.earlier_children = {child.pid for child in processes.children(pid)}
        self.tools[tool.id] = tool

    async def release(self, id: str) -> None:
        """The tool has ended. A steer that was waiting for that goes out with its result."""
        self.tools.pop(id, None)
        self._changed.notify()
        if time.monotonic() - self._wanted_at < 1:
            await self._changed.until(lambda: self._shut, _TURN_TO_WRITE)
        await self._changed.until(lambda: not self._shut, None)

    def asking(self, hook: Json) -> None:
        # This hook has no tool id.
        named = [t for t in self.tools.values() if t.name == hook["tool_name"] and not t.asked]
        exact = [tool for tool in named if tool.input == hook["tool_input"]]
        for tool in (exact or named)[:1]:
            suggestions = hook.get("permission_suggestions") or []
            tool.asked = True
            tool.suggests_mode = any(change.get("type") == "setMode" for change in suggestions)

    def subagent_started(self, agent: str) -> None:
        waiting = [t for t in self.tools.values() if t.name in _SUBAGENT_TOOLS and not t.decided]
        for tool in waiting:
            tool.subagents.add(agent)
        if len(waiting) == 1:
            waiting[0].decided = True

    def agent_stopped(self, agent: str | None) -> None:
        """None is the main agent."""
        for tool in [*self.tools.values(), *self._waiting.values()]:
            if tool.agent == agent:
                self.drop(tool.id)

    def drop(self, id: str) -> None:
        """A refused or interrupted tool gets no hook, nor does a subagent that ends with it."""
        tool = self.tools.pop(id, None) or self._waiting.pop(id, None)
        for agent in tool.subagents if tool else ():
            self.agent_stopped(agent)

    def has_twin(self, panel: Panel) -> bool:
        """Another tool is asking too, and its dialog may look just the same."""
        return len([tool for tool in self._candidates(panel) if tool.asked]) > 1

    def behind(self, panel: Panel) -> Tool | None:
        """The tool that a dialog is about, if that is certain."""
        candidates = self._candidates(panel)
        return candidates[0] if len(candidates) == 1 else None

    def _candidates(self, panel: Panel) -> list[Tool]:
        undecided = [tool for tool in self.tools.values() if not tool.decided]
        shown = squash(panel.title + panel.body)
        return [tool for tool in undecided if len(undecided) == 1 or _subject(tool) in shown]

    def _is_running(self, tool: Tool) -> bool:
        """A shell that Claude started after we let the command through is running it."""
        if tool.name != "Bash" or not (pid := self._pid()):
            return False
        command = _letters(str(tool.input.get("command", "")))
        for child, line in processes.child_commands(pid).items():
            if child not in tool.earlier_children and f"eval{command}" in _letters(line):
                tool.decided = True
                for other in self.tools.values():
                    other.earlier_children.add(child)
                break
        return tool.decided


def _subject(tool: Tool) -> str:
    path = str(tool.input.get("file_path", "")).replace("\\", "/").rpartition("/")[2]
    return squash(str(tool.input.get("command") or tool.input.get("url") or path or tool.name))


def _letters(text: str) -> str:
    """What is left of a command however the shell's line quotes it."""
    return "".join(filter(str.isalnum, text))
