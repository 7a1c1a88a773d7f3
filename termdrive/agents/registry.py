"""One record for each agent. A package adds its own under the entry point `termdrive.agents`.

A record names its code as `module:name`, so that nothing is imported until it is needed.
"""

from collections.abc import Mapping
from enum import StrEnum, auto
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from termdrive.errors import TermdriveError, UsageError
from termdrive.spec import MODES, Spec, one_of

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT = "termdrive.agents"


class Capability(StrEnum):
    """Where agents differ. All of them queue, interrupt, resume and fork by replay."""

    STEER = auto()
    PERMISSIONS = auto()
    QUESTIONS = auto()
    CONTROLS = auto()
    COMMANDS = auto()
    COMPACT = auto()
    ROLLBACK = auto()
    REWIND_FILES = auto()
    HANDOFF = auto()
    TUI = auto()


def capabilities(names: str) -> frozenset[Capability]:
    return frozenset(map(Capability, names.split()))


class Runtime(NamedTuple):
    adapter: str
    """An `Agent`."""
    archive: str
    """An `Archive`."""
    capabilities: frozenset[Capability]
    prelude: str | None = None
    """Works out a program that the runner starts before its own imports."""
    needs: str | None = None
    """The module that the extra of this runtime's name brings."""


class Record(NamedTuple):
    name: str
    title: str
    runtimes: Mapping[str, Runtime]
    """The default first. One named `terminal` cannot do without a host."""
    vendor: str
    """A `Vendor`: install, login and the offline set-up."""
    arguments: str
    """A module of the form `Arguments`."""
    recognizer: str
    modes: tuple[str, ...] | None = MODES
    """None if the user can define their own."""
    efforts: tuple[str, ...] | None = None
    """None if the agent itself refuses what it does not know."""
    adopted: Runtime | None = None
    """For one that was already running in the user's tmux."""


def _built_in(name: str, title: str, runtimes: Mapping[str, Runtime], **more: Any) -> Record:
    own, reads = f"termdrive.agents.{name}", f"termdrive.recognizers.{name}:read"
    return Record(name, title, runtimes, f"{own}.vendor:VENDOR", f"{own}.arguments", reads, **more)


def _runtime(adapter: str, archive: str, can: str, **more: str) -> Runtime:
    paths = (f"termdrive.agents.{path}" for path in (adapter, archive))
    return Runtime(next(paths), next(paths), capabilities(can), **more)


_BUILT_IN = (
    _built_in(
        "claude",
        "Claude",
        {
            "terminal": _runtime(
                "claude.agent:Claude",
                "claude.archive:Transcripts",
                "steer permissions questions controls commands compact handoff tui",
                prelude="termdrive.agents.claude.prelude:prepare",
            ),
            "sdk": _runtime(
                "claude.sdk:SdkClaude",
                "claude.archive:Transcripts",
                "steer permissions questions controls commands compact rollback rewind_files "
                "handoff",
                needs="claude_agent_sdk",
            ),
        },
        efforts=("low", "medium", "high", "xhigh", "max"),
        adopted=_runtime(
            "claude.agent:Claude", "claude.archive:Transcripts", "permissions questions"
        ),
    ),
    _built_in(
        "opencode",
        "OpenCode",
        {
            "server": _runtime(
                "opencode.agent:OpenCode",
                "opencode.archive:ServerArchive",
                "steer permissions questions controls commands compact handoff tui",
            ),
            "acp": _runtime(
                "opencode.acp:AcpOpenCode",
                "opencode.archive:AcpArchive",
                "permissions controls commands compact handoff",
                needs="acp",
            ),
        },
        modes=None,
    ),
    _built_in(
        "codex",
        "Codex",
        {
            "server": _runtime(
                "codex.agent:Codex",
                "codex.archive:Threads",
                "steer permissions controls commands compact rollback tui",
            )
        },
    ),
    _built_in(
        "gemini",
        "Gemini",
        {
            "terminal": _runtime(
                "gemini.agent:Gemini",
                "gemini.transcripts:Chats",
                "permissions questions controls compact tui",
            )
        },
        modes=("default", "acceptEdits", "plan", "bypassPermissions"),
        efforts=(),
    ),
    _built_in(
        "copilot",
        "Copilot",
        {
            "terminal": _runtime(
                "copilot.agent:Copilot",
                "copilot.transcripts:Sessions",
                "steer permissions questions controls commands compact tui",
            )
        },
        modes=("default", "plan", "autopilot", "bypassPermissions"),
        efforts=("none", "minimal", "low", "medium", "high", "xhigh", "max"),
    ),
)
BUILT_IN = {record.name: record for record in _BUILT_IN}


@cache
def _added() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points  # This and its search take 30 ms.

    found = entry_points(group=ENTRY_POINT)
    return {point.name: point for point in found if point.name not in BUILT_IN}


def names() -> list[str]:
    return [*BUILT_IN, *sorted(_added())]


def knows(name: str) -> bool:
    return name in BUILT_IN or name in _added()


def find(name: str) -> Record:
    """By its name, in any letter case."""
    if record := BUILT_IN.get(name.lower()):
        return record
    point = _added()[one_of("agent", name, names())]
    try:
        added = point.load()
        if not (isinstance(added, Record) and added.name == point.name):
            raise TypeError(f"it is no Record with the name {point.name!r}")
    except Exception as error:  # A stranger's import can raise anything.
        raise TermdriveError(
            f"The agent {point.name} does not load from {point.value} ({error}); "
            "upgrade or uninstall its package."
        ) from None
    return added


def runtime(spec: Spec) -> Runtime:
    record = find(spec.agent)
    if found := record.adopted if spec.pane else record.runtimes.get(spec.runtime):
        return found
    raise UsageError(f"{record.title} has no runtime {spec.runtime!r} here; upgrade its package.")


def load(path: str) -> Any:
    module, _, name = path.partition(":")
    return getattr(import_module(module), name) if name else import_module(module)
