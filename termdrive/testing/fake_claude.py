"""A model of Claude Code, for the quick tier: its keys, hooks and transcript, with no process.

A prompt's first word says what its turn does: `tool` asks for a permission, `delegate` starts a
subagent, `blocks` answers in two parts, `limit` meets a usage limit, and a hook refuses `refuse`.
"""

import asyncio
import json
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from termdrive.driver import editor_shim
from termdrive.testing.fake_terminal import FakeTerminal
from termdrive.values import Json

Hook = Callable[[str, Json], Awaitable[Json | None]]

LIMIT_SECONDS = 20
_SAVING, _THINKING, _SUBAGENT = 0.1, 0.4, 3.0
_WAKE_UP = "<task-notification><task-id>{}</task-id><status>completed</status></task-notification>"


@dataclass
class World:
    """What outlives a crash."""

    transcript: Path
    limited_until: float = 0
    ran: list[str] = field(default_factory=list)
    """The commands that were approved."""
    limits: list[tuple[float, float]] = field(default_factory=list)
    """When each turn met a limit, and when that was to end."""
    typed_into_dialogs: list[str] = field(default_factory=list)

    def prompts(self) -> list[str]:
        lines = self.transcript.read_text().splitlines() if self.transcript.exists() else []
        rows = (row for row in map(json.loads, lines) if row.get("origin") == {"kind": "human"})
        return [row["message"]["content"] for row in rows]


