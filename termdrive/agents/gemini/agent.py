"""Gemini CLI's terminal UI."""

import asyncio
import os
import re
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from termdrive.agents.choices import not_offered
from termdrive.agents.gemini import transcripts
from termdrive.agents.gemini.arguments import APPROVAL_MODES
from termdrive.agents.gemini.gate import Calls
from termdrive.agents.gemini.rows import ITS_OWN, OF_A_SHELL
from termdrive.agents.gemini.settings import Settings
from termdrive.agents.prelude import output_of
from termdrive.agents.protocol import Context
from termdrive.driver import delivery
from termdrive.driver.driver import STEP_SECONDS
from termdrive.driver.evidence import Asking, Evidence, Prompt, Said
from termdrive.driver.guard import NotNow
from termdrive.driver.keyed import KeyedAgent
from termdrive.driver.keymap import Keymap
from termdrive.driver.modes import cycle_to
from termdrive.driver.prose import Prose, visible
from termdrive.driver.ui import Labels, Pace, Ui
from termdrive.errors import TermdriveError
from termdrive.recognizers.gemini import offers, read, shows_a_past
from termdrive.recognizers.gemini.panels import SUBMIT
from termdrive.recognizers.reading import squash
from termdrive.spec import find_choice
from termdrive.values import Control, Effect, Entry, Json, Model, Reason

_MENTION = re.compile(r"(?<!\\)@(?=[^\s,;!?()\[\]{}'`])")
_COMMAND = re.compile(r"\s*/(?![/*]|[\w.-]*/)")
_MARKER = re.compile(r"\[PastedText:[^\]]*\]")
_A_MODEL = re.compile(r"(gemini|gemma)-[\w.-]+|auto(-[\w.-]+)?|pro|flash|flash-lite")
_LISTED = re.compile(r"^(\S+) \((.+)\)$", re.M)
_MODEL_SET = "Model set to "
_FOLDED_CHARACTERS, _FOLDED_LINES = 500, 5
_SAVING_SECONDS = 60
_NO_FILE = "Gemini takes input, but it saves no conversation; is its disk full?"
_SLACK_SECONDS = 1.0


