"""Codex through its app-server, which the person's TUI shares."""

import secrets
from collections.abc import AsyncIterator
from typing import Any

from termdrive.agents.codex.approvals import request_of
from termdrive.agents.codex.items import STEER, ending_of, entry_of
from termdrive.agents.codex.rpc import AppServer
from termdrive.agents.protocol import Capability, Context
from termdrive.agents.served import ANSWER_SECONDS, ServedAgent, compacted
from termdrive.agents.tui import Tui
from termdrive.driver.editor import CTRL_G
from termdrive.driver.guard import NotNow
from termdrive.errors import SessionExited, TermdriveError
from termdrive.recognizers.codex import read
from termdrive.spec import MODES
from termdrive.values import Control, Delivery, Effect, Entry, Json, Model, Outcome, Reason, Receipt

# When Codex asks, and what it may touch without asking.
_MODES = {
    "default": ("on-request", "readOnly"),
    "plan": ("never", "readOnly"),
    "acceptEdits": ("on-request", "workspaceWrite"),
    "auto": ("on-request", "workspaceWrite"),
    "dontAsk": ("never", "workspaceWrite"),
    "bypassPermissions": ("never", "dangerFullAccess"),
}
_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"]
_NOTICE_SECONDS = 2
_TOKEN_VARIABLE = "TERMDRIVE_CODEX_TOKEN"


