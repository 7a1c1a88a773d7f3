"""Claude through the Agent SDK, with no terminal."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from termdrive.agents.claude import branch, launch
from termdrive.agents.claude.sdk_requests import request_for
from termdrive.agents.claude.seed import Seed
from termdrive.agents.claude.transcript import Kind, Transcript, remembered
from termdrive.agents.protocol import Capability, Context
from termdrive.agents.served import ANSWER_SECONDS, ServedAgent, compacted
from termdrive.errors import TermdriveError
from termdrive.spec import LARGEST_PROMPT, MODES
from termdrive.values import Control, Delivery, Effect, Entry, Json, Model, Outcome, Receipt

_SAVING_SECONDS, _SAVING_POLL = 2.0, 0.02


class SdkClaude(ServedAgent, branch.KeptInTranscripts):
    capabilities = frozenset(Capability) - {Capability.DIFF, Capability.TUI}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._client: sdk.ClaudeSDKClient | None = None
        self._info: Json = {}
        self._seed = Seed(context)
        self._transcript: Transcript | None = None
        self._sent: dict[str, str | None] = {}
        """By uuid: the message's id, or None for a command."""
        self._heard: set[str] = set()
        self._unsaved: set[str] = set()
        self._in_turn = False
        self._results = 0
        self._last_outcome, self._last_result = Outcome.COMPLETED, ""

    @property
    def busy(self) -> bool:
        return self._in_turn or bool(self._sent)

    @property
    def _claude(self) -> sdk.ClaudeSDKClient:
        assert self._client
        return self._client

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        branch.open_own_copy(self.context)
        self._transcript = remembered(self.context.memory)
        self._sent = {_uuid(message): message.id for message in in_doubt}
        self._catch_up()
        self._sent, self._heard = {}, set()
        await self._connect()

    async def _connect(self) -> None:
        try:
            self._client = sdk.ClaudeSDKClient(self._options())
            await self._client.connect()
        except (sdk.ClaudeSDKError, TypeError) as error:
            raise TermdriveError(f"The Agent SDK did not start Claude: {error}") from None
        self._info = await self._client.get_server_info() or {}
        self.pid, self.mode = self._info.get("pid"), self._info.get("current_permission_mode")
        self.report.background(self._receive(self._client))
        self.connected = True
        self.changed.notify()

    def _options(self) -> sdk.ClaudeAgentOptions:
        spec, memory = self.spec, self.context.memory
        resumable = self._transcript and self._transcript.has_prompt()
        seeds = [self._seed_hook(index) for index in range(len(self._seed.parts))]
        theirs = dict(spec.sdk_options)
        ours: Json = {
            "cli_path": self.context.program,
            "cwd": spec.cwd,
            "env": launch.environment(self.context.env),
            "model": self.model,
            "effort": self.effort,
            "permission_mode": self.mode,
            "resume": memory["conversation"] if resumable else None,
            "resume_session_at": memory.get("resume_at") if resumable else None,
            "can_use_tool": self._can_use_tool,
            "hooks": {"UserPromptSubmit": [sdk.HookMatcher(hooks=[self._prompted, *seeds])]},
            "extra_args": {**_flags(spec.args), **theirs.pop("extra_args", {})},
        }
        defaults: Json = {
            "system_prompt": {"type": "preset", "preset": "claude_code"},
            "mcp_servers": launch.mcp_config(self.context) or {},
            "enable_file_checkpointing": True,
            "max_buffer_size": 64 * LARGEST_PROMPT,
            # With no terminal Claude never asks, and a project's settings can run commands.
            "setting_sources": None if launch.is_trusted(self.context) else ["user"],
        }
        if spec.thinking_budget is not None:
            defaults["thinking"] = {"type": "enabled", "budget_tokens": spec.thinking_budget}
        ours["extra_args"]["replay-user-messages"] = None
        given = {name: value for name, value in ours.items() if value is not None}
        return sdk.ClaudeAgentOptions(**defaults | theirs | given)

    async def close(self) -> None:
        self.connected = False
        if client := self._client:
            await self.sync()
            self._client = None
            await client.disconnect()
        self._catch_up()

    async def _restart(self) -> None:
        await self.close()
        await self._connect()

    # Following

    async def _receive(self, client: sdk.ClaudeSDKClient) -> None:
        error = "Claude has exited."
        try:
            async for message in client.receive_messages():
                self._take(message)
                self._catch_up()
                self.changed.notify()
        except Exception as cause:  # The SDK raises plain exceptions too.
            error = f"Claude has exited: {str(cause).splitlines()[0]}"
        if client is self._client:
            self.report.end(error)

    def _take(self, message: object) -> None:
        match message:
            case sdk.SystemMessage(subtype="init", data=data):
                self._in_turn = True
                self.mode = data.get("permissionMode", self.mode)
            case sdk.SystemMessage(subtype="status", data={"permissionMode": mode}):
                self.mode = mode
            case sdk.UserMessage(uuid=str(id)):
                self._accept(id)
            case sdk.AssistantMessage(parent_tool_use_id=None, content=[sdk.TextBlock(), *_]):
                self._unsaved.add(message.uuid or "")
            case sdk.ResultMessage():
                self._end_turn(message)

    def _accept(self, id: str, saved: bool = False) -> None:
        if message := self._sent.get(id):
            self._heard.add(id)
            self.report.progress(message, Delivery.ACCEPTED, **({"entry": id} if saved else {}))
        if saved and message:
            self.report.remember(resume_at=None)

    def _end_turn(self, result: sdk.ResultMessage) -> None:
        outcome = Outcome.FAILED if result.is_error else Outcome.COMPLETED
        if (result.terminal_reason or "").startswith("aborted"):
            outcome = Outcome.INTERRUPTED
        self._last_result = result.result or "; ".join(result.errors or [])
        blocked = not result.num_turns and "blocked by hook" in self._last_result
        self._last_outcome = outcome = Outcome.FAILED if blocked else outcome
        if result.num_turns:
            self.report.remember(resume_at=None)
            self._seed.spend()
        commands = [id for id, message in self._sent.items() if message is None]
        for id in {*self._heard, *commands, *(result.user_message_uuids or [])}:
            if message := self._sent.pop(id, None):
                self.report.progress(message, Delivery.ACCEPTED, entry=id)
                self.report.finish(message, outcome, self._last_result)
        self._in_turn, self._heard = False, set()
        self._results += 1

    def _catch_up(self) -> None:
        while self._transcript and (lines := self._transcript.read()) is not None:
            for line in (line for line in lines if line.kind is not Kind.ENQUEUED):
                self.report.record(line.entry)
                self._unsaved.discard(line.entry.id)
                self._accept(line.entry.id, saved=True)

    async def sync(self) -> None:
        """The transcript is a little behind the stream."""
        deadline = time.monotonic() + _SAVING_SECONDS
        self._catch_up()
        while self._unsaved and time.monotonic() < deadline:
            await asyncio.sleep(_SAVING_POLL)
            self._catch_up()
        self._unsaved.clear()

    # What the SDK calls

    async def _prompted(self, hook: Any, *_: object) -> Any:
        path = Path(hook["transcript_path"])
        if self._transcript is None or self._transcript.path != path:
            self._catch_up()
            self._transcript = Transcript(path)
            self.report.remember(
                conversation=hook["session_id"], transcript=str(path), inherited=None
            )
        for id, message in self._sent.items():
            if message and id not in self._heard:  # Claude takes them in order.
                self._unsaved.add(id)
                self._accept(id)
                break
        self.changed.notify()
        return {}

    def _seed_hook(self, index: int) -> Any:
        async def hook(*_: object) -> Json:
            first = len(self._heard) <= 1
            return (first and self._seed.context(index)) or {}

        return hook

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
        id, steering = _uuid(message), self.busy
        self._sent[id] = message.id
        # Marked so, a leading slash stays text. It costs the turn some context, so only then.
        await self._write(id, message.text, verbatim=message.text.lstrip().startswith("/"))
        if steering and id not in self._heard:
            self.report.progress(message.id, Delivery.QUEUED)
        elif not steering:
            await self.changed.until(
                lambda: id in self._heard or id not in self._sent, ANSWER_SECONDS
            )

    async def _write(self, id: str, text: str, verbatim: bool = False) -> None:
        async def stream() -> AsyncIterator[Json]:
            message = {"type": "user", "uuid": id, "message": {"role": "user", "content": text}}
            yield message | ({"client_composed": True} if verbatim else {})

        await self._claude.query(stream())

    async def interrupt(self) -> bool:
        if not self.busy:
            return False
        before = self._results
        await self._claude.interrupt()
        await self.changed.until(lambda: self._results > before, ANSWER_SECONDS)
        return True

    async def control(self, name: str, value: str) -> Control:
        levels = (model.efforts for model in await self.models())
        choices = {"mode": list(MODES), "effort": max(levels, key=len)}.get(name, [value])
        if value not in choices:
            detail = f"Claude takes: {', '.join(choices)}."
            return Control(name, value, Effect.UNSUPPORTED, detail, choices)
        try:
            if name == "mode":
                await self._claude.set_permission_mode(value)  # type: ignore[arg-type]
            elif name == "model":
                await self._claude.set_model(value)
        except Exception as error:
            return Control(name, value, Effect.UNSUPPORTED, str(error))
        if name == "effort":  # The SDK takes it only at launch.
            self.require_idle()
        setattr(self, name, value)
        if name == "effort":
            await self._restart()
        return Control(name, value, Effect.APPLIED)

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
        id, before = str(uuid.uuid4()), self._results
        self._sent[id] = None
        await self._write(id, f"/{name} {arguments}".strip())
        await self.changed.until(lambda: self._results > before or self.requests, None)
        return "" if self.requests else self._last_result

    async def compact(self) -> str:
        reply = await self.command("compact", "")
        return compacted(self._last_outcome, reply)

    async def rollback(self, entry: Entry, files: bool) -> None:
        self.require_idle()
        assert self._transcript
        resume_at = self._last_record_before(entry.id)
        if files:
            try:
                await self._claude.rewind_files(entry.id)
            except Exception as error:
                raise TermdriveError(f"Claude could not put the files back: {error}") from None
        await self.close()
        if resume_at is None:
            self._transcript = None
            self._seed.restore()
            self.report.remember(conversation=None, transcript=None, inherited=None)
        self.report.remember(resume_at=resume_at)
        self.put_before_draft(entry.text)
        await self._connect()

    def _last_record_before(self, prompt: str) -> str | None:
        """None if the prompt began the conversation."""
        assert self._transcript
        with self._transcript.path.open("rb") as file:
            records = [json.loads(row) for row in file if row.endswith(b"}\n")]
        chain = {r["uuid"]: r for r in records if "uuid" in r}
        if (record := chain.get(prompt)) is None:
            raise TermdriveError("That message began no turn of Claude's; name one that did.")
        while record := chain.get(record.get("parentUuid")):
            if record["type"] in ("user", "assistant"):
                return str(record["uuid"])
        return None


def _uuid(message: Receipt) -> str:
    """The same after a crash, and Claude keeps it in its transcript."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{message.id} {message.written_at}"))


def _flags(words: list[str]) -> dict[str, str | None]:
    flags: dict[str, str | None] = {}
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            flags[name] = value if equals else None
        elif flags and flags[last := next(reversed(flags))] is None:
            flags[last] = word
        else:
            raise TermdriveError(f"The SDK takes only --flag and --flag value, not {word!r}.")
    return flags
