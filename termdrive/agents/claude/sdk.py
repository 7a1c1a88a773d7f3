"""Claude through the Agent SDK, with no terminal."""

import asyncio
import json
import secrets
import socket
import time
import uuid
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from termdrive.agents.choices import not_offered
from termdrive.agents.claude import arguments, launch, plugin
from termdrive.agents.claude.follower import Follower
from termdrive.agents.claude.hooks import HookServer
from termdrive.agents.claude.ledger import Ledger, Sent
from termdrive.agents.claude.prose import Prose
from termdrive.agents.claude.sdk_requests import request_for
from termdrive.agents.claude.seed import Seed
from termdrive.agents.claude.story import Stop
from termdrive.agents.claude.transcript import Kind, Line
from termdrive.agents.failures import retrying
from termdrive.agents.forms import Form
from termdrive.agents.protocol import Context
from termdrive.agents.served import ANSWER_SECONDS, ServedAgent, compacted
from termdrive.core.message import ENQUEUE, WRITING
from termdrive.core.turn import ENDING
from termdrive.driver.guard import NotNow
from termdrive.errors import SessionExited, TermdriveError, TimedOut
from termdrive.spec import LARGEST_PROMPT, MODES
from termdrive.values import Control, Effect, Entry, Json, Model, Outcome, Reason, Receipt

_FORM_SECONDS = 7 * 24 * 3600


