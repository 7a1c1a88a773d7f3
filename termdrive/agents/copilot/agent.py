"""Copilot CLI's terminal UI. Its extension may not answer a permission, so that takes keys."""

import json
import uuid
from functools import partial
from pathlib import Path

from termdrive.agents.copilot import transcripts
from termdrive.agents.forms import Form
from termdrive.agents.protocol import Context
from termdrive.core.message import QUEUED
from termdrive.driver.driver import STEP_SECONDS
from termdrive.driver.extended import ExtendedAgent
from termdrive.driver.guard import NotNow
from termdrive.driver.prose import Prose
from termdrive.driver.shown import Shown
from termdrive.driver.ui import Labels, Pace, Ui
from termdrive.errors import TermdriveError
from termdrive.recognizers.copilot import read
from termdrive.recognizers.reading import DialogKind
from termdrive.values import Dialog, Json, Model, Reason, Receipt

_FLAGS = "COPILOT_CLI_ENABLED_FEATURE_FLAGS"
_ALLOW_ALL = "COPILOT_ALLOW_ALL"
_CONTROLS = ("model", "permissions", "allow-all", "yolo", "autopilot", "plan")
_FORM_SECONDS = 1.0


class Copilot(ExtendedAgent):
    ui = Ui(
        read,
        editor_file="COPILOT_PROMPT",
        labels=Labels(own_words=("Suggest changes",), asks_why="No, and tell", needs_why=True),
        paste_marker=r"\[(?:Paste #\d+ - (?P<lines>\d+) lines|Saved pasted content [^\]]*)\]",
        pace=Pace(frame=0.15),
    )
    transcripts = transcripts.Sessions()
    extension = Path(__file__).with_name("extension.mjs")
    takes_mcp_servers = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._forms: dict[str, Form] = {}
        self._minded: tuple[str, list[str]] | None = None
        self._allows_all_tools = "--allow-all-tools" in self.spec.args or (
            self.environment().get(_ALLOW_ALL, "").lower() in ("true", "1", "yes", "on", "y")
        )
        """Copilot itself calls that manual approval. A change of mode ends it."""

    def arguments(self, conversation: tuple[str, Path] | None) -> list[str]:
        context, spec, plugin = self.context, self.spec, self.context.sockets
        manifest = {"name": "termdrive", "extensions": self.extension_folder.parent.name}
        (plugin / "plugin.json").write_text(json.dumps(manifest), encoding="utf-8")
        id = conversation[0] if conversation else str(uuid.uuid4())
        if context.memory.seed and not conversation:
            transcripts.write_seed(id, context.memory.seed, spec.cwd, context.env)
        servers = {
            name: {"command": s.command[0], "args": s.command[1:], "env": s.env, "tools": ["*"]}
            for name, s in context.mcp_servers.items()
        }
        if servers:  # In a file, for their variables may be secrets.
            (plugin / "servers.json").write_text(json.dumps({"mcpServers": servers}), "utf-8")
        ours = {
            "--plugin-dir": plugin,
            "--session-id": id,
            "--model": spec.model,
            "--reasoning-effort": spec.effort,
            "--mode": spec.mode if spec.mode in ("plan", "autopilot") else None,
            "--additional-mcp-config": servers and f"@{plugin / 'servers.json'}",
        }
        words = [f"{flag}={value}" for flag, value in ours.items() if value]
        return [*words, *([] if conversation else context.memory.opening), *spec.args]

    def environment(self) -> dict[str, str]:
        """`--experimental` loads extensions too, but writes itself into the user's settings."""
        env = dict(self.context.env)
        if self.spec.mode not in (None, "bypassPermissions"):
            env.pop(_ALLOW_ALL, None)
        return env | {_FLAGS: ",".join(filter(None, (env.get(_FLAGS), "EXTENSIONS")))}

    def prepare(self, text: str) -> Prose:
        return Prose(text).trimmed()

    async def deliver(self, message: Receipt) -> None:
        """Closing a conversation ends its extension, which leaves a send in doubt. So a question
        that can be lost goes first, and waits behind whatever a person has just entered."""
        try:
            is_in_front = await self.channel.call("isInFront")
        except TermdriveError:
            is_in_front = False
        if not is_in_front:
            raise NotNow(Reason.STARTING)
        await super().deliver(message)

    # Questions

    def hear(self, told: Json) -> None:
        is_lax = self._allows_all_tools and told.get("mode") == "default"
        super().hear(told | {"mode": "allowAllTools"} if is_lax else told)
        if told["event"] == "form":
            id, server = told["requestId"], told.get("elicitationSource")
            message = " ".join(filter(None, (told.get("message"), told.get("url"))))
            schema, respond = told.get("requestedSchema") or {}, partial(self._respond, id)
            self._forms[id] = Form(id[:8], server, message, schema, respond)
            if self.spec.questions == "decline":
                self.report.background(self._forms.pop(id).decline())
        elif told["event"] == "form_closed":
            self._forms.pop(told["requestId"], None)
        elif told["event"] == "closed" or (told["event"] == "idle" and not self.turn.background):
            self._forms.clear()

    async def _respond(self, id: str, result: Json) -> None:
        if not (await self.channel.call("answer", id=id, result=result))["success"]:
            raise TermdriveError("The dialog closed first, so nothing was answered.")
        self._forms.pop(id, None)
        await self.driver.watch(lambda _: self._forms or not self._shows_a_form(), _FORM_SECONDS)

    def _shows_a_form(self) -> bool:
        shown = self.dialogs.shown
        return bool(shown and shown.panel.kind is DialogKind.QUESTION)

    def open_dialog(self) -> Dialog | None:
        shown = self.dialogs.shown
        if form := next(iter(self._forms.values()), None):
            return form.dialog
        # The screen may be ahead of the extension, or behind our answer.
        return (
            None
            if shown and self._shows_a_form() and shown.age < _FORM_SECONDS
            else super().open_dialog()
        )

    def choice_by_policy(self, shown: Shown) -> str | None:
        return None if self._shows_a_form() else super().choice_by_policy(shown)

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        if (form := next(iter(self._forms.values()), None)) is None:
            return await super().answer(dialog, choices, text)
        if self.terminal.in_use:
            raise NotNow(Reason.TYPING)
        if self._holds_a_persons_words():
            raise TermdriveError("The dialog already holds a person's text; see `attach`.")
        await form.answer(choices, text)
        self.changed.notify()

    def _holds_a_persons_words(self) -> bool:
        """The cursor shows only in a field for text, after what was typed there."""
        screen = self.terminal.screen
        x, y, visible = screen.cursor
        has_words = visible and y < len(screen.rows) and screen.rows[y].between(0, x).strip(" ❯>│")
        return bool(has_words and self._shows_a_form() and self.terminal.person.keys)

    def observe(self) -> None:
        """A rejection would drop the steers that wait behind its dialog, in whichever order
        the two came."""
        super().observe()
        shown = self.dialogs.shown
        waiting = [m.id for m in self.queue.written() if m.state is QUEUED] if shown else []
        if shown and waiting and self._minded != (shown.id, waiting):
            self._minded = shown.id, waiting
            self.report.background(self.channel.call("mindSteers"))

    # Controls

    async def set(self, name: str, value: str | None) -> None:
        self._allows_all_tools &= name != "mode" or value == "autopilot"
        await super().set(name, value)

    async def offered(self, name: str) -> list[str] | None:
        if name != "model":
            return await super().offered(name)
        # With a provider of the user's own, Copilot lists none, and takes any name.
        return [model.id for model in await super().models()] or None

    async def models(self) -> list[Model]:
        return await super().models() or [Model(self.model or "", current=True)]

    async def command(self, name: str, arguments: str) -> str:
        if name in _CONTROLS:
            raise TermdriveError(f"In place of /{name}, use `termdrive set`.")
        self.require_idle()
        ended_before = self.turn.count
        result = await self.channel.call("command", None, command=name, input=arguments)
        if result["kind"] == "agent-prompt":
            await self.changed.until(
                lambda: self.turn.active or self.turn.count > ended_before, STEP_SECONDS
            )
        elif result["kind"] not in ("text", "completed", "add-timeline-entry"):
            raise TermdriveError(f"/{name} opens a dialog; run it after `termdrive attach`.")
        return str(
            result.get("text") or result.get("message") or result.get("entry", {}).get("text", "")
        )
