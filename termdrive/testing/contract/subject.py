"""The agent under test, and the fixtures that start it."""

from dataclasses import dataclass
from typing import ClassVar, Unpack

import pytest

from termdrive import LaunchOptions, Session
from termdrive.agents import path_variable, registry
from termdrive.testing.model import ScriptedModel
from termdrive.testing.sandbox import Sandbox


@dataclass(frozen=True)
class Subject:
    """Where agents differ in more than their capabilities, this says what to expect."""

    agent: str
    runtime: str | None = None
    program: str | None = None
    """In place of the one on the PATH."""
    other_model: tuple[str, str] = ("beta", "beta")
    """As `set` names it, and a part of what the scripted model is then asked for."""
    lists_its_models: bool = True
    """If not, it takes any name."""
    offers_the_other_model: bool = True
    sets_with_each_prompt: bool = False
    """It cannot be told of a model, effort or mode ahead of one."""
    keeps_a_steer: bool = True
    """One that is waiting goes before the message that interrupts."""
    breaks_off_for_a_steer: bool = False
    goes_on_after_a_cut: bool = False
    """When a reply meets the limit on its tokens."""
    takes_a_reason: bool = True
    """With a rejection."""
    asks_for_paths_apart: bool = False
    """A command with a path outside the project has several dialogs."""
    after_a_subagent: str = "Heard: built"
    """The reply, when a subagent says `built` and its parent says `launched`."""
    answers: tuple[str, str] = ('"One?"="B"', '"Two?"="own words"')
    """As its tool reports the answers to two questions."""
    withholds_questions: bool = False
    """Its model has a tool for them, but this runtime is never asked."""
    lays_out_slowly: bool = False
    """It needs many seconds to show a single line of 100 KB."""
    dates_a_limit: bool = True
    """It tells when it will try again."""


class Start:
    """Starts the subject, with no TUI unless it needs one."""

    def __init__(self, subject: Subject, box: Sandbox) -> None:
        self.subject, self._box, self.record = subject, box, registry.find(subject.agent)
        self.runtime = subject.runtime or next(iter(self.record.runtimes))
        self.capabilities = self.record.runtimes[self.runtime].capabilities
        if subject.program:
            box.env[path_variable(subject.agent)] = subject.program

    def __call__(self, **options: Unpack[LaunchOptions]) -> Session:
        host = "pty" if self.runtime == "terminal" else "none"
        usual: LaunchOptions = {"runtime": self.runtime, "host": host}
        return self._box.start(self.subject.agent, **usual | options)


class Part:
    """A class of tests inherits the parts that apply, and has a fixture `subject`."""

    calls_for: ClassVar[dict[str, type["Part"]]] = {}
    """The part that a capability, or the runtime `terminal`, calls for."""

    def __init_subclass__(cls, of: str | None = None) -> None:
        if of:
            Part.calls_for[of] = cls

    @pytest.fixture
    def box(self, agent_sandbox: Sandbox) -> Sandbox:
        return agent_sandbox

    @pytest.fixture
    def model(self, scripted_model: ScriptedModel) -> ScriptedModel:
        return scripted_model

    @pytest.fixture
    def start(self, subject: Subject, box: Sandbox) -> Start:
        return Start(subject, box)