class SdkClaude(ServedAgent):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._client: sdk.ClaudeSDKClient | None = None
        self._info: Json = {}
        self._seed = Seed(context)
        self._ledger = Ledger(self.queue, self.turn)
        folder = launch.config_folder(context.env)
        self._follower = Follower(context, folder, self._ledger, self._take_line)
        # Claude ignores what the SDK's own callback answers to an MCP server's form.
        self._plugin = plugin.Plugin(context.sockets)
        self._hooks = HookServer(self._elicit, lambda e: self.report.end(repr(e)))
        self._quiet_since: float | None = time.time()
        """Since the stream's last result, unless a turn has begun after it."""
        self._result: sdk.ResultMessage | None = None

    @property
    def busy(self) -> bool:
        return self.turn.active or self._ledger.has_prompts_waiting

    @property
    def _claude(self) -> sdk.ClaudeSDKClient:
        assert self._client
        return self._client

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        await self._follower.open([_sent(message) for message in in_doubt])
        listener = socket.create_server(("127.0.0.1", 0))
        plugin.write(self._plugin.create(str(listener.getsockname()[1])))
        plugin.write(self._plugin.declare_only("Elicitation", _FORM_SECONDS))
        await self._hooks.open(listener, self._plugin.token)
        await self._connect()
        self.report.vital(self._follower.run(self._look))

    async def _connect(self) -> None:
        try:
            self._client = sdk.ClaudeSDKClient(self._options())
            await self._client.connect()
        except (sdk.ClaudeSDKError, TypeError) as error:
            raise TermdriveError(f"The Agent SDK did not start Claude: {error}") from None
        self._info = await self._client.get_server_info() or {}
        self.pid, self.mode = self._info.get("pid"), self._info.get("current_permission_mode")
        self.report.vital(self._receive(self._client))
        self.report.remember(opening=[])
        self.connected = True
        self.changed.notify()

    def _options(self) -> sdk.ClaudeAgentOptions:
        spec, memory = self.spec, self.context.memory
        resume = self._follower.resume_argument
        seeds = [self._seed_hook(index) for index in range(len(self._seed.parts))]
        flags, folders = arguments.for_sdk(arguments.for_launch(spec, memory.opening, bool(resume)))
        theirs = dict(spec.sdk_options)
        ours: Json = {
            "cli_path": launch.program_for_the_sdk(self.context.program, self.context.env),
            "cwd": memory.folder if memory.folder and Path(memory.folder).is_dir() else spec.cwd,
            "env": launch.environment(self.context.env, spec),
            "model": self.model,
            "effort": self.effort,
            "permission_mode": self.mode,
            "resume": resume,
            "resume_session_at": memory.resume_at if resume else None,
            "can_use_tool": self._can_use_tool,
            "hooks": {
                "UserPromptSubmit": [sdk.HookMatcher(hooks=[self._on_hook, *seeds])],
                **{e: [sdk.HookMatcher(hooks=[self._on_hook])] for e in ("Stop", "StopFailure")},
                "PostToolUse": [sdk.HookMatcher("EnterWorktree|ExitWorktree", [self._on_hook])],
            },
            "plugins": [
                {"type": "local", "path": str(self._plugin.folder)},
                *theirs.pop("plugins", []),
            ],
            "extra_args": {**flags, **theirs.pop("extra_args", {})},
            "add_dirs": [*folders, *theirs.pop("add_dirs", [])],
        }
        defaults: Json = {
            "system_prompt": {"type": "preset", "preset": "claude_code"},
            "mcp_servers": launch.mcp_config(self.context.mcp_servers, self.context.sockets) or {},
            "enable_file_checkpointing": True,
            "max_buffer_size": 64 * LARGEST_PROMPT,
            # With no terminal Claude never asks, and a project's settings can run commands.
            "setting_sources": None if launch.is_trusted(spec, self.context.env) else ["user"],
        }
        if spec.thinking_budget is not None:
            defaults["thinking"] = {"type": "enabled", "budget_tokens": spec.thinking_budget}
        ours["extra_args"]["replay-user-messages"] = None
        given = {name: value for name, value in ours.items() if value is not None}
        return sdk.ClaudeAgentOptions(**defaults | theirs | given)

    async def close(self) -> None:
        self._hooks.close()
        await self._disconnect()

    async def _disconnect(self) -> None:
        self.connected = False
        if client := self._client:
            await self.sync()
            self._client = None
            await client.disconnect()
        await self._follower.read_all()

    async def _restart(self) -> None:
        await self._disconnect()
        await self._connect()

    # Following

    async def _receive(self, client: sdk.ClaudeSDKClient) -> None:
        error = "Claude has exited."
        try:
            async for message in client.receive_messages():
                await self._take(message)
                self._follower.look_soon()
                self.changed.notify()
        except Exception as cause:  # The SDK raises plain exceptions too.
            error = f"Claude has exited: {(str(cause) or repr(cause)).splitlines()[0]}"
        if client is self._client:
            self.report.end(error)

    async def _take(self, message: object) -> None:
        match message:
            case sdk.SystemMessage(subtype="init", data=data):
                self._quiet_since, self._result = None, None
                self._ledger.shown(time.time())
                self.mode = data.get("permissionMode", self.mode)
            case sdk.SystemMessage(subtype="status", data={"permissionMode": mode}):
                self.mode = mode
            case sdk.SystemMessage(subtype="api_retry", data={"retry_delay_ms": delay} as data):
                self.turn.retry = retrying(
                    f"{data.get('error_status') or 'No'} answer", delay / 1000
                )
            case sdk.AssistantMessage(parent_tool_use_id=None, content=[*_, sdk.TextBlock()]):
                self._ledger.last_reply_row = message.uuid
            case sdk.ResultMessage():
                await self._end_turn(message)

    async def _end_turn(self, result: sdk.ResultMessage) -> None:
        place, count = self._follower.reader.place, self.turn.count
        beside = Path(place.file).with_stem(result.session_id) if place else None
        await self._follower.go_to(result.session_id, beside)  # `/clear` calls no hook of ours.
        await self._follower.catch_up()
        if result.num_turns:
            for row in result.user_message_uuids or []:
                self._ledger.taken_as(row)
        if result.structured_output is not None:
            self._ledger.structured_reply = json.dumps(result.structured_output, ensure_ascii=False)
        aborted = (result.terminal_reason or "").startswith("aborted")
        # Such as a limit on turns, of which neither a hook nor the transcript tells.
        if (
            result.is_error
            and not aborted
            and self.turn.phase is not ENDING
            and count == self.turn.count
        ):
            self._ledger.stopped(Stop(time.time(), Outcome.FAILED, _text_of(result)))
        self._quiet_since, self._result = time.time(), result
        self._look()

    def _look(self) -> None:
        if self._quiet_since and self._ledger.quiet(self._quiet_since, time.time()):
            self.changed.notify()

    def _take_line(self, line: Line) -> None:
        if line.kind is Kind.PROMPT:
            self.report.remember(resume_at=None)
        elif line.kind in (Kind.REPLY, Kind.TOOL_CALL):
            self._seed.spend()

    async def sync(self) -> None:
        await self._follower.sync()

    # What the SDK calls

    async def _on_hook(self, hook: Any, *_: object) -> Any:
        now, event = time.time(), hook["hook_event_name"]
        if "agent_id" not in hook:
            await self._follower.go_to(hook["session_id"], Path(hook["transcript_path"]))
            if event == "UserPromptSubmit":
                self._ledger.prompted(hook["prompt"], now)
            elif event == "PostToolUse":
                self.report.remember(folder=hook["cwd"])
            else:
                self._ledger.stopped(Stop.of_hook(hook, now), bool(hook.get("stop_hook_active")))
                if event == "Stop":
                    self._seed.spend()
        self._follower.look_soon()
        self.changed.notify()
        return {}

    async def _elicit(self, path: str, hook: Json) -> Json:
        result: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

        async def respond(given: Json) -> None:
            result.set_result(given)

        message = " ".join(filter(None, (hook.get("message"), hook.get("url"))))
        schema = hook.get("requested_schema") or {}
        self.ask(
            form := Form(secrets.token_hex(4), hook["mcp_server_name"], message, schema, respond)
        )
        try:
            return {"hookSpecificOutput": {"hookEventName": "Elicitation", **await result}}
        finally:
            self.withdraw(form.id)

    def _seed_hook(self, index: int) -> Any:
        async def give(hook: Any, *_: object) -> Json:
            first = not self.turn.active or hook["prompt"] == self._ledger.last_prompt
            return (first and self._seed.context(index)) or {}

        return give

    async def _can_use_tool(
        self, tool: str, input: Json, about: sdk.ToolPermissionContext
    ) -> sdk.PermissionResult:
        request, result = request_for(tool, input, about)
        self.ask(request)
        try:
            return await result
        finally:
            self.withdraw(request.id)

    # Acting

    async def deliver(self, message: Receipt) -> None:
        steering, sent = self.busy, _sent(message)
        sent.steer = steering
        self._ledger.expect(sent)
        # Marked so, a leading slash stays text. It costs the turn some context, so only then.
        await self._write(sent.row or "", message.text, message.text.lstrip().startswith("/"))
        if steering:
            self.queue.apply(message.id, ENQUEUE)
        await self.changed.until(
            lambda: self.queue.state_of(message.id) is not WRITING, ANSWER_SECONDS
        )

    async def _write(self, id: str, text: str, verbatim: bool = False) -> None:
        async def stream() -> AsyncIterator[Json]:
            message = {"type": "user", "uuid": id, "message": {"role": "user", "content": text}}
            yield message | ({"client_composed": True} if verbatim else {})

        try:
            await self._claude.query(stream())
        except sdk.ClaudeSDKError as error:
            raise SessionExited(f"Claude has exited: {error}") from None

    async def interrupt(self) -> bool:
        if not (self.busy or self.requests):
            return False
        turn, before = self.turn, self.turn.count
        try:
            await self._claude.interrupt()
        except Exception as error:  # The SDK raises plain exceptions too.
            raise TimedOut(f"Claude did not take the interrupt: {error}") from None
        for form in [request for request in self.requests.values() if isinstance(request, Form)]:
            await form.respond({"action": "cancel"})
        await self.changed.until(lambda: turn.count > before or not self.busy, ANSWER_SECONDS)
        return True

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        models = self._info["models"]
        choices = {
            "mode": list(MODES),
            "effort": max((model.efforts for model in await self.models()), key=len),
            "model": [model["value"] for model in models],
        }[name]
        full_names = [model.get("resolvedModel") for model in models]
        if value not in choices and not (name == "model" and (force or value in full_names)):
            return not_offered("Claude", name, value, choices)
        try:
            if name == "mode":
                await self._claude.set_permission_mode(value)  # type: ignore[arg-type]
            elif name == "model":
                await self._claude.set_model(value)
        except Exception as error:
            return Control(name, value, Effect.UNSUPPORTED, str(error))
        if name == "effort":  # The SDK takes it only at launch.
            self._require_nothing_to_lose()
        setattr(self, name, value)
        if name == "effort":
            await self._restart()
        return Control(name, value, Effect.APPLIED)

    def _require_nothing_to_lose(self) -> None:
        """A restart would end the work in the background."""
        self.require_idle()
        if self.turn.background:
            raise NotNow(Reason.BUSY)

    async def models(self) -> list[Model]:
        return [
            Model(
                model["value"],
                model["description"],
                (self.model or "default") in (model["value"], model.get("resolvedModel")),
                model.get("supportedEffortLevels", []),
            )
            for model in self._info["models"]
        ]

    async def command(self, name: str, arguments: str) -> str:
        self.require_idle()
        commands = self._info["commands"]
        if not any(name in (c["name"], *c.get("aliases", [])) for c in commands):
            raise TermdriveError(f"Claude has no command /{name} in the sdk runtime.")
        self._result = None
        await self._write(str(uuid.uuid4()), f"/{name} {arguments}".strip())
        await self.changed.until(lambda: (self._result and not self.busy) or self.requests, None)
        return _text_of(self._result) if self._result and not self.requests else ""

    async def compact(self) -> str:
        reply = await self.command("compact", "")
        failed = self._result and self._result.is_error
        return compacted(Outcome.FAILED if failed else Outcome.COMPLETED, reply)

    async def rollback(self, entry: Entry, files: bool) -> None:
        self._require_nothing_to_lose()
        resume_at = self._last_row_before(entry.id)
        if files:
            try:
                await self._claude.rewind_files(entry.id)
            except Exception as error:
                raise TermdriveError(f"Claude could not put the files back: {error}") from None
        await self._disconnect()
        if resume_at is None:
            self._follower.reader.leave()
            self._seed.restore()
            self.report.remember(conversation=None, transcript=None, inherited=None)
        self.report.remember(resume_at=resume_at)
        self.put_before_draft(entry.text)
        await self._connect()

    def _last_row_before(self, prompt: str) -> str | None:
        """None if the prompt began the conversation."""
        with open(self.context.memory.transcript or "", "rb") as file:
            rows = [json.loads(data) for data in file if data.endswith(b"}\n")]
        chain = {row["uuid"]: row for row in rows if "uuid" in row}
        if (row := chain.get(prompt)) is None:
            raise TermdriveError("That message began no turn of Claude's; name one that did.")
        while row := chain.get(row.get("parentUuid")):
            if row["type"] in ("user", "assistant"):
                return str(row["uuid"])
        return None


def _sent(message: Receipt) -> Sent:
    """Its row's id is the same after a crash, and Claude keeps it in its transcript."""
    row = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{message.id} {message.written_at}"))
    return Sent(message.id, Prose(message.text), message.written_at or 0, row=row)


def _text_of(result: sdk.ResultMessage) -> str:
    return result.result or "; ".join(result.errors or [])
