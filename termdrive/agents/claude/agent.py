"""Claude's terminal UI. One that we start has hooks; one in an adopted pane has only its files."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from termdrive.agents.claude import adopted, launch, plugin
from termdrive.agents.claude.controls import Controls
from termdrive.agents.claude.follower import Follower
from termdrive.agents.claude.gate import ToolGate
from termdrive.agents.claude.hook_events import HookEvents
from termdrive.agents.claude.hooks import HookServer
from termdrive.agents.claude.ledger import Ledger, Sent
from termdrive.agents.claude.prose import Prose, prepare
from termdrive.agents.claude.rewinds import Rewinds, is_shortened
from termdrive.agents.claude.routes import Routes
from termdrive.agents.claude.seed import Seed
from termdrive.agents.claude.settings import Settings
from termdrive.agents.claude.transcript import Kind, Line
from termdrive.agents.claude.ui import UI, choice_in
from termdrive.agents.failures import retrying_as_shown
from termdrive.agents.protocol import Chore, Context
from termdrive.core.message import ENQUEUE, WRITING
from termdrive.core.tools import RUN
from termdrive.core.turn import ENDING
from termdrive.driver import answers, delivery
from termdrive.driver.agent import TerminalAgent
from termdrive.driver.driver import STEP_SECONDS
from termdrive.driver.editor import EditorUnavailable
from termdrive.driver.guard import NotNow
from termdrive.driver.keymap import Keymap
from termdrive.driver.shown import Shown
from termdrive.errors import TermdriveError
from termdrive.recognizers.claude.composer import find_box
from termdrive.recognizers.claude.notices import is_for_a_screen_reader, shows_a_lone_reply
from termdrive.recognizers.reading import OF_A_TURN, Absent, DialogKind, Draft, Empty, squash
from termdrive.values import Control, Dialog, Effect, Model, Reason, Receipt, When

_HOOKS_SECONDS = 10
_NO_HOOKS = (
    "Claude takes input, but termdrive's hooks never activated; look for disableAllHooks, "
    "allowManagedHooksOnly or allowedHttpHookUrls in its settings, or --bare in its arguments."
)
_SCREEN_READER = (
    "Claude is in screen reader mode, whose screens termdrive cannot read; use --runtime sdk, "
    "or set CLAUDE_AX_SCREEN_READER=0 and leave out --ax-screen-reader."
)
_WITHDRAWN = "The prompt was withdrawn before the model had answered."


class Claude(TerminalAgent):
    ui = UI

    def __init__(self, context: Context) -> None:
        self._pane, self.config_folder = None, launch.config_folder(context.env)
        if context.spec.pane:
            self._pane, self.config_folder = adopted.take_pane(context)
        self.gate: ToolGate = ToolGate(context, lambda: self.terminal.pid)
        super().__init__(context, self._pane, self.gate)
        self.settings = Settings(self.config_folder, self.spec)
        self.ledger = Ledger(self.queue, self.turn)
        self.follower = Follower(context, self.config_folder, self.ledger, self._take)
        self._rewinds = Rewinds(self.driver, self.follower.reader)
        self._routes = Routes(context.home.private / "claude-tags-pastes")
        self._controls = Controls(self.driver, self._enter_command)
        self._seed = Seed(context)
        self._events = events = HookEvents(self, self._seed)
        self._hooks = HookServer(events.handle, events.on_error)
        self._plugin, self._hooks_by_http = plugin.Plugin(context.sockets), False
        self._refused: str | None = None
        """Our text that a hook has refused, and that Claude puts back in the composer."""
        self._last_sent = ("", "")
        """The id and text of the message that has left the composer last."""
        self.keys_at_prompt: int | None = None if self.is_adopted else 0
        """Each prompt makes Claude forget what was pasted. A person's later key may be a paste."""

    def keymap(self) -> Keymap:
        return self.settings.keymap()

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        if pane := self._pane:
            conversation = self.session_file().get("sessionId")
            adopted.require_the_same(self.context, pane.pid or 0, conversation)
        unsaved = (message for message in in_doubt if message.entry is None)
        await self.follower.open([Sent(m.id, prepare(m.text), m.written_at or 0) for m in unsaved])
        await (self._adopt() if pane else self._launch())
        self.report.vital(self.follower.run(self._after_reading))

    async def _launch(self) -> None:
        ignited = self.context.ignited
        assert ignited
        self._plugin.load()
        self._hooks_by_http = self._plugin.by_http
        self.context.relay.spawn(ignited.command, self.exited, ignited.running)
        await self._hooks.open(ignited.listener, self._plugin.token)
        self._routes.open(launch.may_be_signed_in(ignited.command.env))
        self.report.vital(
            self.come_up(lambda: "SessionStart" in self._events.heard, _HOOKS_SECONDS, _NO_HOOKS)
        )

    async def _adopt(self) -> None:
        async def follow_pane() -> None:
            assert self._pane
            await self._pane.follow()
            self.report.end()

        await self._follow_conversation()
        self.terminal.refresh()
        self.ready = True
        self.report.vital(follow_pane())

    async def _follow_conversation(self) -> None:
        """Without hooks. The transcript appears with the first prompt; `/clear` begins another."""
        if id := self.session_file().get("sessionId"):
            await self.follower.go_to(id, None)

    async def close(self) -> None:
        await super().close()
        self._hooks.close()
        await self.follower.read_all()

    # Watching

    def look_soon(self) -> None:
        self.follower.look_soon()

    def observe(self) -> None:
        super().observe()
        reading, ledger, turn, now = self.driver.reading, self.ledger, self.turn, time.time()
        is_blank = isinstance(reading.composer, Absent) and not (self.ready or reading.dialog)
        if is_blank and is_for_a_screen_reader(self.terminal.screen):
            self.report.end(_SCREEN_READER)
        self._rewinds.observe()
        if self.ready and (reading.generating or (reading.dialog and turn.active)):
            if not turn.active:
                self.follower.look_soon()
            ledger.shown(now)
        turn.retry = retrying_as_shown(reading.retrying, turn.retry) if reading.retrying else None
        id, text = self._last_sent
        if (
            self.driver.composer_state == "own_draft"
            and self.driver.own_text == text
            and ledger.handed_back(id)
        ):
            self._refused = self.driver.own_text
        is_refused = self._refused and self.driver.own_text == self._refused
        if is_refused and isinstance(reading.composer, Draft) and is_shortened(reading.composer):
            self.driver.claim(reading.draft)
        if not self._looks_idle():
            self.quiet_since = None
            return
        self.quiet_since, unanswered = self.quiet_since or now, ledger.unanswered_prompt
        if ledger.quiet(self.quiet_since, now, lambda: shows_a_lone_reply(self.terminal.screen)):
            self.gate.tools.end_agent(None)
            # On Escape before any output, Claude takes the prompt back into the composer.
            if unanswered and reading.draft and turn.last_outcome == "interrupted":
                self.follower.reader.cut_before(unanswered)
                self.report.notice(_WITHDRAWN)
            self.dialogs.observe(self.ready, turn.obstacle is Reason.USAGE_LIMIT)
            self.changed.notify()

    def _looks_idle(self) -> bool:
        reading, turn = self.driver.reading, self.turn
        if reading.generating:
            return False
        if reading.dialog and reading.dialog.kind in OF_A_TURN:  # It may be a subagent's.
            return self.ledger.is_over
        if isinstance(reading.composer, Empty) or not turn.active or self.ledger.is_over:
            return True
        # A draft or a picker can hide every sign of a turn. With a subagent, Claude stays busy.
        status = self.session_file().get("status")
        if isinstance(reading.composer, Absent):
            return status in ("idle", "shell")
        return turn.phase is ENDING or status != "busy" or self._can_tell_by_colour()

    def _can_tell_by_colour(self) -> bool:
        box = find_box(self.terminal.screen) if self.turn.background else None
        return bool(box and box.coloured)

    def session_file(self) -> dict[str, str]:
        return launch.session_file(self.config_folder, self.terminal.pid or 0)

    def _after_reading(self) -> None:
        about, place = self.session_file() if self.ready else {}, self.follower.reader.place
        if self.is_adopted and about.get("sessionId") not in (None, place and place.id):
            self.report.background(self._follow_conversation())
        if folder := about.get("cwd"):
            at_home = Path(folder) == Path(self.spec.cwd).resolve()
            self.report.remember(folder=self.spec.cwd if at_home else folder)
        self.observe()
        if self.chore():
            self.changed.notify()

    def _take(self, line: Line) -> None:
        tools = self.gate.tools
        if line.kind is Kind.TOOL_RESULT and line.entry:
            tools.abort(line.entry.id)
        elif line.kind is Kind.TOOL_STARTED:
            tools.apply(line.ids[0], RUN)
        elif line.kind is Kind.TASK_OVER:
            for task in line.ids:
                tools.end_agent(task)
        elif line.kind is Kind.REFUSED:
            self._refused = self.driver.own_text
        elif line.kind in (Kind.REPLY, Kind.TOOL_CALL):
            self._seed.spend()
        elif line.kind is Kind.PROMPT and not self.is_adopted:
            self._routes.learn_from(line.text)
            if self.ready and "UserPromptSubmit" not in self._events.heard:
                self.report.end(_NO_HOOKS)
        self.model = line.model or self.model

    async def sync(self) -> None:
        await self.follower.sync()

    # Dialogs

    def choice_by_policy(self, shown: Shown) -> str | None:
        usual = super().choice_by_policy(shown)
        return usual or choice_in(shown, self.spec, self.mode, first_run=not self.ready)

    def open_dialog(self) -> Dialog | None:
        form = self._events.form
        return form.dialog if form and self.dialogs.shown else super().open_dialog()

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        if not ((shown := self.dialogs.shown) and (form := self._events.form)):
            return await super().answer(dialog, choices, text)
        await self.dialogs.until_it_listens(shown.id)
        if self.terminal.in_use:
            raise NotNow(Reason.TYPING)
        async with self.keyboard():
            await form.answer(choices, text)
        self.changed.notify()

    # Delivering

    def chore(self) -> Chore | None:
        async def clear_refused() -> None:
            async with self.empty_composer():
                self._refused = None

        async def close_limit_menu() -> None:
            if not (panel := self.driver.reading.dialog) or self.terminal.in_use:
                raise NotNow(Reason.TYPING)
            try:
                async with self.keyboard():
                    await answers.press_once(self.driver, panel, self.driver.keymap().dismiss)
            except TermdriveError:
                raise NotNow(Reason.DIALOG) from None

        async def leave_http() -> None:
            async with self.at_the_prompt():
                plugin.write(self._plugin.declare(len(self._seed.parts), by_http=False))
                self._hooks_by_http = False
                with suppress(TermdriveError):
                    await self._controls.start_command("/reload-plugins")

        if self.ready and self._hooks_by_http and self.settings.sandboxed:
            return leave_http
        shown = self.dialogs.shown
        is_outdated = shown and shown.panel.kind is DialogKind.LIMIT and not self.turn.blocked
        if shown and is_outdated and shown.overlay and self.queue.next():
            return close_limit_menu
        is_back = self._refused and self.driver.composer_state == "own_draft"
        return clear_refused if is_back else None

    async def deliver(self, message: Receipt) -> None:
        driver, person = self.driver, self.terminal.person

        def taken() -> bool:
            return self.queue.state_of(message.id) is not WRITING

        async with self.empty_composer(steering=message.when is When.STEER):
            prose = prepare(message.text, pastes_kept=self.keys_at_prompt != person.keys)
            at_once, self._refused, self._last_sent = self._keys_at_once(prose), None, ("", "")
            prose = prose if at_once else await self._stage(prose)
            in_turn = self.turn.active or driver.reading.generating
            self.ledger.expect(Sent(message.id, prose, time.time(), steer=in_turn))
            self.follower.look_soon()
            if at_once:
                await delivery.enter_at_once(driver, prose.keyed, at_once, taken)
            else:
                await delivery.submit(driver, taken)
            driver.claim(prose.text)  # Claude may put it back.
            self.keys_at_prompt, self._last_sent = person.keys, (message.id, prose.text)

        def has_arrived() -> bool:
            if not taken() and driver.reading.queued:
                listed = squash(prose.text)[:24] in squash(self.terminal.screen.text)
                if listed or self.ledger.is_enqueued(message.id):
                    self.queue.apply(message.id, ENQUEUE)
            return taken()

        await self.changed.until(has_arrived, STEP_SECONDS)

    def _keys_at_once(self, prose: Prose) -> bytes | None:
        """What puts it in the composer, if Enter may follow with no look at the screen."""
        if self.turn.active or not self.driver.left_alone:
            return None
        return self._routes.keys_for(prose, self.settings.letters_are_text)

    async def _stage(self, prose: Prose) -> Prose:
        """Put the text in the empty composer, and return it as it was put."""
        if not self._routes.takes_a_paste(prose):
            with suppress(EditorUnavailable):
                await self.editor.fill(prose.keyed)
                return prose
            if not isinstance(self.driver.reading.composer, Empty):
                raise NotNow(Reason.NO_COMPOSER)
        prose = prose.for_pasting()
        await delivery.paste(self.driver, prose.keyed)
        return prose

    async def discard(self) -> str:
        self.keys_at_prompt = None
        return await super().discard()

    def prompt_matcher(self) -> Callable[[Draft], bool]:
        prompt = self.ledger.last_prompt
        return lambda draft: is_shortened(draft) or draft.matches(prompt)

    # Controls

    async def _enter_command(self, line: str) -> None:
        try:
            if re.fullmatch(r"/[\w:-]+", line):
                await delivery.paste(self.driver, f"{line} ")
            else:
                await self.editor.fill(f"{line} ")
        except EditorUnavailable:
            raise TermdriveError("Ctrl+G does not reach termdrive, so it was not run.") from None
        await delivery.submit(self.driver)
        self.driver.claim(None)

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        if self.is_adopted:
            return await super().control(name, value, force)
        if name == "mode":
            self.require_mode_shown()
            async with self.keyboard():
                self._events.mode_is_unverified = True
                result = await self._controls.set_mode(value)
                self._events.mode_is_unverified = False
                return result
        async with self.at_the_prompt():
            result = await self._controls.choose(name, value, force)
        if result.outcome is Effect.APPLIED:
            setattr(self, name, result.value)
        await self._let_a_command_end()
        return result

    async def models(self) -> list[Model]:
        if self.is_adopted:
            return await super().models()
        async with self.at_the_prompt():
            models = await self._controls.models()
        await self._let_a_command_end()
        return models

    async def _let_a_command_end(self) -> None:
        """One that is slow to load shows the signs of a turn."""
        await self.changed.until(lambda: not self.turn.active, 1)

    async def command(self, name: str, arguments: str) -> str:
        if self.is_adopted:
            return await super().command(name, arguments)
        if name in ("model", "effort"):
            raise TermdriveError(
                f"/{name} would write your settings; use `termdrive set --{name}`."
            )
        line = "/" + prepare(
            f"{name} {arguments}", self.keys_at_prompt != self.terminal.person.keys
        ).text.removeprefix("\\")
        self.ledger.last_prompt = ""
        async with self.at_the_prompt():
            await self._controls.start_command(line)
            report = await self._controls.close_report()
        if report is not None:
            await self._let_a_command_end()
            return report
        # A command that became a prompt is a turn like any other, which `wait` waits for.
        await self.driver.watch(lambda r: self.ledger.last_prompt or not r.generating, None)
        if self.ledger.last_prompt:
            return ""
        await self._let_a_command_end()
        if not self.terminal.in_use and self.driver.reading.dialog:  # A sign came before its panel.
            async with self.keyboard():
                return await self._controls.close_report() or ""
        return self._controls.command_result(name)

    async def compact(self) -> str:
        return await self.command("compact", "")
