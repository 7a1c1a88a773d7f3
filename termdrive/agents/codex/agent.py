"""Codex through its app-server, which the person's TUI shares."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from typing import Any

from termdrive.agents.choices import not_offered
from termdrive.agents.codex import arguments, modes
from termdrive.agents.codex.approvals import request_of
from termdrive.agents.codex.items import STEER, blocked_by_error, ending_of, entry_of, retrying
from termdrive.agents.codex.rpc import AppServer
from termdrive.agents.codex.tallies import Tallier
from termdrive.agents.protocol import Context
from termdrive.agents.served import ANSWER_SECONDS, ServedAgent, compacted
from termdrive.agents.tui import Tui
from termdrive.core.message import ACCEPT, ENQUEUE, QUEUED, REFUSE, UNDO, WRITING
from termdrive.core.turn import OUTPUT, SUBAGENT
from termdrive.driver.guard import NotNow
from termdrive.driver.keymap import CTRL_G
from termdrive.errors import SessionExited, TermdriveError
from termdrive.recognizers.codex import read
from termdrive.spec import MODES
from termdrive.values import (
    Background,
    Control,
    Effect,
    Entry,
    Json,
    Model,
    Outcome,
    Reason,
    Receipt,
)

_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"]
_NOTICE_SECONDS = 2
_TOKEN_VARIABLE = "TERMDRIVE_CODEX_TOKEN"
_NO_NAME, _LONGEST_NAME = "termdrive", 80
_NO_SUCH_METHOD = -32601


class Codex(ServedAgent):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.tui = Tui(context, read, CTRL_G, shell_sign="")
        self._server = AppServer(context, self._take)
        self._tallier = Tallier(context.report)
        self._thread = ""
        self._turn_id, self._is_nameless = "", False
        self._first_prompt: dict[str, str] = {}
        self._calls: dict[str, Entry] = {}
        self._asked_by: dict[str, str] = {}
        """For each open request, the thread that made it."""
        self._items: list[Json] = []
        """Of the running turn. Its last notification has only the last."""
        self._not_for_people: set[str] = set()
        self._left: set[str] = set()
        self._switching = asyncio.Lock()
        self._sandbox: Json = {}
        self._resets_at: float | None = None
        self._run = secrets.token_hex(3)  # Codex numbers its requests from 0 in every run.

    @property
    def busy(self) -> bool:
        return self.turn.active

    async def _call(self, method: str, **parameters: Any) -> Any:
        return await self._server.call(method, threadId=self._thread, **parameters)

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        self.pid = await self._server.start()
        await self._open_thread()
        await self.apply_at_launch("effort", "mode")
        if seed := self.context.memory.seed:
            content = [{"type": "input_text", "text": seed}]
            item = {"type": "message", "role": "developer", "content": content}
            await self._call("thread/inject_items", items=[item])
            self.report.remember(seed=None)
        await self._read_history()
        self.connected = True
        if self.spec.host != "none":
            await self.open_tui()

    async def _open_thread(self) -> None:
        memory, call = self.context.memory, self._server.call
        servers = {
            f"mcp_servers.{name}": {"command": s.command[0], "args": s.command[1:], "env": s.env}
            for name, s in self.context.mcp_servers.items()
        }
        launch: Json = {"cwd": self.spec.cwd, "model": self.spec.model, "config": servers or None}
        launch["runtimeWorkspaceRoots"] = arguments.workspace_roots(self.spec)
        if thread := memory.conversation:
            opened = await call("thread/resume", threadId=thread, excludeTurns=True, **launch)
        elif fork := memory.fork:
            thread = fork.parent.conversation or ""
            last = await self._turn_of(thread, fork.last)
            opened = await call(
                "thread/fork", threadId=thread, lastTurnId=last, excludeTurns=True, **launch
            )
            self.report.remember(fork=None, inherited=last)
        else:
            opened = await call("thread/start", **launch)
        self._enter(opened)
        if not memory.conversation:
            # Until it has a name or a turn, a thread is not saved, and no TUI can open it.
            await self._call("thread/name/set", name=self.spec.title or _NO_NAME)
            self.report.remember(conversation=self._thread)

    def _enter(self, opened: Json) -> None:
        self._thread, self._sandbox = opened["thread"]["id"], opened["sandbox"]
        self._is_nameless = not self.spec.title and opened["thread"]["name"] in (None, _NO_NAME)
        self._is_nameless &= not opened["thread"]["preview"]
        self.model, self.effort = opened["model"], opened["reasoningEffort"]
        self.mode = modes.name_of(opened["approvalPolicy"], self._sandbox, self.mode)

    async def _follow_person(self, id: str) -> None:
        """Their TUI, the only other client, has opened another thread. Our turn ends first."""
        call = self._server.call
        async with self._switching:
            thread = (await call("thread/read", threadId=id))["thread"]
            if thread["ephemeral"] or thread["parentThreadId"]:
                self._not_for_people.add(id)
            elif id != self._thread:
                await self.changed.until(lambda: not self.turn.active, None)
                if not (thread["name"] or thread["preview"]):
                    await call("thread/name/set", threadId=id, name=self.spec.title or _NO_NAME)
                left, opened = (
                    self._thread,
                    await call("thread/resume", threadId=id, excludeTurns=True),
                )
                self._left = (self._left | {left}) - {id}
                self._enter(opened)
                self.report.switch(left, id)
                self.report.remember(conversation=id, inherited=None)
                await self._read_history()
        self.changed.notify()

    def obstacle(self, steering: bool = False) -> Reason | None:
        return super().obstacle(steering) or (Reason.BUSY if self._switching.locked() else None)

    def _turns(self, thread: str) -> AsyncIterator[Json]:
        """Newest first."""
        return self._server.pages("thread/turns/list", threadId=thread, itemsView="full")

    async def _turn_of(self, thread: str, entry: str) -> str:
        async for turn in self._turns(thread):
            ids = [turn["id"], *(item["id"] for item in turn["items"])]
            if entry.removeprefix(STEER) in ids:
                return str(turn["id"])
        raise TermdriveError("Codex no longer has that message.")

    async def _read_history(self) -> None:
        own = []
        async for turn in self._turns(self._thread):
            if turn["id"] == self.context.memory.inherited:
                break
            own.append(turn)
        for turn in reversed(own):
            ids = [self._take_item(item, turn["id"]) for item in turn["items"]]
            if turn["status"] == "inProgress":
                self._turn_id = turn["id"]
                self.turn.apply(OUTPUT)
                continue
            for id in filter(None, ids):
                self.queue.answer(id, *ending_of(turn))
            self._note_ending(turn)

    def withdraw(self, id: str) -> None:
        self._asked_by.pop(id, None)
        super().withdraw(id)

    async def close(self) -> None:
        assert self.tui
        await self.tui.close()
        await self._server.close()

    # Following

    def _take(self, message: Json) -> None:
        method, about = message["method"], message.get("params") or {}
        if "id" in message:  # A subagent's requests come to us too.
            return self._take_request(message["id"], method, about)
        self._tallier.take(method, about, is_main=about.get("threadId") == self._thread)
        if method == "serverRequest/resolved":
            self.withdraw(f"{self._run}-{about['requestId']}")
        elif method == "account/rateLimits/updated":
            windows = [about["rateLimits"].get(name) or {} for name in ("primary", "secondary")]
            spent = (w["resetsAt"] for w in windows if w.get("usedPercent", 0) >= 100)
            self._resets_at = max(filter(None, spent), default=None)
        elif method == "turn/completed":
            for id in [id for id, thread in self._asked_by.items() if thread == about["threadId"]]:
                self.withdraw(id)
            self.turn.end_task(about["threadId"], time.time())
        elif method == "item/started" and (entry := entry_of(about["item"], "", False)):
            self._calls |= {entry.id: entry} if entry.tool else {}
        if (thread := about.get("threadId") or about.get("thread", {}).get("id")) != self._thread:
            return self._take_other(thread, method, about)
        match method:
            case "turn/started":
                self._turn_id, self._items = about["turn"]["id"], []
                self.turn.apply(OUTPUT)
            case "item/started" | "item/completed":
                self.turn.retry = None
                if method == "item/completed":
                    self._complete(about["item"])
                if ours := self._take_item(about["item"], about["turnId"]):
                    self.turn.take(ours)
            case "error" if about["willRetry"]:
                self.turn.retry = retrying(about["error"])
            case "turn/completed":
                self._end_turn(about["turn"] | {"items": self._items or about["turn"]["items"]})
            case "thread/settings/updated":
                settings = about["threadSettings"]
                self.model, self.effort = settings["model"], settings["effort"]
                self._sandbox = settings["sandboxPolicy"]
                self.mode = modes.name_of(settings["approvalPolicy"], self._sandbox, self.mode)
            case _:
                return
        self.changed.notify()

    def _take_other(self, thread: str | None, method: str, about: Json) -> None:
        if thread is None or thread in self._not_for_people or not self.connected:
            return
        loaded = method == "thread/status/changed" and about["status"]["type"] != "notLoaded"
        opened = method == "thread/started" or (loaded and thread not in self._left)
        if opened or method == "turn/started":
            self.report.background(self._follow_person(thread))

    def _complete(self, item: Json) -> None:
        self._items.append(item if item["type"] == "agentMessage" else {"type": item["type"]})
        if item["type"] == "collabAgentToolCall" and item["tool"] in ("spawnAgent", "sendInput"):
            for thread in item["receiverThreadIds"]:
                work = Background(SUBAGENT, (item["prompt"] or "").partition("\n")[0][:80])
                self.turn.launch(thread, work, time.time())

    def _take_item(self, item: Json, turn: str) -> str | None:
        """The id of our message, if the item is one."""
        is_prompt = item["type"] == "userMessage"
        begins = is_prompt and self._first_prompt.setdefault(turn, item["id"]) == item["id"]
        if not (entry := entry_of(item, turn, begins)):
            return None
        self.report.add_entry(entry)
        if is_prompt:
            self._tallier.prompt = entry.id
        if is_prompt and self._is_nameless and (words := " ".join(entry.text[:200].split())):
            self._is_nameless = False  # Codex's picker shows a thread with no name by these words.
            self.report.background(self._call("thread/name/set", name=words[:_LONGEST_NAME]))
        id: str = item.get("clientId") or ""
        if id not in [message.id for message in self.queue.written()]:
            return None
        self.queue.apply(id, ACCEPT, entry=entry.id)
        return id

    def _note_ending(self, turn: Json) -> None:
        if turn["status"] in ("failed", "interrupted"):
            text = ending_of(turn)[1] if turn["status"] == "failed" else "Interrupted."
            self.report.add_entry(Entry(f"end-{turn['id']}", "notice", text))
        self._calls, self._first_prompt = {}, {}

    def _end_turn(self, turn: Json) -> None:
        self._note_ending(turn)
        self.turn.close(*ending_of(turn))
        if blocked := blocked_by_error(turn.get("error") or {}, self._resets_at):
            self.turn.block(blocked, time.time())
        self.turn.rest(time.time())
        # Codex drops a steer that it had not yet taken, so that one is sent again.
        for message in self.queue.written():
            if message.state is QUEUED:
                self.queue.apply(message.id, UNDO)

    def _take_request(self, number: int, method: str, asked: Json) -> None:
        async def reply(result: Json) -> None:
            await self._server.send({"id": number, "result": result})

        async def explain(why: str) -> None:
            """A refusal has no room for a reason, so that goes as a steer."""
            turn, words = asked["turnId"], [{"type": "text", "text": f"I refused that: {why}"}]
            call = self._server.call
            await call("turn/steer", threadId=asked["threadId"], expectedTurnId=turn, input=words)

        id, call = f"{self._run}-{number}", self._calls.get(asked.get("itemId", ""))
        if request := request_of(id, method, asked, call, reply, explain):
            self._asked_by[id] = asked.get("threadId", "")
            self.ask(request)
        else:
            error = {"code": _NO_SUCH_METHOD, "message": f"termdrive cannot answer {method}"}
            self.report.background(self._server.send({"id": number, "error": error}))
            self.report.notice(f"Codex asked for {method}, which termdrive cannot answer.")

    # Acting

    async def deliver(self, message: Receipt) -> None:
        id, running = message.id, self.turn.active and self._turn_id
        prompt = {"input": [{"type": "text", "text": message.text}], "clientUserMessageId": id}
        try:
            if running:
                await self._call("turn/steer", expectedTurnId=running, **prompt)
            else:
                await self._call("turn/start", **prompt)
        except SessionExited:
            raise
        except TermdriveError as error:
            if running:  # The turn has just ended, or is of a kind that takes no steer.
                raise NotNow(Reason.BUSY) from None
            return self.queue.apply(id, REFUSE, reason=Reason.REFUSED, detail=str(error))
        if running and self.turn.active and self._turn_id == running:
            self.queue.apply(id, ENQUEUE)
        await self.changed.until(lambda: self.queue.state_of(id) is not WRITING, ANSWER_SECONDS)

    async def interrupt(self) -> bool:
        if not self.turn.active:
            return False
        before = self.turn.count
        try:
            await self._call("turn/interrupt", turnId=self._turn_id)
        except TermdriveError:
            if await self.changed.until(lambda: self.turn.count > before, _NOTICE_SECONDS):
                return False  # It had just ended by itself.
            raise
        await self.until_idle("Codex to stop")
        return True

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        choices = {"mode": list(MODES), "effort": _EFFORTS}.get(name)
        choices = choices or [model.id for model in await self.models()]
        if value not in choices and not (force and name == "model"):
            return not_offered("Codex", name, value, choices)
        if self.busy:  # A running turn keeps the settings that it began with.
            raise NotNow(Reason.BUSY)
        change = {name: value}
        if name == "mode":
            config = (await self._server.call("config/read", cwd=self.spec.cwd))["config"]
            change = modes.settings_for(value, self._sandbox, config)
        await self._call("thread/settings/update", **change)
        setattr(self, name, value)
        return Control(name, value, Effect.APPLIED)

    async def models(self) -> list[Model]:
        listed = [
            Model(
                model["model"],
                model["description"],
                model["model"] == self.model,
                [effort["reasoningEffort"] for effort in model["supportedReasoningEfforts"]],
            )
            async for model in self._server.pages("model/list")
        ]
        # Another provider's model is not in Codex's catalog.
        unlisted = self.model and not any(model.current for model in listed)
        return [Model(self.model or "", current=True), *listed] if unlisted else listed

    async def command(self, name: str, arguments: str) -> str:
        if name != "review":
            raise TermdriveError(
                f"Codex has no command /{name} outside its TUI; it has: compact, review."
            )
        self.require_idle()
        before, custom = self.turn.count, {"type": "custom", "instructions": arguments}
        await self._call(
            "review/start", target=custom if arguments else {"type": "uncommittedChanges"}
        )
        await self.changed.until(lambda: self.busy or self.turn.count > before, ANSWER_SECONDS)
        return ""

    async def compact(self) -> str:
        self.require_idle()
        turn, before = self.turn, self.turn.count
        await self._call("thread/compact/start")
        await self.changed.until(lambda: turn.count > before, None)
        return compacted(turn.last_outcome or Outcome.COMPLETED, turn.last_reply)

    async def rollback(self, entry: Entry, files: bool) -> None:
        if files:
            self._lacks("put files back", "use git")
        if entry.id.startswith(STEER):
            raise TermdriveError("Codex rolls back whole turns; name the prompt that began this.")
        self.require_idle()
        was_open = self.tui and self.tui.is_open
        await self.close_tui()  # It would go on showing the dropped turns.
        try:
            await self._call("thread/revert", beforeTurnId=entry.id)
            self.put_before_draft(entry.text)
        finally:
            if was_open:
                await self.open_tui()

    async def tui_command(self) -> tuple[list[str], dict[str, str]]:
        remote = ["--remote", self._server.url, "--remote-auth-token-env", _TOKEN_VARIABLE]
        argv = [self.context.program, "resume", self._thread, *remote]
        argv += arguments.for_tui(self.spec.args)
        return argv, {_TOKEN_VARIABLE: self._server.token}
