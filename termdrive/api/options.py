"""What a session is to be launched with: from flags, the agent's own arguments and the config."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from termdrive.agents import registry
from termdrive.errors import Unsupported, UsageError
from termdrive.extras import require
from termdrive.home import Home
from termdrive.spec import (
    CHOICES,
    MODES,
    Spec,
    find_choice,
    one_of,
)
from termdrive.values import Json

if TYPE_CHECKING:
    from termdrive.agents.command_line import Invocation

_LIMITS = {"mode": ("plan", "dontAsk"), "permissions": ("ask", "reject")}


class LaunchOptions(TypedDict, total=False):
    """The flags of `termdrive start`. What is left out comes from the profile, then the config."""

    name: str | None
    cwd: str | Path | None
    worktree: str | bool | None
    """A git worktree of its own, on a new branch of this name or, with True, of ours."""
    host: str | None
    runtime: str | None
    model: str | None
    effort: str | None
    mode: str | None
    trust: str | None
    large_resume: str | None
    permissions: str | None
    questions: str | None
    profile: str | None
    title: str | None
    args: Sequence[str] | None
    server_url: str | None
    thinking_budget: int | None
    sdk_options: Json | None
    env: Mapping[str, str] | None
    """The agent's whole environment, in place of this process's."""
    start_timeout: float | None


@dataclass(frozen=True)
class Order:
    spec: Spec
    asked: "Invocation"
    """By the agent's own arguments."""

    def conversations(self, options: LaunchOptions) -> Iterator[str]:
        """Those that they may mean, the best first."""
        from termdrive import agents

        if self.asked.conversation is not None:
            env = program_of(self.spec.agent, options)[1]
            yield from agents.archive(self.spec).find(self.asked.conversation, self.spec.cwd, env)


def program_of(agent: str, options: LaunchOptions) -> tuple[str, dict[str, str]]:
    from termdrive import config
    from termdrive.sessions.lifecycle import agent_environment

    env, settings = options.get("env"), config.load(Home.find().config)
    return agent_environment(
        agent, options.get("profile"), settings, os.environ if env is None else env
    )


def help_source(agent: str, options: LaunchOptions) -> Callable[[], str]:
    from termdrive.agents.prelude import help_of

    return cache(lambda: help_of(*program_of(agent, options)))


def specify(
    agent: str, options: LaunchOptions, inherited: Json | None = None, as_bare: bool = False
) -> Order:
    """Flags first, then the profile, then what a fork inherits, then the config.

    `as_bare` lets through what the agent would ignore.
    """
    from termdrive import agents, config

    for key in options.keys() - LaunchOptions.__annotations__.keys():
        raise TypeError(f"{key!r} is not a launch option")
    record = registry.find(agent)
    agent, runtimes = record.name, list(record.runtimes)
    settings = config.load(Home.find().config)
    profile = settings.profile(options.get("profile"))
    if profile.agent not in ("", agent):
        raise UsageError(f"That profile is for {profile.agent}; start that, or choose another.")
    own, ask_for_help = agents.arguments(agent), help_source(agent, options)
    usual, given = (
        own.GRAMMAR.parse(a or (), ask_for_help) for a in (profile.args, options.get("args"))
    )
    asked = own.interpret([*usual, *given])
    values: dict[str, Any] = {
        "cwd": ".",
        "runtime": settings.runtime if settings.runtime in runtimes else runtimes[0],
        **{key: getattr(settings, key) for key in ("host", "trust", "large_resume")},
        **(inherited or {}),
        **{key: value for key, value in asdict(profile).items() if value and key != "agent"},
        **own.interpret(usual).settings,
        **_given(options),
        **own.interpret(given).settings,
        **({"args": asked.args} if usual or given else {}),
    }
    values = {key: value for key, value in values.items() if key in Spec.__annotations__}
    for key in values.keys() & CHOICES.keys():
        values[key] = one_of(f"value of --{key.replace('_', '-')}", values[key], CHOICES[key])
    values["runtime"] = one_of(f"runtime of {agent}", values["runtime"], runtimes)
    values["cwd"] = os.path.abspath(os.path.expanduser(values["cwd"]))
    if record.efforts is not None and (options.get("effort") or profile.effort) and not as_bare:
        if not record.efforts:
            raise Unsupported(f"{record.title} has no effort to set; leave that out.")
        values["effort"] = one_of("effort", values["effort"], record.efforts)  # Or it is ignored.
    if not as_bare and sum(not part.flag for part in given) > 1 and agent == "claude":
        raise UsageError("The agent's arguments hold several prompts; put one in quotes.")
    _refuse_conflicts(agent, values["runtime"], asked, {"mode": profile.mode, **_given(options)})
    if asked.own_policy and "mode" not in asked.settings:
        values["mode"] = None
    elif mode := values.get("mode"):
        values["mode"] = _mode_of(record, mode)
    elif options.get("permissions") and values["permissions"] != "allow":
        values["mode"] = _mode_of(record, "default")  # Left to itself, an agent might never ask.
    if values.get("unattended") and values["runtime"] != "terminal" and not options.get("host"):
        values["host"] = "none"
    values.update(agent=agent, args=list(values.get("args", ())))
    spec = _checked(Spec(**values))
    if not as_bare:
        own.check(spec, own.GRAMMAR.parse([*spec.args, *asked.opening], ask_for_help))
    return Order(spec, asked)


