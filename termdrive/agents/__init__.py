"""One subpackage for each agent, behind the protocol in `protocol.py`.

Nothing here is imported until it is needed: most commands never touch an adapter.
"""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from termdrive.agents import registry
from termdrive.errors import TermdriveError
from termdrive.spec import Spec

if TYPE_CHECKING:
    from termdrive.agents.command_line import Arguments
    from termdrive.agents.prelude import Prelude, Setting
    from termdrive.agents.protocol import Agent, Archive
    from termdrive.agents.vendor import Vendor
    from termdrive.config import Config, Profile


def adapter(spec: Spec) -> "type[Agent]":
    found: type[Agent] = registry.load(registry.runtime(spec).adapter)
    return found


def archive(spec: Spec) -> "Archive":
    found: Archive = registry.load(registry.runtime(spec).archive)()
    return found


def arguments(agent: str) -> "Arguments":
    found: Arguments = registry.load(registry.find(agent).arguments)
    return found


def vendor_of(agent: str) -> "Vendor":
    found: Vendor = registry.load(registry.find(agent).vendor)
    return found


def prepare(setting: "Setting", port: str) -> "Prelude | None":
    """None for an agent that its adapter starts."""
    path = registry.runtime(setting.spec).prelude
    return registry.load(path)(setting, port) if path else None


def path_variable(agent: str) -> str:
    return f"TERMDRIVE_{agent.upper().replace('-', '_')}_PATH"


def chosen_program(agent: str, env: Mapping[str, str]) -> str | None:
    """The one that the environment names, which a session keeps for its later runs."""
    from termdrive.hosts.shims import which

    named = os.path.expanduser(env.get(path_variable(agent), ""))
    found = named and which(named, env)
    return os.path.abspath(found) if found else None


def find_program(
    agent: str,
    env: Mapping[str, str],
    config: "Config",
    profile: "Profile",
    remembered: str | None = None,
) -> str:
    """The one choice of binary, for every use of it."""
    from termdrive.hosts.shims import which

    variable = path_variable(agent)
    chosen = profile.command or env.get(variable) or (remembered and which(remembered, env))
    usual = vendor_of(agent).programs(agent, config)
    for name in (os.path.expanduser(chosen),) if chosen else usual:
        if found := which(name, env):
            return os.path.abspath(found)
    if chosen:
        source = "the profile's command" if profile.command else variable
        raise TermdriveError(f"{chosen} is not a program; correct {source}.")
    raise TermdriveError(
        f"{agent} is not on PATH; run `termdrive install {agent}`, or set {variable}."
    )
