"""Claude launched by us, behind the relay: with hooks, the editor route and live controls."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from termdrive.agents.claude import branch, launch
from termdrive.agents.claude.hooks import HookServer
from termdrive.agents.claude.prose import Prose, has_paste_tags, prepare
from termdrive.agents.claude.seed import Seed
from termdrive.agents.claude.terminal import TerminalClaude
from termdrive.agents.claude.transcript import Kind, Line, Transcript, remembered
from termdrive.agents.protocol import Capability, Context, end_process
from termdrive.driver import delivery
from termdrive.driver.editor import CTRL_G, Editor, EditorUnavailable
from termdrive.driver.guard import NotNow
from termdrive.errors import TermdriveError
from termdrive.hosts.pty import Command
from termdrive.recognizers.reading import Absent, DialogKind, Empty
from termdrive.values import Control, Dialog, Effect, Json, Model, Outcome, Reason, Receipt

_HOOKS_SECONDS = 10
_NO_HOOKS = (
    "Claude takes input, but termdrive's hooks never activated; look for disableAllHooks, "
    "allowManagedHooksOnly or allowedHttpHookUrls in its settings, or --bare in its arguments."
)
_FOR_A_PERSON = ("AskUserQuestion", "ExitPlanMode")
_ASK_FIRST = {
    "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "ask",
        "permissionDecisionReason": "A change of mode broke off; run `termdrive set --mode` again.",
    }
}
_POLICY_SECONDS = 3
"""A dialog that our hook is answering may show for a moment."""


class RelayedClaude(TerminalClaude):
    capabilities = frozenset(Capability) - {
        Capability.DIFF,
        Capability.ROLLBACK,
        Capability.REWIND_FILES,
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.relay, launch.config_folder(context.env))
        self._editor = Editor(self.driver, context.sockets, CTRL_G, "claude-prompt-")
        self._hooks = HookServer(self._on_hook)
        self._seed = Seed(context)
        self._tags_seen = context.home.private / "claude-tags-pastes"
        self._paste_is_exact = False
        self._started = self._http_hooks_work = self._closing = False
        self._launched_at = 0.0
        self._astray = False
        """A change of mode broke off, perhaps in a laxer one. Until the next, every tool asks."""
        self._last_draft: str | None = None
        self._last_dialog: DialogKind | None = None

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        context, memory = self.context, self.context.memory
        branch.open_own_copy(context)
        self.transcript = remembered(memory)
        resumable = self.transcript and self.transcript.has_prompt()
        conversation = memory["conversation"] if resumable else None
        await self.recover(in_doubt)
        plugin = context.sockets / "plugin"
        await self._hooks.open(plugin, len(self._seed.parts))
        arguments = launch.arguments(self.spec, plugin, conversation, "transcript" not in memory)
        if mcp := launch.mcp_config(context):
            arguments.insert(0, f"--mcp-config={mcp}")
        env = launch.environment(context.env) | self._editor.install(context.env)
        if self.spec.unattended:
            launch.skip_onboarding(env)
        self._launched_at = time.time()
        context.relay.spawn(
            Command([context.program, *arguments], env, self.spec.cwd), self._exited
        )
        self._paste_is_exact = not (launch.may_be_signed_in(env) or self._tags_seen.exists())
        self.report.background(self.follow())
        self.report.background(self._come_up())

    async def _come_up(self) -> None:
        def composer() -> bool:
            return not isinstance(self.driver.reading.composer, Absent)

        while not (composer() and self._started):
            await self.changed.until(lambda: composer() or self._policy_choice(), None)
            if choice := self._policy_choice():
                await self._follow_policy(choice)
            elif not await self.changed.until(
                lambda: self._started or not composer(), _HOOKS_SECONDS
            ):
                return self.report.end(_NO_HOOKS)
        await self._restore_draft()
        self.ready = True
        self.changed.notify()
        while True:  # A large session's dialog can come after the composer.
            if choice := await self.changed.until(self._policy_choice, None):
                await self._follow_policy(choice)

    def _policy_choice(self) -> str | None:
        return self.dialogs.policy_choice(self.spec, first_run=not self.ready)

    async def _follow_policy(self, choice: str) -> None:
        shown = self.dialogs.shown
        assert shown
        if shown.panel.kind is DialogKind.TRUST and self.spec.trust == "reject":
            self.report.end(
                f"{self.spec.cwd} is not trusted, and the policy is to reject; see --trust."
            )
            await asyncio.Future()  # Until the session's end cancels this task.
        try:
            await self.dialogs.until_it_listens(shown.id)
            async with self.keyboard():
                await self.dialogs.answer([choice], None)
        except TermdriveError:
            shown.policy_failed = True
            self.changed.notify()

    def open_dialog(self) -> Dialog | None:
        shown = self.dialogs.shown
        if shown is None or self._policy_choice():
            return None
        by_policy = shown.panel.kind is DialogKind.PERMISSION and self.spec.permissions != "ask"
        # A panel without options may be one half drawn, or one on the way to the composer.
        passing = by_policy or (not self.ready and not shown.panel.options)
        if passing and time.monotonic() - shown.since < _POLICY_SECONDS:
            return None
        return super().open_dialog()

    async def _restore_draft(self) -> None:
        if not (draft := self.context.memory.get("draft")):
            return
        with suppress(TermdriveError, NotNow, EditorUnavailable):
            async with self.keyboard():
                await self._editor.fill(draft)
                self.driver.claim(None)
                self.report.remember(draft=None)

    def _exited(self, code: int) -> None:
        self.changed.notify()
        if self._closing:
            return
        last_words = " ".join(self.terminal.screen.text.split())[-300:]
        if code and self._last_draft:
            self.report.remember(draft=self._last_draft)
        if self.ready:
            self.report.end(f"Claude exited with status {code}." if code else None)
        elif self._last_dialog is DialogKind.TRUST:
            self.report.end(f"{self.spec.cwd} was not trusted, so Claude exited.")
        else:
            self.report.end(f"Claude exited with status {code} before it was ready: {last_words}")

    def observe(self) -> None:
        super().observe()
        if (panel := self.driver.reading.dialog) and panel.kind is not DialogKind.OTHER:
            self._last_dialog = panel.kind
        if not isinstance(self.driver.reading.composer, Absent):
            foreign = self.driver.composer_state == "foreign_draft"
            self._last_draft = self.driver.reading.draft if foreign else None

    async def close(self) -> None:
        self._closing = True
        if pid := self.terminal.pid:
            if self._last_draft:
                self.report.remember(draft=self._last_draft)
            with suppress(TermdriveError):
                if self.driver.composer_state == "foreign_draft" and not self.gate.may_ask():
                    async with self.keyboard():
                        self.report.remember(draft=await self.discard() or None)
            await end_process(pid)
        self._hooks.close()
        await self.catch_up()

    # Evidence

    async def _on_hook(self, path: str, hook: Json) -> Json | None:
        if path != "/":
            # A prompt that is queued behind the first must not bring the seed again.
            first = not self.ledger.running or hook["prompt"] == self.ledger.last_prompt
            return self._seed.context(int(path.rpartition("/")[2])) if first else None
        try:
            return await self._on_event(hook["hook_event_name"], hook)
        finally:
            self.observe()
            self.changed.notify()

    async def _on_event(self, event: str, hook: Json) -> Json | None:
        ledger, gate, main = self.ledger, self.gate, "agent_id" not in hook
        self._http_hooks_work |= event != "SessionStart"
        if main:
            self.model = hook.get("model") or self.model
            self.effort = (hook.get("effort") or {}).get("level") or self.effort
        match event:
            case "SessionStart":
                await self._change_conversation(hook["session_id"], Path(hook["transcript_path"]))
            case "UserPromptSubmit":
                ledger.prompted(hook["prompt"], time.time())
                self.poll_soon.set()
            case "PreToolUse":
                if main:
                    ledger.went_on()
                # After a crash, a prompt that Claude had not saved is sent again. So no tool
                # may run for it before then.
                await gate.admit(hook, self.changed.until(lambda: not ledger.unsaved_prompt, 1))
                if self._astray:
                    return _ASK_FIRST
            case "PermissionRequest":
                gate.asking(hook)
                return self._decide(hook["tool_name"])
            case "PostToolUse" | "PostToolUseFailure":
                await gate.release(hook["tool_use_id"])
            case "SubagentStart":
                gate.subagent_started(hook["agent_id"])
            case "SubagentStop":
                gate.agent_stopped(hook["agent_id"])
            case "Stop" | "StopFailure" if main:
                outcome = Outcome.COMPLETED if event == "Stop" else Outcome.FAILED
                reply = hook.get("last_assistant_message") or str(hook.get("error", ""))
                ledger.stopped(outcome, reply, time.time(), bool(hook.get("stop_hook_active")))
                gate.agent_stopped(None)
                self._seed.spend()
                self.poll_soon.set()
        return None

    def _decide(self, tool: str) -> Json | None:
        if self.spec.permissions == "ask" or tool in _FOR_A_PERSON:
            return None
        decision = {"behavior": "allow"}
        if self.spec.permissions == "reject":
            decision = {"behavior": "deny", "message": "This run may not use tools that ask."}
        return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}

    async def _change_conversation(self, conversation: str, path: Path) -> None:
        if self.transcript is None or self.transcript.path != path:
            await self.catch_up()
            self.transcript = Transcript(path)
            self.report.remember(conversation=conversation, transcript=str(path), inherited=None)
        self._started, self._last_dialog = True, None

    def take(self, line: Line) -> None:
        super().take(line)
        if line.at < self._launched_at or not self._launched_at:
            return
        if line.kind in (Kind.REPLY, Kind.TOOL_CALL):
            self.model = line.model or self.model
            self._seed.spend()
        if line.kind is Kind.PROMPT and self.ready and not self._http_hooks_work:
            self.report.end(_NO_HOOKS)
        text = line.entry.text
        short = line.kind is Kind.PROMPT and len(text) < 600 and text.count("\n") < 6
        if short and self._paste_is_exact and has_paste_tags(text):
            self._paste_is_exact = False
            self._tags_seen.touch()

    # The editor route

    def may_enter_at_once(self, prose: Prose) -> bool:
        exact = self._paste_is_exact and prose.is_plain
        return exact and self.driver.left_alone and not self.ledger.running

    async def stage(self, prose: Prose) -> Prose:
        if not (self._paste_is_exact and prose.is_plain):
            with suppress(EditorUnavailable):
                await self._editor.fill(prose.keyed)
                return prose
            if not isinstance(self.driver.reading.composer, Empty):
                raise NotNow(Reason.NO_COMPOSER)
        return await super().stage(prose)

    async def enter_command(self, line: str) -> None:
        if re.fullmatch(r"/[\w:-]+", line):
            return await super().enter_command(line)
        try:
            await self._editor.fill(f"{line} ")
        except EditorUnavailable:
            raise TermdriveError("Ctrl+G does not reach termdrive, so it was not run.") from None
        await delivery.submit(self.driver)
        self.driver.claim(None)

    async def discard(self) -> str:
        exact = None
        with suppress(EditorUnavailable):
            shell_sign = "!" if "\n!\xa0" in self.terminal.screen.text else ""
            exact = shell_sign + await self._editor.take()
            await self.driver.watch(lambda r: isinstance(r.composer, Empty) or r.draft == "!", 2)
        shown = await super().discard()
        return shown if exact is None else exact

    # Controls

    @asynccontextmanager
    async def _at_the_prompt(self) -> AsyncIterator[None]:
        async with self.empty_composer():
            self.at_work = True
            try:
                yield
            finally:
                self.at_work = False

    async def control(self, name: str, value: str) -> Control:
        if name == "mode":
            reading = self.driver.reading
            if reading.dialog or not self.ready:
                raise NotNow(Reason.DIALOG if reading.dialog else Reason.STARTING)
            if reading.mode is None:
                raise NotNow(Reason.NO_COMPOSER)
            self.require_steady()
            async with self.keyboard():
                self._astray = True
                result = await self.controls.set_mode(value)
                self._astray = False
                return result
        async with self._at_the_prompt():
            result = await self.controls.choose(name, value)
        if result.outcome is Effect.APPLIED:
            setattr(self, name, result.value)
        return result

    async def models(self) -> list[Model]:
        async with self._at_the_prompt():
            return await self.controls.models()

    async def command(self, name: str, arguments: str) -> str:
        if name in ("model", "effort"):
            raise TermdriveError(
                f"/{name} would write your settings; use `termdrive set --{name}`."
            )
        line = "/" + prepare(f"{name} {arguments}").text.removeprefix("\\")
        self.ledger.last_prompt = ""
        async with self._at_the_prompt():
            await self.controls.start_command(line)
            if (report := await self.controls.close_report()) is not None:
                return report
        # A command that became a prompt is a turn like any other, which `wait` waits for.
        await self.driver.watch(lambda r: self.ledger.last_prompt or not r.generating, None)
        if self.ledger.last_prompt:
            return ""
        await self.changed.until(lambda: not self.ledger.running, 1)  # It looked like a turn.
        return self.controls.command_result(name)

    async def compact(self) -> str:
        return await self.command("compact", "")

    async def open_tui(self) -> None:
        """It is always open."""