class Codex(ServedAgent):
    capabilities = frozenset(
        {
            Capability.STEER,
            Capability.CONTROLS,
            Capability.COMPACT,
            Capability.ROLLBACK,
            Capability.TUI,
        }
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.tui = Tui(context, read, CTRL_G)
        self._server = AppServer(context, self._take)
        self._thread = ""
        self._turn: str | None = None
        self._turns_ended = 0
        self._last_ending = (Outcome.COMPLETED, "")
        self._first_prompt: dict[str, str] = {}
        self._calls: dict[str, Entry] = {}
        self._unheard: dict[str, Delivery] = {}
        self._heard: list[str] = []
        self._run = secrets.token_hex(3)  # Codex numbers its requests from 0 in every run.

    @classmethod
    def can_fork(cls, last: Entry, following: Entry | None) -> bool:
        return following is None or (following.role == "user" and STEER not in following.id)

    @property
    def busy(self) -> bool:
        return self._turn is not None or Delivery.WRITING in self._unheard.values()

    async def _call(self, method: str, **parameters: Any) -> Any:
        return await self._server.call(method, threadId=self._thread, **parameters)

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        self.pid = await self._server.start()
        await self._open_thread()
        await self.apply_at_launch("effort", "mode")
        if seed := self.context.memory.get("seed"):
            content = [{"type": "input_text", "text": seed}]
            item = {"type": "message", "role": "developer", "content": content}
            await self._call("thread/inject_items", items=[item])
            self.report.remember(seed=None)
        await self._recover(in_doubt)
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
        if thread := memory.get("conversation"):
            opened = await call("thread/resume", threadId=thread, excludeTurns=True, **launch)
        elif fork := memory.get("fork"):
            thread = fork["source"]["conversation"]
            last = await self._turn_of(thread, fork["last"])
            opened = await call(
                "thread/fork", threadId=thread, lastTurnId=last, excludeTurns=True, **launch
            )
            self.report.remember(fork=None, inherited=last)
        else:
            opened = await call("thread/start", **launch)
        self._thread = opened["thread"]["id"]
        self.model, self.effort = opened["model"], opened["reasoningEffort"]
        if not memory.get("conversation"):
            # Until it has a name or a turn, a thread is not saved, and no TUI can open it.
            await self._call("thread/name/set", name=self.spec.title or "termdrive")
            self.report.remember(conversation=self._thread)

    async def _turns(self, thread: str) -> AsyncIterator[Json]:
        """Newest first."""
        page: Json = {}
        while not page or page["nextCursor"]:
            page = await self._server.call(
                "thread/turns/list",
                threadId=thread,
                itemsView="full",
                cursor=page.get("nextCursor"),
            )
            for turn in page["data"]:
                yield turn

    async def _turn_of(self, thread: str, entry: str) -> str:
        async for turn in self._turns(thread):
            ids = [turn["id"], *(item["id"] for item in turn["items"])]
            if entry.removeprefix(STEER) in ids:
                return str(turn["id"])
        raise TermdriveError("Codex no longer has that message.")

    async def _recover(self, in_doubt: list[Receipt]) -> None:
        self._unheard = {message.id: Delivery.UNKNOWN for message in in_doubt}
        own = []
        async for turn in self._turns(self._thread):
            if turn["id"] == self.context.memory.get("inherited"):
                break
            own.append(turn)
        for turn in reversed(own):
            for item in turn["items"]:
                self._take_item(item, turn["id"])
            self._end_turn(turn)

    async def close(self) -> None:
        assert self.tui
        await self.tui.close()
        await self._server.close()

    # Following

    def _take(self, message: Json) -> None:
        method, about = message["method"], message.get("params") or {}
        if "id" in message:  # A subagent's requests come to us too.
            return self._take_request(message["id"], method, about)
        if method == "serverRequest/resolved":
            self.withdraw(f"{self._run}-{about['requestId']}")
        if about.get("threadId") != self._thread:
            return
        match method:
            case "turn/started":
                self._turn = about["turn"]["id"]
            case "item/started" | "item/completed":
                self._take_item(about["item"], about["turnId"])
            case "turn/completed":
                self._end_turn(about["turn"])
            case "thread/settings/updated":
                settings = about["threadSettings"]
                self.model, self.effort = settings["model"], settings["effort"]
            case _:
                return
        self.changed.notify()

    def _take_item(self, item: Json, turn: str) -> None:
        is_prompt = item["type"] == "userMessage"
        begins = is_prompt and self._first_prompt.setdefault(turn, item["id"]) == item["id"]
        if not (entry := entry_of(item, turn, begins)):
            return
        self.report.record(entry)
        if entry.role == "tool":
            self._calls[entry.id] = entry
        if is_prompt and self._unheard.pop(item.get("clientId") or "", None):
            self._heard.append(item["clientId"])
            self.report.progress(item["clientId"], Delivery.ACCEPTED, entry=entry.id)

    def _end_turn(self, turn: Json) -> None:
        outcome, reply = self._last_ending = ending_of(turn)
        if turn["status"] in ("failed", "interrupted"):
            text = reply if turn["status"] == "failed" else "Interrupted."
            self.report.record(Entry(f"end-{turn['id']}", "notice", text))
        for id in self._heard:
            self.report.finish(id, outcome, reply)
        # Codex drops a steer that it had not yet taken, so that one is sent again.
        for id in [id for id, state in self._unheard.items() if state is Delivery.QUEUED]:
            del self._unheard[id]
            self.report.progress(id, Delivery.HELD, written_at=None)
        for id in list(self.requests):
            self.withdraw(id)
        self._turn, self._heard, self._calls, self._first_prompt = None, [], {}, {}
        self._turns_ended += 1

    def _take_request(self, number: int, method: str, asked: Json) -> None:
        async def reply(result: Json) -> None:
            await self._server.send({"id": number, "result": result})

        call = self._calls.get(asked.get("itemId", ""))
        if request := request_of(f"{self._run}-{number}", method, asked, call, reply):
            self.ask(request)
        else:
            self.report.notice(f"Codex asks for {method}, which only its TUI can answer.")

    # Acting

    async def deliver(self, message: Receipt) -> None:
        id, running = message.id, self._turn
        prompt = {"input": [{"type": "text", "text": message.text}], "clientUserMessageId": id}
        self._unheard[id] = Delivery.WRITING
        try:
            if running:
                await self._call("turn/steer", expectedTurnId=running, **prompt)
            else:
                await self._call("turn/start", **prompt)
        except SessionExited:
            raise
        except TermdriveError as error:
            del self._unheard[id]
            if running:  # The turn has just ended, or is of a kind that takes no steer.
                raise NotNow(Reason.BUSY) from None
            return self.report.progress(
                id, Delivery.FAILED, reason=Reason.REFUSED, detail=str(error)
            )
        if running and self._turn == running and id in self._unheard:
            self._unheard[id] = Delivery.QUEUED
            self.report.progress(id, Delivery.QUEUED)
        elif not await self.changed.until(lambda: id not in self._unheard, ANSWER_SECONDS):
            self._unheard[id] = Delivery.UNKNOWN

    async def interrupt(self) -> bool:
        if not (turn := self._turn):
            return False
        try:
            await self._call("turn/interrupt", turnId=turn)
        except TermdriveError:
            if await self.changed.until(lambda: self._turn != turn, _NOTICE_SECONDS):
                return False  # It had just ended by itself.
            raise
        await self.until_idle("Codex to stop")
        return True

    async def control(self, name: str, value: str) -> Control:
        if self.busy:  # A running turn keeps the settings that it began with.
            raise NotNow(Reason.BUSY)
        choices = {"mode": list(MODES), "effort": _EFFORTS}.get(name, [value])
        if value not in choices:
            detail = f"Codex takes: {', '.join(choices)}."
            return Control(name, value, Effect.UNSUPPORTED, detail, choices)
        change: Json = {name: value}
        if name == "mode":
            change = {
                "approvalPolicy": _MODES[value][0],
                "sandboxPolicy": {"type": _MODES[value][1]},
            }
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
            for model in (await self._server.call("model/list"))["data"]
        ]
        # Another provider's model is not in Codex's catalog.
        unlisted = self.model and not any(model.current for model in listed)
        return [Model(self.model or "", current=True), *listed] if unlisted else listed

    async def compact(self) -> str:
        self.require_idle()
        before = self._turns_ended
        await self._call("thread/compact/start")
        await self.changed.until(lambda: self._turns_ended > before, None)
        return compacted(*self._last_ending)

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
        return argv, {_TOKEN_VARIABLE: self._server.token}
