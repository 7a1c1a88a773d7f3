"""Keeps a permission dialog from opening while we press keys, by making Claude's tools wait.

Claude asks the `PreToolUse` hook before it decides whether a tool needs permission. We answer
only between writes, and begin no write until each tool that we let through is seen running or
has ended. So no key of ours can meet a dialog that we have not read. A background subagent's
dialog also waits for the `PermissionRequest` hook, so its tools hold nothing up before that.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from termdrive.agents.protocol import Context
from termdrive.core.tools import (
    ADMIT,
    ADMITTED,
    ASKING,
    END,
    RUN,
    RUNNING,
    TETHER,
    TETHERED,
    WAITING,
    Tool,
)
from termdrive.driver.gate import Gate
from termdrive.hosts import processes
from termdrive.values import Json

_TURN_TO_WRITE = 0.1
_DRAWN_WITHIN = 2.0
_IN_A_SHELLS_LINE = {"Bash": "eval{}", "PowerShell": "{}ecif"}
"""The letters around a command. PowerShell's line goes on with `$_ec = if`."""
_SUBAGENT_TOOLS = ("Agent", "Task")


class ToolGate(Gate):
    hears_of_our_answers = False

    def __init__(self, context: Context, pid: Callable[[], int | None]) -> None:
        super().__init__(context.changed)
        self._context, self._pid = context, pid
        self._wanted_at = self._dialog_due_at = float("-inf")
        self._known_shells: dict[str, set[int]] = {}
        """For each command that is not yet seen running: the processes that cannot be it."""
        self._scanning = asyncio.Lock()

    def may_ask(self) -> bool:
        """A tool that was let through could still open a dialog."""
        for tool in self.tools.at(ADMITTED):
            if self._context.turn.is_subagent(tool.agent):
                self.tools.apply(tool.id, TETHER)
        if self.tools.may_ask:
            self._wanted_at = time.monotonic()
            if self._known_shells and not self._scanning.locked():
                self._context.report.background(self._look_for_shells())
        return self.tools.may_ask or time.monotonic() - self._dialog_due_at < _DRAWN_WITHIN

    # Hooks

    async def admit(self, hook: Json, first: Awaitable[object]) -> None:
        tool = Tool(
            hook["tool_use_id"], hook["tool_name"], hook["tool_input"], hook.get("agent_id")
        )
        self.tools.add(tool)
        await first
        if tool.name in _IN_A_SHELLS_LINE and (pid := self._pid()):
            earlier = await asyncio.to_thread(processes.children, pid)
            self._known_shells[tool.id] = {child.pid for child in earlier}
        await self.until_open()
        self.tools.apply(tool.id, ADMIT)

    async def asking(self, hook: Json) -> Tool | None:
        # This hook has no tool id.
        mine = set(self.tools.of_agent(hook.get("agent_id")))
        named = [
            t
            for t in self.tools.at(ADMITTED, TETHERED)
            if t in mine and t.name == hook["tool_name"]
        ]
        tool = next((t for t in named if t.input == hook["tool_input"]), next(iter(named), None))
        if "agent_id" in hook:
            await self.until_open()
        if tool:
            suggestions = hook.get("permission_suggestions") or []
            self.tools.ask(
                tool.id,
                hook["tool_input"],  # A hook of the user's may have changed it.
                suggests_mode=any(change.get("type") == "setMode" for change in suggestions),
            )
        return tool

    async def release(self, id: str) -> None:
        """The tool has ended. A steer that was waiting for that goes out with its result."""
        self.tools.apply(id, END)
        self._known_shells.pop(id, None)
        self._changed.notify()
        if time.monotonic() - self._wanted_at < 1:
            await self._changed.until(lambda: self.is_shut, _TURN_TO_WRITE)
        await self.until_open()

    def subagent_started(self, agent: str) -> None:
        starting = [t for t in self.tools.at(ADMITTED, ASKING) if t.name in _SUBAGENT_TOOLS]
        for tool in starting:
            tool.subagents.add(agent)
        if len(starting) == 1:
            self.tools.apply(starting[0].id, RUN)

    def end_subagents(self) -> None:
        """One that is killed gets no hook."""
        for tool in self.tools.at(ADMITTED, TETHERED, ASKING, RUNNING):
            self.tools.abort(tool.id)

    async def announce_dialog(self) -> None:
        """A tool that is already running is about to open one."""
        await self.until_open()
        self._dialog_due_at = time.monotonic()

    async def _look_for_shells(self) -> None:
        """A shell that Claude started after we let a command through is running it."""
        async with self._scanning:
            waiting = {tool.id: tool for tool in self.tools.at(ADMITTED, ASKING, WAITING)}
            self._known_shells = {id: v for id, v in self._known_shells.items() if id in waiting}
            lines = await asyncio.to_thread(processes.child_commands, self._pid() or 0)
            for child, line in lines.items():
                for id, known in self._known_shells.items():
                    if id in waiting and child not in known and _runs(line, waiting[id]):
                        self.tools.apply(id, RUN)
                        for others in self._known_shells.values():
                            others.add(child)
                        self._changed.notify()


def _runs(line: str, tool: Tool) -> bool:
    command = _letters(str(tool.input.get("command")))
    return _IN_A_SHELLS_LINE[tool.name].format(command) in _letters(line)


def _letters(text: str) -> str:
    """What is left of a command however the shell's line quotes it."""
    return "".join(filter(str.isalnum, text))