class FakeClaude:
    def __init__(
        self, world: World, hook: Hook, editor: Path, columns: int, show: Callable[[bytes], None]
    ) -> None:
        self._world, self._hook, self._editor = world, hook, editor
        self.terminal = FakeTerminal(columns, show, self._on_key)
        self.draft = ""
        self.asking: str | None = None
        self._focus = 0
        self._decision: asyncio.Future[bool] | None = None
        self._waiting: list[str] = []
        self._said: list[str] = []
        self._unsaved: list[Json] = []
        self._subagents: dict[str, str] = {}
        self._turn: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._spawn(self._call("SessionStart"))
        self._draw()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        return task

    async def _pass(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        await self.terminal.awake.wait()

    async def _call(self, event: str, **more: Any) -> None:
        await self._pass(0.002)
        known = {"session_id": "one", "transcript_path": str(self._world.transcript)}
        await asyncio.shield(self._hook("/", {"hook_event_name": event, **known, **more}))
        await self._pass(0.002)

    # The screen

    def _draw(self) -> None:
        if self.asking:
            return self.terminal.draw_permission(self.asking, self._focus)
        queued = [f"  ❯ {text}" for text in self._waiting if not text.startswith("<")]
        above = [row[:70] for row in [*self._said[-3:], *queued[-8:]]]
        self.terminal.draw_composer(above, self.draft, bool(self._turn), bool(queued))

    def _on_key(self, key: str) -> None:
        if self.asking and self._decision:
            self._focus = {"\x1b[A": 0, "\x1b[B": 1}.get(key, self._focus)
            if key in ("\r", "\x1b"):
                self._decision.set_result(key == "\r" and self._focus == 0)
                self.asking = None
            elif key not in ("\x1b[A", "\x1b[B"):
                self._world.typed_into_dialogs.append(key)
        elif key == "\r" and self.draft.strip():
            prompt, self.draft = self.draft.rstrip(), ""
            self._enqueue(prompt)
        elif key == "\x1b" and self._turn:
            self._turn.cancel()
        elif key == "\x07":
            file = self._editor / "claude-prompt-1.md"
            file.write_text(self.draft)
            editor_shim.swap(str(self._editor), str(file))
            self.draft = file.read_text()
        elif key in ("\x15", "\x7f"):
            self.draft = "" if key == "\x15" else self.draft[:-1]
        elif key.isprintable() or key.startswith("\x1b[200~"):
            self.draft += key.removeprefix("\x1b[200~").removesuffix("\x1b[201~")
        self._draw()

    # The transcript

    def _save(self, type: str, content: Any = None, **more: Any) -> None:
        at = datetime.fromtimestamp(time.time(), UTC).isoformat()
        row = {"type": type, "uuid": str(uuid.uuid4()), "timestamp": at, **more}
        self._unsaved.append(row | {"content": content, "message": {"content": content}})
        if len(self._unsaved) == 1:
            self._spawn(self._flush())

    async def _flush(self) -> None:
        await self._pass(_SAVING)
        with self._world.transcript.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in self._unsaved)
        self._unsaved.clear()

    def _say(self, text: str) -> None:
        self._save("assistant", text)
        self._said.append(f"● {text}")

    # Turns

    def _enqueue(self, prompt: str) -> None:
        self._waiting.append(prompt)
        if self._turn:
            self._save("queue-operation", prompt, operation="enqueue")
        else:
            self._next_turn()

    def _next_turn(self, _: object = None) -> None:
        self._turn, self.asking = None, None
        if self._waiting:
            self._turn = self._spawn(self._take_turn(self._waiting.pop(0)))
            self._turn.add_done_callback(self._next_turn)
        self._draw()

    async def _take_turn(self, prompt: str) -> None:
        task = next((task for task in self._subagents if task in prompt), None)
        self._said.append("● woken" if task else f"❯ {prompt}")
        self._draw()
        await self._call("UserPromptSubmit", prompt=prompt)
        if prompt.startswith("refuse"):
            self._save("system", f"Operation blocked by hook\n\nOriginal prompt: {prompt}")
            self.draft = self.draft or prompt
            return
        self._save("user", prompt, origin={"kind": "task-notification" if task else "human"})
        report = self._subagents.pop(task) if task else None
        try:
            await self._pass(_THINKING)
            await self._work(prompt, report)
        except asyncio.CancelledError:
            self._save("user", "[Request interrupted by user]")

    async def _work(self, prompt: str, report: str | None) -> None:
        world, reply = self._world, f"re {report or prompt}"
        if prompt.startswith("limit"):
            world.limited_until = max(world.limited_until, time.time() + LIMIT_SECONDS)
        if time.time() < world.limited_until:
            world.limits.append((time.time(), world.limited_until))
            limits = {"resetsAt": world.limited_until}
            self._save(
                "assistant", "Limit", isApiErrorMessage=True, error="rate_limit", quotaLimits=limits
            )
            return await self._call("StopFailure", error="rate_limit")
        if prompt.startswith("tool") and not await self._use_tool(prompt):
            return self._save("user", "[Request interrupted by user for tool use]")
        if prompt.startswith("delegate"):
            self._subagents[task := uuid.uuid4().hex] = prompt
            self._result(self._tool_call("Agent", {}), isAsync=True, agentId=task)
            self._spawn(self._subagent(task))
            reply = "launched"
        if prompt.startswith("blocks"):
            self._say("first")
        self._say(reply)
        going = (task for task in self._subagents if _WAKE_UP.format(task) not in self._waiting)
        tasks = [{"id": task, "type": "subagent"} for task in going]
        await self._call("Stop", last_assistant_message=reply, background_tasks=tasks)
        self._save("system", subtype="stop_hook_summary")

    async def _subagent(self, task: str) -> None:
        await self._pass(_SUBAGENT)
        self._enqueue(_WAKE_UP.format(task))

    def _tool_call(self, name: str, input: Json) -> str:
        call = {"type": "tool_use", "id": uuid.uuid4().hex, "name": name, "input": input}
        self._save("assistant", [call])
        self._said.append(f"● {name}")
        return str(call["id"])

    def _result(self, id: str, **details: Any) -> None:
        self._save("user", [{"type": "tool_result", "tool_use_id": id}], toolUseResult=details)

    async def _use_tool(self, command: str) -> bool:
        tool: Json = {"tool_name": "Bash", "tool_input": {"command": command}}
        id = self._tool_call("Bash", tool["tool_input"])
        try:
            await self._call("PreToolUse", tool_use_id=id, **tool)
            self._decision = asyncio.get_running_loop().create_future()
            self.asking, self._focus = command, 0
            self._draw()
            self._spawn(self._call("PermissionRequest", **tool))
            if approved := await self._decision:
                self._world.ran.append(command)
                await self._call("PostToolUse", tool_use_id=id)
            return approved
        finally:
            self._result(id)