class Gemini(KeyedAgent):
    ui = Ui(
        read,
        editor_file="buffer.txt",
        labels=Labels(
            once="Allow once",
            always="Allow ",
            distrust="Don't trust",
            own_words=("Enter a custom value", "Enter your response", "Type your feedback"),
            every_box="All of the above",
            submit=SUBMIT,
        ),
        paste_marker=r"\[Pasted Text: (?:(?P<lines>\d+) lines|(?P<chars>\d+) chars)(?: #\d+)?\]",
        longest_for_editor=4000,
        pace=Pace(deaf=0.1, frame=0.15, between_modes=0.2, after_paste=0.1),
    )
    transcripts = transcripts.Chats()

    def __init__(self, context: Context) -> None:
        super().__init__(context, Calls(context.changed))
        self._settings = Settings(context.env, self.spec.cwd)
        self._launched_at = self._prompted_at = self._commanded_at = time.time()
        self._new: str | None = None
        """The id, or the seed's mark, of the conversation whose file has yet to be found."""
        self._loading_from: int | None = None
        """While it loads a conversation: where in the file it will say that it has."""
        self._has_commands = False
        self._listed: list[tuple[str, str]] = []
        self.model = (
            self.model or context.env.get("GEMINI_MODEL") or self._settings.get("model", "name")
        )

    def keymap(self) -> Keymap:
        return self._settings.keymap()

    def arguments(self, conversation: tuple[str, Path] | None) -> list[str]:
        spec, saved = self.spec, self.follower.transcript
        ours = {"--model": spec.model, "--approval-mode": APPROVAL_MODES.get(spec.mode or "")}
        if saved and saved.has_prompt:  # Gemini will not resume one that has none.
            ours["--resume"], self._loading_from = saved.id, saved.path.stat().st_size
        elif seed := self.context.memory.seed:
            self._new, file = str(uuid.uuid4()), self.context.sockets / "seed.jsonl"
            transcripts.write_seed(file, seed, self._new)
            ours["--session-file"], self._loading_from = str(file), 0
        else:
            ours["--session-id"] = self._new = str(uuid.uuid4())
        # To answer its dialog would save the trust, and start Gemini over.
        trusts = spec.trust == "accept" and not self._settings.distrusts_a_folder
        words = [f"{flag}={value}" for flag, value in ours.items() if value]
        return [*words, *["--skip-trust"] * trusts, *spec.args]

    async def get_ready(self) -> None:
        """Its composer shows early, and a prompt from then would miss the conversation."""
        await self.come_up(
            lambda: self._new is None and self._loading_from is None, _SAVING_SECONDS, _NO_FILE
        )

    def unfitness(self) -> str | None:
        if self.spec.mode == "plan" != self.mode:
            return "Gemini will not plan here; trust the folder, and leave general.plan.enabled on."
        return None

    def prepare(self, text: str) -> Prose:
        prose = super().prepare(text)
        prose = prose.changed(prose.text.lstrip(), "leading whitespace was trimmed")
        note = "a backslash was put before @, or Gemini would attach a file of a like name"
        prose = prose.changed(_MENTION.sub(r"\\@", prose.text), note)
        if _COMMAND.match(visible(prose.text[:4096])):
            note = "a backslash was put in front, or Gemini would run it as a command"
            prose = prose.changed(f"\\{prose.text}", note)
        if prose.text.startswith((*ITS_OWN, OF_A_SHELL)):
            note = "a backslash was put in front, or it would pass for Gemini's own words"
            prose = prose.changed(f"\\{prose.text}", note)
        return prose

    def for_pasting(self, text: str) -> str:
        """Gemini would not trim the final space of a paste that it folds into a marker."""
        bare = text.removesuffix(" ")
        return bare if len(bare) > _FOLDED_CHARACTERS or bare.count("\n") >= _FOLDED_LINES else text

    # Which conversation it is in

    def take(self, evidence: Evidence) -> None:
        if isinstance(evidence, Asking) and evidence.tool == "ExitPlanMode":
            evidence = replace(evidence, input=evidence.input | self._plan_named(evidence.input))
        super().take(evidence)
        match evidence:
            case Prompt():
                self._prompted_at = time.time()
            case Said(Entry(role="notice", text=text)) if text.startswith(_MODEL_SET):
                self.model = text.removeprefix(_MODEL_SET).split()[0]

    def _plan_named(self, input: Json) -> Json:
        saved = self.follower.transcript
        for folder in (saved.id, ".") if saved else ():
            name = os.path.basename(str(input.get("plan_filename")))
            with suppress(OSError, ValueError):
                file = (
                    Path(self.context.memory.transcript or "").parents[1] / folder / "plans" / name
                )
                return {"plan": file.read_text(encoding="utf-8")}
        return {}

    def observe(self) -> None:
        super().observe()
        text, at = self.drafts.submitted
        if text.lstrip().startswith("/"):
            self._commanded_at = max(at, self._commanded_at)

    async def after_reading(self) -> None:
        if self._new:
            await self._find_the_new(self._new)
        elif self._loading_from is not None:
            await self._await_loading(self._loading_from)
        elif self._commanded_at > self._prompted_at:
            await self._follow_the_person()

    async def _find_the_new(self, mark: str) -> None:
        for path in await self._files_changed_since(self._launched_at):
            if transcripts.has_mark(path, mark):
                self.follower.go_to(transcripts.id_of(path), path, self._launched_at)
                self._new = None
                self.changed.notify()

    async def _await_loading(self, offset: int) -> None:
        saved = self.follower.transcript
        if saved and transcripts.was_loaded(saved.path, offset):
            # It hides the composer meanwhile, and then draws the past.
            await self.driver.watch(lambda _: shows_a_past(self.terminal.screen), STEP_SECONDS)
            self._loading_from = None
            self.changed.notify()

    async def _follow_the_person(self) -> None:
        """Their command may have been `/clear` or `/resume`. The next prompt shows where to."""
        typed, typed_at = self.drafts.submitted
        pieces = _MARKER.split(squash(typed)) if typed_at > self._commanded_at else None

        def came_from_here(prompt: Prompt) -> bool:
            is_theirs = pieces and all(piece in squash(prompt.text) for piece in pieces)
            is_fresh = prompt.at >= typed_at - _SLACK_SECONDS
            return bool(is_theirs and is_fresh) or self.ledger.expects(prompt)

        if not (pieces or self.ledger.is_expecting):
            return
        for path in await self._files_changed_since(self._commanded_at):
            prompts = await asyncio.to_thread(list, transcripts.last_prompts(path))
            await self.follower.catch_up()  # If it is in the file that we follow, so is Gemini.
            if self._commanded_at < self._prompted_at:
                return
            if prompt := next(filter(came_from_here, prompts), None):
                self.follower.go_to(transcripts.id_of(path), path, prompt.at)
                return await self.follower.catch_up()

    async def _files_changed_since(self, at: float) -> list[Path]:
        cwd, env = self.spec.cwd, self.context.env
        return await asyncio.to_thread(transcripts.files_of, cwd, env, at - _SLACK_SECONDS)

    # Controls

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        if name == "mode":
            return await self._set_mode(value)
        if name == "effort":
            return not_offered(self.title, name, value, [])
        if not (_A_MODEL.fullmatch(value) or (force and re.fullmatch(r"\w[\w./:-]*", value))):
            return not_offered(self.title, name, value, [m.id for m in await self.models()])
        await self._enter(f"/model set {value}")

        def is_confirmed(_: object) -> bool:
            last = squash(self.terminal.screen.text).rpartition(squash(f"ℹ {_MODEL_SET}"))
            return bool(last[1]) and last[2].startswith(value)

        await self.driver.expect("the new model", is_confirmed)
        self.model = value
        return Control(name, value, Effect.APPLIED)

    async def _set_mode(self, wanted: str) -> Control:
        if (mode := find_choice(wanted, APPROVAL_MODES)) is None:
            return not_offered(self.title, "mode", wanted, list(APPROVAL_MODES))
        if mode == self.mode:
            return Control("mode", mode, Effect.APPLIED)
        if mode == "bypassPermissions":
            return Control("mode", mode, Effect.NEEDS_RESTART, "Gemini takes that at its start.")
        # A change to a laxer mode on the way would approve a tool that is waiting.
        if self.turn.active or self.obstacle() is Reason.BUSY:
            raise NotNow(Reason.BUSY)
        self.require_mode_shown()
        async with self.keyboard():
            return await cycle_to(self.driver, mode)

    async def models(self) -> list[Model]:
        if not self._listed:
            program, env = self.context.program, self.context.env
            told = await asyncio.to_thread(
                output_of, [program, "--list-models"], env, self.spec.cwd
            )
            self._listed = _LISTED.findall(told)
        listed = dict(self._listed)
        listed.setdefault(self.model or "auto", "")
        return [Model(id, about, id == (self.model or "auto")) for id, about in listed.items()]

    async def compact(self) -> str:
        def size() -> int:
            return os.path.getsize(self.context.memory.transcript or "")

        before = size()  # It saves a row when it has finished.
        await self._enter("/compress")
        has_begun = await self.driver.watch(
            lambda reading: reading.generating or (size() > before and self._outcome()),
            STEP_SECONDS,
        )
        if not (has_begun or self._outcome()):
            raise TermdriveError("Gemini gave no sign of compressing; see `termdrive screen`.")
        return await self.driver.watch(lambda r: not r.generating and self._outcome(), None) or ""

    def _outcome(self) -> str | None:
        _, echo, after = self.terminal.screen.text.rpartition("> /compress")
        told = re.search(r"^[✦✕] (?!Compressing)(.+(?:\n  \S.*)*)", after, re.M)
        return " ".join(told[1].split()) if echo and told else None

    async def _enter(self, command: str) -> None:
        async with self.at_the_prompt():
            if not self._has_commands:
                await self._await_commands()
            await self.stage(f"{command} ")
            await delivery.submit(self.driver)
            self.driver.claim(None)

    async def _await_commands(self) -> None:
        """They load after its composer shows. Until then, it gives a command to the model."""
        await delivery.paste_whole(self.driver, "/model")
        try:
            await self.driver.expect(
                "its commands", lambda _: offers(self.terminal.screen, "model")
            )
            self._has_commands = True
        finally:
            await delivery.erase(self.driver)
