"""`doctor --probe`: walks the installed Claude through all that termdrive relies on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from termdrive import Effect, Session, TermdriveError, vendors
from termdrive.doctor import Finding
from termdrive.testing.model import ScriptedModel
from termdrive.testing.sandbox import Sandbox, scratch
from termdrive.testing.waiting import dialog_of, until

_SECONDS = 30
_TEXTS = (
    "one line",
    "\ttabs and\n\nlines 🎉 ending in @word",
    "!ls is a word, and so is \\",
    "\n".join(f"row {n}\tof a long task" for n in range(300)),
)


@dataclass(frozen=True)
class _Trial:
    """Each check has a session of its own, and returns a note where a lesser way was taken."""

    sandbox: Sandbox
    model: ScriptedModel
    session: Session
    keep: Callable[[str], None]

    def delivery(self) -> None:
        self.keep("empty")
        for text in _TEXTS:
            self.session.ask(text, timeout=_SECONDS)
            _require(self.model.prompts[-1] == text, f"{text[:20]!r} did not arrive as written")
        self.keep("after_turns")

    def drafts(self) -> None:
        with self.sandbox.attach(self.session) as person:
            person.drafts(self.session, "check the lo")
            self.keep("draft")
            message = self.session.send("build done")
            _require(message.reason == "foreign_draft", "a draft did not hold the message")
            person.type("\r")
            message.wait(_SECONDS)
        _require(self.model.prompts == ["check the lo", "build done"], "the prompts were mixed")

    def queueing(self) -> None:
        self.session.send("[[hold]]")
        until(lambda: self.model.requests)
        steer = self.session.send("[[say steered]]", "steer")
        until(lambda: steer.refresh().state != "held")
        self.keep("queued")
        self.model.release()
        _require(steer.state == "queued", f"a steer was {steer.state}, not queued")
        _require(steer.wait(_SECONDS).text == "steered", "a steer got the wrong reply")

    def interrupts(self) -> None:
        for script in ("[[slow 30]]", "[[wait 30]]"):
            self.session.send(script)
            self.model.wait_for(script)
            self.session.ask("instead", "interrupt", _SECONDS)
            _require(self.model.prompts[-1] == "instead", "the next prompt did not arrive alone")

    def permissions(self) -> None:
        for choice in ("reject", "once"):
            self.session.send(f"[[bash touch {choice}]]")
            dialog = dialog_of(self.session, "permission")
            _require(dialog.tool == "Bash", "no tool was named")
            self.keep("permission")
            self.session.answer(choice, dialog=dialog.id)
            self.session.wait(_SECONDS)
        made = [path.name for path in self.sandbox.project.iterdir()]
        _require(made == ["once"], "the answers did not decide which tool ran")

    def questions(self) -> None:
        message = self.session.send("[[ask Which?|Red|Blue || And?|Up|Down]]")
        dialog = dialog_of(self.session, "question")
        self.keep("question")
        self.session.answer("Blue", text="own words", dialog=dialog.id)
        message.wait(_SECONDS)
        _require("own words" in self.model.requests[-1].text, "the answer did not arrive")

    def modes(self) -> None:
        for mode in ("acceptEdits", "plan", "default"):
            _require(self.session.set(mode=mode)[0].outcome == "applied", f"{mode} was not reached")
            self.keep(f"mode_{mode}")

    def model_change(self) -> str | None:
        return self._control("model", "haiku", lambda: "haiku" in self.model.requests[-1].model)

    def effort_change(self) -> str | None:
        return self._control("effort", "low", lambda: self.model.requests[-1].effort == "low")

    def _control(self, name: str, value: str, reached_model: Callable[[], bool]) -> str | None:
        self.session.ask("before", timeout=_SECONDS)
        (result,) = self.session.set(value) if name == "model" else self.session.set(effort=value)
        if result.outcome is Effect.NEEDS_RESTART:
            self.session.stop()
            self.session.resume(self.sandbox.env)
        self.session.ask("after", timeout=_SECONDS)
        _require(reached_model(), f"the {name} was {result.outcome}, but did not change")
        settings = self.sandbox.home / ".claude/settings.json"
        _require(not settings.exists() or value not in settings.read_text(), "settings were saved")
        return None if result.outcome is Effect.APPLIED else f"at resume: {result.detail}"


_CHECKS: dict[str, Callable[[_Trial], str | None]] = {
    "exact delivery": _Trial.delivery,
    "drafts": _Trial.drafts,
    "queueing": _Trial.queueing,
    "interrupts": _Trial.interrupts,
    "permissions": _Trial.permissions,
    "questions": _Trial.questions,
    "modes": _Trial.modes,
    "model": _Trial.model_change,
    "effort": _Trial.effort_change,
}


def probe(save: Path | None) -> Iterator[Finding]:
    with scratch() as (sandbox, _):
        program = sandbox.require_claude()
        version = vendors.version(program, sandbox.env)
    yield Finding("ok", "claude", f"{version} at {program}, on a scripted model")
    if save:
        save.mkdir(parents=True, exist_ok=True)
    for name, check in _CHECKS.items():
        yield _run(name, check, save)


def _run(name: str, check: Callable[[_Trial], str | None], save: Path | None) -> Finding:
    def keep(screen: str) -> None:
        if save and session and session.status().state != "exited":
            session.record(save / f"{screen}.ansi")

    session = None
    with scratch() as (sandbox, model):
        try:
            sandbox.claude_state(projects={})
            session = sandbox.start(host="pty", trust="accept")
            note = check(_Trial(sandbox, model, session, keep))
        except (TermdriveError, TimeoutError) as error:
            keep(f"failed_{name.replace(' ', '_')}")
            return Finding("problem", name, str(error).splitlines()[0])
    return Finding("note", name, note) if note else Finding("ok", name, "works")


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise TermdriveError(otherwise)
