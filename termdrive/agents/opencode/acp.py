"""OpenCode through the Agent Client Protocol.

ACP gives our prompt no id and no receipt, so the transcript and the evidence of arrival come from
OpenCode's database.
"""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Any

import acp
from acp import schema

from termdrive.agents.choices import ALWAYS, ONCE, REJECT, not_offered
from termdrive.agents.opencode import rules, saved
from termdrive.agents.opencode.archive import DIALECTS
from termdrive.agents.opencode.client import USER, Client
from termdrive.agents.opencode.dialect import Dialect
from termdrive.agents.opencode.launch_rules import with_mode
from termdrive.agents.opencode.messages import Said, as_claude_would, ending_after, written_ms
from termdrive.agents.opencode.server import (
    Address,
    password_variables,
    shell_without_password,
    users_password,
)
from termdrive.agents.opencode.tallies import Tallier
from termdrive.agents.opencode.turns import Turns
from termdrive.agents.opencode.v2 import retry_in
from termdrive.agents.protocol import Context, end_subprocess
from termdrive.agents.requests import Permission
from termdrive.agents.served import ANSWER_SECONDS, ServedAgent, compacted
from termdrive.core.message import ACCEPT
from termdrive.core.turn import PROMPT
from termdrive.errors import TermdriveError, Unsupported
from termdrive.hosts.processes import identify, listener
from termdrive.hosts.shims import unwrap
from termdrive.spec import LARGEST_PROMPT, MODES, find_choice
from termdrive.values import Control, Effect, Json, Model, Outcome, Receipt

_DECISIONS = {"allow_once": ONCE, "allow_always": ALWAYS, "reject_once": REJECT}
_ESCAPED = "a backslash was put in front, or OpenCode would run it as a command"
_EVIDENCE_POLL, _FURTHER_POLL = 0.02, 0.5
_COMMAND_POLL, _COMMAND_SECONDS = 0.1, 3
_CANCELS, _CANCEL_SECONDS = 3, 2.0


