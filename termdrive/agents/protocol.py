"""What a session asks of an agent's adapter, and what the adapter gets to work with."""

import asyncio
import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Protocol

from termdrive.agents import registry
from termdrive.agents.prelude import mcp_servers
from termdrive.config import McpServer, Profile
from termdrive.core.queue import Queue
from termdrive.core.turn import Turn
from termdrive.errors import Unsupported
from termdrive.home import Home
from termdrive.hosts import processes
from termdrive.hosts.pty import Command, Running
from termdrive.hosts.relay import Relay
from termdrive.hosts.signal import Signal
from termdrive.memory import Memory
from termdrive.recognizers.screen import Screen
from termdrive.spec import Spec
from termdrive.values import Control, DeniedTool, Dialog, Entry, Json, Model, Reason, Receipt, Usage

Chore = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class View:
    """The agent's part of a session's status."""

    ready: bool = False
    busy: bool = False
    """It could take a steer, but no new prompt."""
    composer: str = "absent"
    draft: str | None = None
    model: str | None = None
    effort: str | None = None
    mode: str | None = None
    dialog: Dialog | None = None
    pid: int | None = None
    turn_mode: str | None = None
    """The mode under which the running turn began or, between turns, the mode."""


class Recorder(Protocol):
    """Takes a conversation into a session's transcript."""

    def add_entry(self, entry: Entry) -> None: ...

    def tally(self, id: str, prompt: str | None, tally: Usage | DeniedTool) -> None:
        """`prompt` is the entry that caused it. A second one with this id replaces the first."""

    def mark(self, ids: Iterable[str], historical: bool) -> None: ...

    def switch(self, left: str, entered: str) -> None:
        """The agent has gone from one conversation to another."""


class Reporter(Recorder, Protocol):
    """How an adapter tells its session what happened. None of these raises."""

    @property
    def memory(self) -> Memory: ...

    def remember(self, **changes: Any) -> None:
        """Set fields of the memory."""

    def notice(self, text: str) -> None: ...

    def end(self, error: str | None = None) -> None:
        """The agent has gone, or must go."""

    def background(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` until it is done or the session ends."""

    def vital(self, work: Coroutine[Any, Any, None]) -> None:
        """Likewise, and end the session if it fails."""


@dataclass(frozen=True)
class Ignited:
    """What has come of a `Prelude`."""

    command: Command
    listener: socket.socket
    running: Running | None


@dataclass(frozen=True)
class Context:
    name: str
    spec: Spec
    profile: Profile
    program: str
    env: dict[str, str]
    home: Home
    folder: Path
    """The session's own, and owner-only."""
    sockets: Path
    """Owner-only too, with a short path that has no spaces. It lasts for one run."""
    has_prompt: bool
    """The session's transcript has a prompt that the agent's own conversation should hold."""
    relay: Relay
    changed: Signal
    queue: Queue
    turn: Turn
    report: Reporter
    ignited: Ignited | None = None

    @property
    def memory(self) -> Memory:
        return self.report.memory

    @property
    def mcp_servers(self) -> dict[str, McpServer]:
        return mcp_servers(self.profile, self.env)


class Archive:
    """What can be done with an agent's conversation while no runner has it."""

    forks_across_folders = True

    def read_into(self, recorder: Recorder, memory: Memory) -> None:
        """From the agent's own files."""

    def find(self, wanted: str, cwd: str, env: Mapping[str, str]) -> Iterable[str]:
        """The id of the conversation that is `wanted` or, for `LATEST`, all from the newest on."""
        return ()

    def can_fork(self, last: Entry, following: Entry | None) -> bool:
        """Whether the agent can branch between these. If so, `start` finds `memory.fork`."""
        return False

    def export(self, memory: Memory, program: str, env: Mapping[str, str]) -> Json | None:
        """The conversation, for `start` to find as `memory.arrived` on another machine."""
        return None

    def abandon(self, memory: Memory) -> None:
        """End what a runner that crashed has left going outside its own processes."""


class Agent(ABC):
    """Turns an agent's evidence into events for `queue` and `turn`, and acts on the agent.

    A method that needs the agent's attention raises `NotNow` when it cannot have it.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.spec, self.report, self.changed = context.spec, context.report, context.changed
        self.queue, self.turn = context.queue, context.turn
        self.record = registry.find(self.spec.agent)
        self.title = self.record.title
        self.capabilities = registry.runtime(self.spec).capabilities

    @abstractmethod
    async def start(self, in_doubt: list[Receipt]) -> None:
        """Launch or reopen. Report each of `in_doubt` that the conversation turns out to hold."""

    def is_tracking(self, id: str) -> bool:
        """A message of the last run is still with the agent, which will say how it ends."""
        return False

    @abstractmethod
    async def close(self) -> None:
        """Remember the person's draft, and end what `start` began. It may have begun nothing."""

    @abstractmethod
    def view(self) -> View: ...

    @abstractmethod
    def obstacle(self, steering: bool = False) -> Reason | None:
        """Why a message must be held at this moment."""

    def chore(self) -> Chore | None:
        """What the adapter must do at the keyboard between turns, before any more messages."""
        return None

    @abstractmethod
    async def deliver(self, message: Receipt) -> None:
        """Write it, and tell the queue. `NotNow` promises that nothing of it is left there."""

    @abstractmethod
    async def interrupt(self) -> bool:
        """End the running turn. False if there was none."""

    @abstractmethod
    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None: ...

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        """`force` takes a model that the agent does not offer."""
        self._lacks("change its model, effort or mode")

    async def models(self) -> list[Model]:
        self._lacks("list its models")

    async def command(self, name: str, arguments: str) -> str:
        self._lacks("run commands")

    async def compact(self) -> str:
        self._lacks("compact its conversation")

    async def read_draft(self) -> str | None:
        """All of the person's draft, of which the screen may show only a part."""
        return self.view().draft

    async def clear(self, draft: str) -> str:
        """Discard the draft if it still is `draft`, and return its exact text."""
        self._lacks("clear a draft, which never blocks its messages")

    async def rollback(self, entry: Entry, files: bool) -> None:
        self._lacks("roll back", "branch with `termdrive fork NAME --at ID` instead")

    async def sync(self) -> None:  # noqa: B027
        """Bring the transcript up to date."""

    def screen(self) -> Screen:
        self._lacks("show a screen", "use `termdrive transcript`")

    async def open_tui(self) -> Json | None:
        """Make sure that the relay shows the TUI, or return a command that shows one apart."""
        self._lacks("be attached", "follow it with `termdrive events --follow`")

    async def close_tui(self) -> None:  # noqa: B027
        """Close the relay's TUI, if the agent lives on without it."""

    def _lacks(self, action: str, advice: str = "see docs/agents.md") -> NoReturn:
        agent, runtime = self.spec.agent, self.spec.runtime
        raise Unsupported(f"The {runtime} runtime of {agent} cannot {action}; {advice}.")


async def end_subprocess(process: asyncio.subprocess.Process) -> None:
    was_asked = sys.platform == "win32" and process.stdin is not None
    if was_asked and process.stdin:  # Windows has no signal that asks.
        process.stdin.close()
    await asyncio.to_thread(processes.end_tree, process.pid, was_asked)
    # Its pipes would outlive the loop, and `wait` would wait for whoever else has them open.
    process._transport.close()  # type: ignore[attr-defined]
    await process.wait()
