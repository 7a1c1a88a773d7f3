"""`doctor --probe`: walks each installed terminal agent through all that termdrive relies on."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from termdrive import Effect, Session, TermdriveError, UsageError, vendors
from termdrive.agents import path_variable, registry, vendor_of
from termdrive.doctor import Finding
from termdrive.testing.model import ScriptedModel
from termdrive.testing.probe_hosts import probe_hosts
from termdrive.testing.sandbox import Sandbox, scratch
from termdrive.testing.waiting import dialog_of, until

_SECONDS = 30
_A_PERSONS_PAUSE = 0.1
"""An agent may take a quicker Enter for a part of a paste."""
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
    agent: registry.Record

    def delivery(self) -> str | None:
        self.keep("empty")
        told: list[str] = []
        for text in _TEXTS:
            (message := self.session.send(text)).wait(_SECONDS)
            is_honest = (self.model.prompts[-1] == text) != bool(message.altered)
            _require(is_honest, f"{text[:20]!r} did not arrive as its receipt says")
            told += message.altered
        self.keep("after_turns")
        return f"altered, and said to be: {'; '.join(told)}" if told else None

    def drafts(self) -> None:
        with self.sandbox.attach(self.session) as person:
            person.drafts(self.session, "check the lo")
            self.keep("draft")
            time.sleep(_A_PERSONS_PAUSE)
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
            self.session.send(f"[[bash mkdir {choice}]]")
            dialog = dialog_of(self.session, "permission")
            _require(dialog.tool in ("Bash", "PowerShell"), "no tool was named")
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
        for mode in (
            m for m in ("acceptEdits", "plan", "default") if m in (self.agent.modes or ())
        ):
            _require(self.session.set(mode=mode)[0].outcome == "applied", f"{mode} was not reached")
            self.keep(f"mode_{mode}")

    def model_change(self) -> str | None:
        name = vendor_of(self.agent.name).other_model
        return self._control("model", name, lambda: name in self.model.requests[-1].model)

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
        settings = self.sandbox.home.glob(".*/settings.json")
        _require(not any(value in file.read_text() for file in settings), "settings were saved")
        return None if result.outcome is Effect.APPLIED else f"at resume: {result.detail}"


_Check = Callable[[_Trial], str | None]
_CHECKS: dict[str, tuple[_Check, str]] = {
    "exact delivery": (_Trial.delivery, "tui"),
    "drafts": (_Trial.drafts, "tui"),
    "queueing": (_Trial.queueing, "steer"),
    "interrupts": (_Trial.interrupts, "tui"),
    "permissions": (_Trial.permissions, "permissions"),
    "questions": (_Trial.questions, "questions"),
    "modes": (_Trial.modes, "controls"),
    "model": (_Trial.model_change, "controls"),
    "effort": (_Trial.effort_change, "controls"),
}
"""Each with the capability that it is about."""


def probe(save: Path | None, only: str | None = None) -> Iterator[Finding]:
    """With no agent named: each that is installed and has a terminal runtime. The findings are
    for a public bug report, so they do not name the home folder."""
    for finding in _findings(save, only):
        yield replace(finding, text=finding.text.replace(str(Path.home()) + os.sep, f"~{os.sep}"))


def _findings(save: Path | None, only: str | None) -> Iterator[Finding]:
    agents = [registry.find(name) for name in ([only] if only else registry.names())]
    if only and "terminal" not in agents[0].runtimes:
        raise UsageError(f"{agents[0].title} is driven by a protocol, so it has no probe.")
    found, missing = list[tuple[registry.Record, str]](), list[TermdriveError]()
    with scratch() as (sandbox, _):
        for agent in (agent for agent in agents if "terminal" in agent.runtimes):
            try:
                program = sandbox.require(agent.name)
                found.append((agent, f"{vendors.version(program, sandbox.env)} at {program}"))
            except TermdriveError as error:
                if only or path_variable(agent.name) in sandbox.env:
                    raise
                missing.append(error)
    if not found:
        raise missing[0]
    yield Finding("ok", "system", _describe_system())
    for agent, version in found:
        yield Finding("ok", agent.name, f"{version}, on a scripted model")
        yield from _walk(agent, save / agent.name if save and len(found) > 1 else save)
    yield from probe_hosts(found[0][0].name)


def _describe_system() -> str:
    """Nothing in it names the person or the machine."""
    terminal = os.environ.get("TERM_PROGRAM") or "Windows Terminal" * ("WT_SESSION" in os.environ)
    facts = [
        f"termdrive {metadata.version('termdrive')}",
        f"Python {platform.python_version()}{' (Store)' * ('WindowsApps' in sys.base_prefix)}",
        platform.platform(),
        terminal or os.environ.get("TERM", "no terminal"),
    ]
    return ", ".join(facts)


def _walk(agent: registry.Record, save: Path | None) -> Iterator[Finding]:
    if save:
        save.mkdir(parents=True, exist_ok=True)
    for name, (check, capability) in _CHECKS.items():
        is_about_nothing = name == "effort" and agent.efforts == ()
        if capability in agent.runtimes["terminal"].capabilities and not is_about_nothing:
            yield _run(agent, name, check, save)


def _run(agent: registry.Record, name: str, check: _Check, save: Path | None) -> Finding:
    def keep(screen: str) -> None:
        if save and session and session.status().state != "exited":
            session.record(save / f"{screen}.ansi")

    session = None
    with scratch() as (sandbox, model):
        try:
            sandbox.claude_state(projects={})
            session = sandbox.start(agent.name, host="pty", trust="accept")
            note = check(_Trial(sandbox, model, session, keep, agent))
        except (TermdriveError, OSError) as error:
            keep(f"failed_{name.replace(' ', '_')}")
            return Finding("problem", name, str(error).splitlines()[0])
    return Finding("note", name, note) if note else Finding("ok", name, "works")


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise TermdriveError(otherwise)