class AcpOpenCode(ServedAgent):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._session = ""
        self._options: dict[str, Any] = {}
        self._commands: list[str] = []
        self._tools: dict[str, str] = {}
        self._decisions: dict[str, asyncio.Future[str | None]] = {}
        self._read_since = 0
        self._turns, self._tallier = Turns(self.turn), Tallier(context)
        self._password = users_password(context.env) or secrets.token_urlsafe(32)
        self._server: Dialect | None = None
        self._in_command = False
        self._dead_requests: set[str] = set()
        self._process: asyncio.subprocess.Process | None = None

    @property
    def busy(self) -> bool:
        return self.turn.active

    async def start(self, in_doubt: list[Receipt]) -> None:
        context = self.context
        for message in in_doubt:
            if message.entry is None:
                since = written_ms(message)
                await asyncio.to_thread(saved.withdraw_unread, context.memory, since)
        process = await asyncio.create_subprocess_exec(
            *unwrap([context.program, "acp", *self.spec.args], context.env),
            env=await asyncio.to_thread(self._environment),
            cwd=self.spec.cwd,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=64 * LARGEST_PROMPT,
        )
        self._process, self.pid = process, process.pid
        self.report.vital(self._watch(process))
        client: Any = self  # Of a client's methods, we offer only the two that are required.
        self._agent = acp.connect_to_agent(
            client, process.stdin, process.stdout, use_unstable_protocol=True
        )
        about = (await self._agent.initialize(acp.PROTOCOL_VERSION)).agent_info
        dialect = 1 if about and about.version.startswith("1.") else 2
        await saved.take_in(context, dialect)
        self.report.remember(dialect=dialect, database=saved.database(context.env))
        await self._open_conversation()
        await self.apply_at_launch("model", "effort", "mode")
        messages = self._read()
        for message in in_doubt:
            later = self._accept(message, messages)
            if later is not None and (ending := ending_after(later, idle=True)):
                self.queue.answer(message.id, *ending)
        self.connected = True
        self.report.vital(self._look_further())

    def _environment(self) -> dict[str, str]:
        env = self.context.env
        # V1 also serves HTTP, to anyone unless it has a password.
        env = env | password_variables(self._password)
        env |= shell_without_password(env, self.context.sockets)
        if self.spec.mode in MODES:
            return with_mode(self.spec.mode, self.context.program, env, self.spec.cwd)
        return env

    async def _open_conversation(self) -> None:
        memory, agent = self.context.memory, self._agent
        servers: list[Any] = [
            schema.McpServerStdio(
                name=name,
                command=server.command[0],
                args=server.command[1:],
                env=[schema.EnvVariable(name=k, value=v) for k, v in server.env.items()],
            )
            for name, server in self.context.mcp_servers.items()
        ]
        where: Json = {"cwd": self.spec.cwd, "mcp_servers": servers}
        opened: Any
        if conversation := memory.conversation:
            opened = await agent.resume_session(conversation, **where)
        elif fork := memory.fork:
            opened = await agent.fork_session(fork.parent.conversation or "", **where)
            self.report.remember(fork=None, inherited=int(time.time() * 1000))
        else:
            opened = await agent.new_session(**where)
        self._session = conversation or opened.session_id
        self.report.remember(conversation=self._session)
        self._take_options(opened.config_options)

    async def _watch(self, process: asyncio.subprocess.Process) -> None:
        self.report.end(f"OpenCode exited with status {await process.wait()}.")

    async def close(self) -> None:
        if self._server:
            await self._server.client.close()
        if self._process:
            await end_subprocess(self._process)
            await self.sync()

    # What OpenCode calls

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        match update.session_update:
            case "available_commands_update":
                self._commands = [command.name for command in update.available_commands]
            case "config_option_update":
                self._take_options(update.config_options)
            case "tool_call":
                self._tools[update.tool_call_id] = update.title
            case "tool_call_update" if self.connected:
                self._read()
        self.changed.notify()

    async def request_permission(
        self, session_id: str, tool_call: Any, options: list[Any], **_: Any
    ) -> schema.RequestPermissionResponse:
        offered = {_DECISIONS[o.kind]: o.option_id for o in options if o.kind in _DECISIONS}
        id = secrets.token_hex(4)
        decided = self._decisions[id] = asyncio.get_running_loop().create_future()

        async def respond(decision: str, why: str | None) -> None:
            if why:
                raise Unsupported("ACP has no room for a reason; reject, and then send a message.")
            decided.set_result(decision)

        name = self._tools.get(tool_call.tool_call_id) or tool_call.title or "tool"
        name = name.rpartition(": ")[2]  # A subagent's has its job's title in front.
        tool, input = as_claude_would(name, tool_call.raw_input or {})
        self.ask(Permission(id, tool, input, respond, tuple(offered)))
        decision = await decided
        del self._decisions[id]
        self.withdraw(id)
        if decision is None:
            return schema.RequestPermissionResponse(
                outcome=schema.DeniedOutcome(outcome="cancelled")
            )
        chosen = schema.AllowedOutcome(outcome="selected", option_id=offered[decision])
        return schema.RequestPermissionResponse(outcome=chosen)

    def _take_options(self, options: list[Any] | None) -> None:
        self._options = {option.id: option for option in options or []}
        now = {id: option.current_value for id, option in self._options.items()}
        self.model, self.effort = now.get("model"), now.get("effort")
        launched, agent = self.spec.mode, now.get("mode")
        self.mode = launched if launched and rules.agent_for(launched) == agent else agent

    # Evidence

    def _read(self) -> list[Said]:
        messages = saved.read(self.context.memory, self._read_since)
        for said in messages:
            for entry in said.entries:
                self.report.add_entry(entry)
        if not self.turn.active:
            prompts = (said.created for said in messages if said.role == "user")
            self._read_since = max(prompts, default=self._read_since)
        return messages

    def _accept(self, message: Receipt, messages: list[Said]) -> list[Said] | None:
        """What follows the message in the conversation, if it is there."""
        text, altered = _as_words(message.text)
        for index, said in enumerate(messages):
            fresh = said.created >= written_ms(message)
            if fresh and said.role == "user" and said.entries[0].text.strip() == text.strip():
                self.queue.apply(message.id, ACCEPT, entry=said.id, altered=altered)
                return messages[index + 1 :]
        return None

    async def sync(self) -> None:
        self._read()
        await self._tallier.sync()

    # Acting

    async def deliver(self, message: Receipt) -> None:
        self._begin_turn(_as_words(message.text)[0], message)
        with suppress(TimeoutError):
            async with asyncio.timeout(ANSWER_SECONDS):
                while self.turn.active and self._accept(message, self._read()) is None:
                    await self.changed.wait(_EVIDENCE_POLL)

    def _begin_turn(self, text: str, message: Receipt | None = None) -> None:
        blocks: list[Any] = [schema.TextContentBlock(type="text", text=text)]
        if message and (seed := self.context.memory.seed):
            hidden = schema.Annotations(audience=["assistant"])
            blocks.insert(0, schema.TextContentBlock(type="text", text=seed, annotations=hidden))
        self.turn.apply(PROMPT)
        self.changed.notify()
        self.report.vital(self._run_turn(blocks, message))

    async def _run_turn(self, blocks: list[Any], message: Receipt | None) -> None:
        began = int(time.time() * 1000)
        try:
            reason = (await self._agent.prompt(self._session, blocks)).stop_reason
            ending = (Outcome.INTERRUPTED, "") if reason == "cancelled" else None
        except acp.RequestError as error:
            ending = (Outcome.FAILED, str(error))
        except ConnectionError:
            return
        if not (message or ending) and self.context.memory.dialect == 2:
            self._in_command = True
            ending = await self._end_of_command(began)
            self._in_command = False
        self._tools.clear()
        messages = self._read()
        if message and (later := self._accept(message, messages)) is not None:
            self.report.remember(seed=None)
            ending = ending or ending_after(later, idle=True) or (Outcome.INTERRUPTED, "")
            self._turns.answer(message.id, later, ending)
        self.turn.rest(time.time())
        self._turns.rest(messages)
        if not self.turn.background:
            self._cancel_requests()
        self.turn.close(*ending or (Outcome.COMPLETED, ""))  # A command leaves no messages.
        self.changed.notify()

    async def _end_of_command(self, began: int) -> tuple[Outcome, str] | None:
        """V2 answers a command as soon as its turn begins, and tells ACP nothing of that."""
        while True:
            later = [said for said in self._read() if said.created >= began]
            if any(said.role == "idle" for said in later):
                return ending_after(later, idle=True)
            is_prompt = any(said.role == "user" for said in later)
            if not is_prompt and (later or time.time() - began / 1000 > _COMMAND_SECONDS):
                return None
            await asyncio.sleep(_COMMAND_POLL)

    async def _look_further(self) -> None:
        """ACP tells nothing of retries or wake-ups, nor V1 of what its subagents ask."""
        while True:
            await self.changed.until(lambda: self.turn.active or self.turn.background, None)
            await asyncio.sleep(_FURTHER_POLL)
            messages = self._read()
            if not self.turn.active:
                self._turns.rest(messages)
            elif self.context.memory.dialect == 1 or self._in_command:
                with suppress(TermdriveError):
                    await self._ask_its_server(messages)
            else:
                self.turn.retry = retry_in(messages)
            self.changed.notify()

    async def _ask_its_server(self, messages: list[Said]) -> None:
        async def is_untold(session: str) -> bool:
            return session != self._session or self._in_command  # This server is ours alone.

        if self._server is None and (found := await asyncio.to_thread(listener, self.pid or 0)):
            port, env = found  # V2 makes up a password for the server that it starts.
            url, user = f"http://127.0.0.1:{port}", env.get("OPENCODE_SERVER_USERNAME", USER)
            client = Client(
                Address(url, users_password(env), identify(self.pid or 0)), user, self.spec.cwd
            )
            self._server = DIALECTS[self.context.memory.dialect or 1](client, self._session)
        if self._server:
            asked = {r.id: r for r in await self._server.requests(is_untold, {})}
            retry = await self._server.retrying(messages)
            for id in self.requests.keys() - asked.keys() - self._decisions.keys():
                self.withdraw(id)
            for request in asked.values() if self.turn.active else ():
                if request.id not in self._dead_requests:
                    self.ask(request)
            self.turn.retry = retry if self.turn.active else None

    def _cancel_requests(self) -> None:
        for id in self.requests.keys() - self._decisions.keys():
            self._dead_requests.add(id)
            self.withdraw(id)
        for decided in self._decisions.values():
            if not decided.done():
                decided.set_result(None)

    async def interrupt(self) -> bool:
        if not self.turn.active:
            return False
        # A cancel has no receipt, and V1 can lose one that comes just after a stall.
        for _ in range(_CANCELS):
            await self._agent.cancel(self._session)
            if self._in_command and self._server:
                await self._server.interrupt()
            self._cancel_requests()
            if await self.changed.until(lambda: not self.turn.active, _CANCEL_SECONDS):
                break
        await self.until_idle("OpenCode to stop")
        return True

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        native = rules.agent_for(value) if name == "mode" else value
        choices = self._choices(name)
        if (found := find_choice(native, choices)) is None:
            return not_offered("OpenCode", name, value, choices)
        if native != value and value != self.spec.mode:
            return Control(name, value, Effect.NEEDS_RESTART, "Over ACP, rules are set at launch.")
        try:
            changed = await self._agent.set_config_option(name, self._session, found)
        except acp.RequestError as error:
            raise TermdriveError(f"OpenCode refused it: {error}.") from None
        self._take_options(changed.config_options)
        return Control(name, value if native != value else found, Effect.APPLIED)

    def _choices(self, name: str) -> list[str]:
        return [choice.value for choice in getattr(self._options.get(name), "options", [])]

    async def models(self) -> list[Model]:
        return [Model(id, current=id == self.model) for id in self._choices("model")]

    async def command(self, name: str, arguments: str) -> str:
        self.require_idle()
        if not await self.changed.until(lambda: name in (*self._commands, "compact"), 1):
            known = ", ".join(self._commands)
            raise TermdriveError(f"OpenCode has no command /{name}; it has: {known}.")
        self._begin_turn(f"/{name} {arguments}")
        return ""

    async def compact(self) -> str:
        await self.command("compact", "")
        await self.changed.until(lambda: not self.turn.active, None)
        return compacted(self.turn.last_outcome or Outcome.COMPLETED, self.turn.last_reply)


def _as_words(text: str) -> tuple[str, list[str]]:
    return (f"\\{text}", [_ESCAPED]) if text.lstrip().startswith("/") else (text, [])