def _mode_of(record: registry.Record, wanted: str) -> str:
    usual = find_choice(wanted, MODES)
    if record.modes is None:
        return usual or wanted
    if usual and usual not in record.modes:
        others = ", ".join(record.modes)
        raise Unsupported(f"{record.title} cannot keep to the mode {usual}; --mode takes {others}.")
    return one_of("mode", wanted, record.modes)


def _given(options: LaunchOptions) -> Json:
    return {key: value for key, value in options.items() if value is not None}


def _refuse_conflicts(agent: str, runtime: str, asked: "Invocation", chosen: Json) -> None:
    """Neither a limit of ours nor one of the agent's may quietly give way to the other."""
    has_ui = "tui" in registry.find(agent).runtimes[runtime].capabilities
    if word := asked.not_interactive or (has_ui and asked.out_of_reach):
        raise UsageError(
            f"termdrive cannot drive {agent} with {word}; leave that out, or run "
            f"`termdrive {agent}` with it, which hands over to {agent} itself."
        )
    if asked.own_policy and chosen["mode"]:
        raise UsageError(f"A mode would overrule {asked.own_policy}; give only one of them.")
    for key, limits in _LIMITS.items():
        ours = find_choice(chosen.get(key) or "", limits)
        if ours and asked.settings.get(key, ours) != ours:
            raise UsageError(f"The agent's arguments would overrule --{key} {ours}; give only one.")


def _checked(spec: Spec) -> Spec:
    if (spec.thinking_budget is not None or spec.sdk_options) and spec.runtime != "sdk":
        raise Unsupported(
            f"A thinking budget and SDK options are unsupported in the {spec.runtime} runtime; "
            "use claude with --runtime sdk."
        )
    if any("\ud800" <= char <= "\udfff" for char in spec.title or ""):
        raise UsageError("The title is not valid UTF-8; convert it and try again.")
    if "env" in spec.sdk_options:
        raise UsageError("SDK options are stored, so they take no env; use a profile's env.")
    if spec.server_url:
        from termdrive.agents.opencode.origin import check_origin

        if (spec.agent, spec.runtime) != ("opencode", "server"):
            raise UsageError("--server-url is only for OpenCode's server runtime; leave it out.")
        spec = replace(spec, server_url=check_origin(spec.server_url))
    record, runtime = registry.find(spec.agent), registry.runtime(spec)
    if runtime.needs:
        require(spec.runtime, runtime.needs)
    if spec.runtime == "terminal" and spec.host == "none":
        others = "".join(f", or --runtime {name}" for name in record.runtimes if name != "terminal")
        raise UsageError(f"{record.title}'s terminal needs a host; use --host pty{others}.")
    return spec if "tui" in runtime.capabilities else replace(spec, host="none")
