"""Claude launched by us, behind the relay: with hooks, the editor route and live controls."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from termdrive.agents.claude import answers, launch, plugin
from termdrive.agents.claude.controls import Controls
from termdrive.agents.claude.hook_events import HookEvents
from termdrive.agents.claude.hooks import HookServer
from termdrive.agents.claude.prose import Prose, fingerprint, has_paste_tags, prepare
from termdrive.agents.claude.seed import Seed
from termdrive.agents.claude.transcript import Kind, Line
from termdrive.agents.claude.tui import ClaudeTui
from termdrive.agents.protocol import Capability, Chore, Context, end_process
from termdrive.agents.wording import describe_exit
from termdrive.driver import delivery
from termdrive.driver.editor import STALL_SECONDS, Editor, EditorUnavailable
from termdrive.driver.guard import NotNow
from termdrive.errors import TermdriveError
from termdrive.recognizers.claude.notices import is_for_a_screen_reader
from termdrive.recognizers.reading import Absent, DialogKind, Draft, Empty, Panel
from termdrive.values import Control, Dialog, Effect, Model, Reason, Receipt

_HOOKS_SECONDS = 10
_NO_HOOKS = (
    "Claude takes input, but termdrive's hooks never activated; look for disableAllHooks, "
    "allowManagedHooksOnly or allowedHttpHookUrls in its settings, or --bare in its arguments."
)
_SCREEN_READER = (
    "Claude is in screen reader mode, whose screens termdrive cannot read; use --runtime sdk, "
    "or set CLAUDE_AX_SCREEN_READER=0 and leave out --ax-screen-reader."
)
_POLICY_SECONDS = 3
"""A dialog that our hook is answering may show for a moment."""


class TerminalClaude(ClaudeTui):
    capabilities = frozenset(
        {
            Capability.STEER,
            Capability.QUESTIONS,
            Capability.CONTROLS,
            Capability.COMMANDS,
            Capability.COMPACT,
            Capability.HANDOFF,
            Capability.TUI,
        }
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.relay, launch.config_folder(context.env))
        self._editor = Editor(self.driver, context.sockets, STALL_SECONDS)
        self._controls = Controls(self.driver, self._enter_command)
        self._seed = Seed(context)
        self._events = events = HookEvents(self, self._seed)
        self._hooks = HookServer(events.handle, events.on_error)
        self._plugin, self._hooks_by_http = plugin.Plugin(context.sockets), False
        self._tags_seen = context.home.private / "claude-tags-pastes"
        self._paste_is_exact = self._closing = False
        self._typing_is_exact, self._last_typed = True, ""
        self._last_draft: str | None = None
        self._last_panel: Panel | None = None
        self.keys_at_prompt = 0

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        ignited = self.context.ignited
        assert ignited
        await self.recover(in_doubt)
        self._plugin.load()
        self._hooks_by_http = self._plugin.by_http
        self.context.relay.spawn(ignited.command, self._exited, ignited.running)
        await self._hooks.open(ignited.listener, self._plugin.token)
        signed_in = launch.may_be_signed_in(ignited.command.env)
        self._paste_is_exact = not (signed_in or self._tags_seen.exists())
        self.report.vital(self.follower.run(self.after_reading))
        self.report.vital(self._come_up())

    async def _come_up(self) -> None:
        def composer() -> bool:
            return not isinstance(self.driver.reading.composer, Absent)

        def started() -> bool:
            return "SessionStart" in self._events.heard

        while not (composer() and started()):
            await self.changed.until(lambda: composer() or self._policy_choice(), None)
            if choice := self._policy_choice():
                await self._follow_policy(choice)
            elif not await self.changed.until(lambda: started() or not composer(), _HOOKS_SECONDS):
                return self.report.end(_NO_HOOKS)
        self.report.remember(opening=[])
        await self._restore_draft()
        self.ready = True
        self.follower.look_soon()
        self.changed.notify()
        while True:  # A large session's dialog can come after the composer.
            if choice := await self.changed.until(self._policy_choice, None):
                await self._follow_policy(choice)

    def _policy_choice(self) -> str | None:
        return self.dialogs.policy_choice(self.spec, self.mode, first_run=not self.ready)

    async def _follow_policy(self, choice: str) -> None:
        shown = self.dialogs.shown
        assert shown
        if choice == "reject" and _is_folder_trust(shown.panel):
            self.report.end(
                f"{self.spec.cwd} is not trusted, and the policy is to reject; see --trust."
            )
            await asyncio.Future()  # Until the session's end cancels this task.
        try:
            await self.dialogs.until_it_listens(shown.id)
            async with self.keyboard():
                await answers.answer(self.driver, shown, [choice], None)
        except TermdriveError:
            shown.policy_failed = True
            self.changed.notify()

    def open_dialog(self) -> Dialog | None:
        shown, spec = self.dialogs.shown, self.spec
        if shown is None or self._policy_choice():
            return None
        if form := self._events.form:
            return form.dialog
        policy = spec.permissions if shown.panel.kind is DialogKind.PERMISSION else "ask"
        if shown.panel.kind in (DialogKind.QUESTION, DialogKind.PLAN):
            policy = spec.questions
        # A panel without options may be one half drawn, or one on the way to the composer.
        passing = policy != "ask" or (not self.ready and not shown.panel.options)
        return None if passing and shown.age < _POLICY_SECONDS else super().open_dialog()

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        if not ((shown := self.dialogs.shown) and (form := self._events.form)):
            return await super().answer(dialog, choices, text)
        await self.dialogs.until_it_listens(shown.id)
        if self.terminal.in_use:
            raise NotNow(Reason.TYPING)
        async with self.keyboard():
            await form.answer(choices, text)
        self.changed.notify()

    async def _restore_draft(self) -> None:
        if not (draft := self.context.memory.draft):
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
        self.report.remember(exit_status=code)
        if self.ready or code < 0:
            self.report.end(describe_exit("Claude", code))
        elif self._last_panel and _is_folder_trust(self._last_panel):
            self.report.end(f"{self.spec.cwd} was not trusted, so Claude exited.")
        else:
            self.report.end(f"Claude exited with status {code} before it was ready: {last_words}")

    def observe(self) -> None:
        super().observe()
        if (panel := self.driver.reading.dialog) and panel.kind is not DialogKind.OTHER:
            self._last_panel = panel
        if isinstance(self.driver.reading.composer, Absent):
            if not (self.ready or panel) and is_for_a_screen_reader(self.terminal.screen):
                self.report.end(_SCREEN_READER)
        else:
            self._last_panel = None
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
        await self.follower.read_all()

    # Evidence

    def take(self, line: Line) -> None:
        super().take(line)
        if line.kind in (Kind.REPLY, Kind.TOOL_CALL):
            self._seed.spend()
        if line.kind is Kind.PROMPT and self.ready and "UserPromptSubmit" not in self._events.heard:
            self.report.end(_NO_HOOKS)
        text = line.text
        short = line.kind is Kind.PROMPT and len(text) < 600 and text.count("\n") < 6
        if short and has_paste_tags(text):
            self._typing_is_exact &= fingerprint(text) != self._last_typed
            if self._paste_is_exact:
                self._paste_is_exact = False
                self._tags_seen.touch()

    def chore(self) -> Chore | None:
        async def leave_http() -> None:
            async with self._at_the_prompt():
                plugin.write(self._plugin.declare(len(self._seed.parts), by_http=False))
                self._hooks_by_http = False
                with suppress(TermdriveError):
                    await self._controls.start_command("/reload-plugins")

        newly_sandboxed = self.ready and self._hooks_by_http and self.settings.sandboxed
        return leave_http if newly_sandboxed else super().chore()

    def after_reading(self) -> None:
        super().after_reading()
        if self.chore():
            self.changed.notify()

    # The editor route

    def keys_at_once(self, prose: Prose) -> bytes | None:
        if not (prose.is_plain and self.driver.left_alone) or self.turn.active:
            return None
        if self._paste_is_exact:
            return delivery.as_pasted(prose.keyed)
        # Only pastes get tags. A space that repeats is how a person asks for dictation.
        if self._typing_is_exact and "  " not in prose.text and self.settings.letters_are_text:
            self._last_typed = fingerprint(prose.text)
            return delivery.as_typed(prose.keyed)
        return None

    async def stage(self, prose: Prose) -> Prose:
        if not (self._paste_is_exact and prose.is_plain):
            with suppress(EditorUnavailable):
                await self._editor.fill(prose.keyed)
                return prose
            if not isinstance(self.driver.reading.composer, Empty):
                raise NotNow(Reason.NO_COMPOSER)
        return await super().stage(prose)

    async def _enter_command(self, line: str) -> None:
        try:
            if re.fullmatch(r"/[\w:-]+", line):
                await delivery.paste(self.driver, f"{line} ")
            else:
                await self._editor.fill(f"{line} ")
        except EditorUnavailable:
            raise TermdriveError("Ctrl+G does not reach termdrive, so it was not run.") from None
        await delivery.submit(self.driver)
        self.driver.claim(None)

    async def read_draft(self) -> str | None:
        draft = self.driver.reading.composer
        if isinstance(draft, Draft) and (draft.partial or "[" in draft.text):
            if not self.driver.reading.dialog:
                self.require_steady()
            with suppress(EditorUnavailable):
                async with self.keyboard():
                    return self._shell_sign + await self._editor.peek()
        return self.driver.reading.draft

    @property
    def _shell_sign(self) -> str:
        return "!" if "\n!\xa0" in self.terminal.screen.text else ""

    async def discard(self) -> str:
        exact = None
        with suppress(EditorUnavailable):
            exact = self._shell_sign + await self._editor.take()
            await self.driver.watch(lambda r: isinstance(r.composer, Empty) or r.draft == "!", 2)
        shown = await super().discard()
        return shown if exact is None else exact

    # Controls

    @asynccontextmanager
    async def _at_the_prompt(self) -> AsyncIterator[None]:
        async with self.empty_composer():
            self.driving_a_panel = True
            try:
                yield
            finally:
                self.driving_a_panel = False

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        if name == "mode":
            reading = self.driver.reading
            if reading.dialog or not self.ready:
                raise NotNow(Reason.DIALOG if reading.dialog else Reason.STARTING)
            if reading.mode is None:
                raise NotNow(Reason.NO_COMPOSER)
            self.require_steady()
            async with self.keyboard():
                self._events.mode_is_unverified = True
                result = await self._controls.set_mode(value)
                self._events.mode_is_unverified = False
                return result
        async with self._at_the_prompt():
            result = await self._controls.choose(name, value, force)
        if result.outcome is Effect.APPLIED:
            setattr(self, name, result.value)
        return result

    async def models(self) -> list[Model]:
        async with self._at_the_prompt():
            return await self._controls.models()

    async def command(self, name: str, arguments: str) -> str:
        if name in ("model", "effort"):
            raise TermdriveError(
                f"/{name} would write your settings; use `termdrive set --{name}`."
            )
        line = "/" + prepare(
            f"{name} {arguments}", self.keys_at_prompt != self.terminal.person.keys
        ).text.removeprefix("\\")
        self.ledger.last_prompt = ""
        async with self._at_the_prompt():
            await self._controls.start_command(line)
            if (report := await self._controls.close_report()) is not None:
                return report
        # A command that became a prompt is a turn like any other, which `wait` waits for.
        await self.driver.watch(lambda r: self.ledger.last_prompt or not r.generating, None)
        if self.ledger.last_prompt:
            return ""
        await self.changed.until(lambda: not self.turn.active, 1)  # It looked like a turn.
        if not self.terminal.in_use and self.driver.reading.dialog:  # A sign came before its panel.
            async with self.keyboard():
                return await self._controls.close_report() or ""
        return self._controls.command_result(name)

    async def compact(self) -> str:
        return await self.command("compact", "")

    async def open_tui(self) -> None:
        """It is always open."""


def _is_folder_trust(panel: Panel) -> bool:
    """Refusing this one makes Claude exit. Without the others' tools or files, it goes on."""
    return panel.kind is DialogKind.TRUST and any(x.startswith("No, exit") for x in panel.labels)
