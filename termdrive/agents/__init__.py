"""One subpackage for each agent, behind the protocol in `protocol.py`.

Nothing here is imported until it is needed: most commands never touch an adapter.
"""

import os
import shutil
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from termdrive.config import Config, Profile
from termdrive.errors import TermdriveError
from termdrive.spec import Spec

if TYPE_CHECKING:
    from termdrive.agents.command_line import Arguments
    from termdrive.agents.prelude import Prelude, Setting
    from termdrive.agents.protocol import Agent, Archive

_ADAPTERS = {
    ("claude", "terminal"): "claude.terminal:TerminalClaude",
    ("claude", "adopted"): "claude.adopted:AdoptedClaude",
    ("claude", "sdk"): "claude.sdk:SdkClaude",
    ("opencode", "server"): "opencode.agent:OpenCode",
    ("opencode", "acp"): "opencode.acp:AcpOpenCode",
    ("codex", "server"): "codex.agent:Codex",
}
_ARCHIVES = {
    ("claude", "terminal"): "claude.archive:Transcripts",
    ("claude", "adopted"): "claude.archive:Transcripts",
    ("claude", "sdk"): "claude.archive:Transcripts",
    ("opencode", "server"): "opencode.archive:ServerArchive",
    ("opencode", "acp"): "opencode.archive:AcpArchive",
    ("codex", "server"): "codex.archive:Threads",
}
_PRELUDES = {("claude", "terminal"): "claude.prelude:prepare"}
_OPENCODE_NAMES = {
    "auto": ("opencode", "opencode2"),
    "stable": ("opencode",),
    "v2": ("opencode2", "opencode"),
}


def adapter(spec: Spec) -> "type[Agent]":
    found: type[Agent] = _load(_ADAPTERS[spec.agent, spec.runtime])
    return found


def archive(spec: Spec) -> "Archive":
    found: Archive = _load(_ARCHIVES[spec.agent, spec.runtime])()
    return found


def arguments(agent: str) -> "Arguments":
    found: Arguments = import_module(f"{__name__}.{agent}.arguments")
    return found


def prepare(setting: "Setting", port: str) -> "Prelude | None":
    """None for an agent that its adapter starts."""
    path = _PRELUDES.get((setting.spec.agent, setting.spec.runtime))
    return _load(path)(setting, port) if path else None


def _load(path: str) -> Any:
    module, _, name = path.partition(":")
    return getattr(import_module(f"{__name__}.{module}"), name)


def chosen_program(agent: str, env: Mapping[str, str]) -> str | None:
    """The one that the environment names, which a session keeps for its later runs."""
    named = os.path.expanduser(env.get(f"TERMDRIVE_{agent.upper()}_PATH", ""))
    found = named and shutil.which(named, path=env.get("PATH"))
    return os.path.abspath(found) if found else None


def find_program(
    agent: str,
    env: Mapping[str, str],
    config: Config,
    profile: Profile,
    remembered: str | None = None,
) -> str:
    """The one choice of binary, for every use of it."""
    variable = f"TERMDRIVE_{agent.upper()}_PATH"
    chosen = profile.command or env.get(variable) or (remembered and shutil.which(remembered))
    usual = _OPENCODE_NAMES[config.opencode] if agent == "opencode" else (agent,)
    for name in (os.path.expanduser(chosen),) if chosen else usual:
        if found := shutil.which(name, path=env.get("PATH")):
            return os.path.abspath(found)
    if chosen:
        source = "the profile's command" if profile.command else variable
        raise TermdriveError(f"{chosen} is not a program; correct {source}.")
    raise TermdriveError(
        f"{agent} is not on PATH; run `termdrive install {agent}`, or set {variable}."
    )
