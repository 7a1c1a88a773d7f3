"""Making sessions: their launch options, and the one path that launches them."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypedDict

from termdrive.api import life
from termdrive.api.link import Deadline, Link
from termdrive.api.message import Message, send
from termdrive.codec import decode
from termdrive.errors import NeedsInput, TermdriveError, TimedOut, Unsupported, UsageError
from termdrive.extras import require
from termdrive.home import Home
from termdrive.memory import Memory
from termdrive.sessions.store import Store, StoredSession
from termdrive.spec import (
    CHOICES,
    CLAUDE_EFFORTS,
    MODES,
    RUNTIMES,
    Spec,
    check_name,
    check_prompt,
    find_choice,
    one_of,
)
from termdrive.values import Dialog, Json

_EXTRAS = {"sdk": "claude_agent_sdk", "acp": "acp"}
"""The runtimes with no TUI, and the module that each needs."""
_FLAG_FOR = {
    "trust": "Run again with --trust accept.",
    "resume": "Run again with --large-resume summary or full.",
    "permission": "Run again with --permissions allow or reject.",
    "question": "Run again with --questions decline.",
    "plan": "Run again in another --mode, or with --questions decline.",
}
_HURRIED_STOP_SECONDS = 0.5


class LaunchOptions(TypedDict, total=False):
    """The flags of `termdrive start`. What is left out comes from the profile, then the config."""

    name: str | None
    cwd: str | Path | None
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


def run(agent: str, text: str, timeout: float | None, options: LaunchOptions) -> Message:
    check_prompt(text)
    deadline, spec = Deadline(timeout), replace(specify(agent, options), unattended=True)
    if spec.runtime != "terminal" and not options.get("host"):
        spec = replace(spec, host="none")
    if timeout is not None:
        options = options | {
            "start_timeout": min(options.get("start_timeout") or math.inf, timeout)
        }
    link = launch(spec, options, owned=True)
    message = None
    try:
        message = send(link, text, timeout=deadline.left)
        message.wait(deadline)
        return message
    except NeedsInput as error:
        assert error.data
        dialog = decode(Dialog, error.data["dialog"])
        advice = _FLAG_FOR.get(dialog.kind, "Use `termdrive start`, and answer it.")
        shown = dialog.describe(session=None)
        text = f"A dialog needs an answer, so the run was stopped.\n{shown}\n{advice}"
        raise NeedsInput(text, error.data) from None
    except TimedOut as error:
        text = f"No reply after {timeout:g} s" if timeout is not None else str(error).rstrip(".")
        raise TimedOut(f"{text}, so the run was stopped; nothing is pending.", error.data) from None
    finally:
        life.stop(link, _HURRIED_STOP_SECONDS if deadline.left == 0 else None)
        if not options.get("name"):
            life.remove(link)
        elif message:
            with suppress(TermdriveError):  # Or a later `resume` would send it by surprise.
                message.cancel()


def specify(agent: str, options: LaunchOptions, inherited: Json | None = None) -> Spec:
    """Flags first, then the profile, then what a fork inherits, then the config."""
    from termdrive import config

    for key in options.keys() - LaunchOptions.__annotations__.keys():
        raise TypeError(f"{key!r} is not a launch option")
    agent = one_of("agent", agent, RUNTIMES)
    settings = config.load(Home.find().config)
    profile = settings.profile(options.get("profile"))
    if profile.agent not in ("", agent):
        raise UsageError(f"That profile is for {profile.agent}; start that, or choose another.")
    values: dict[str, Any] = {
        "cwd": ".",
        "runtime": settings.runtime if settings.runtime in RUNTIMES[agent] else RUNTIMES[agent][0],
        **{key: getattr(settings, key) for key in ("host", "trust", "large_resume")},
        **(inherited or {}),
        **{key: value for key, value in asdict(profile).items() if value and key != "agent"},
        **{key: value for key, value in options.items() if value is not None},
    }
    values = {key: value for key, value in values.items() if key in Spec.__annotations__}
    for key in values.keys() & CHOICES.keys():
        values[key] = one_of(f"value of --{key.replace('_', '-')}", values[key], CHOICES[key])
    values["runtime"] = one_of(f"runtime of {agent}", values["runtime"], RUNTIMES[agent])
    values["cwd"] = os.path.abspath(os.path.expanduser(values["cwd"]))
    if options.get("args"):
        values["args"] = [*profile.args, *values["args"]]
    if agent == "claude" and (effort := options.get("effort") or profile.effort):
        values["effort"] = one_of("effort", effort, CLAUDE_EFFORTS)  # Claude would ignore another.
    if mode := values.get("mode"):
        own_modes = agent == "opencode"  # Its agents, such as build and plan, are modes too.
        values["mode"] = (
            (find_choice(mode, MODES) or mode) if own_modes else one_of("mode", mode, MODES)
        )
    elif options.get("permissions") and values["permissions"] != "allow":
        values["mode"] = "default"  # Left to itself, an agent might never ask.
    values["agent"] = agent
    return _checked(Spec(**values))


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
    if spec.runtime in _EXTRAS:
        require(spec.runtime, _EXTRAS[spec.runtime])
    if spec.runtime == "terminal" and spec.host == "none":
        raise UsageError("Claude's terminal needs a host; use --host pty, or --runtime sdk.")
    return replace(spec, host="none") if spec.runtime in _EXTRAS else spec


def launch(
    spec: Spec,
    options: LaunchOptions,
    owned: bool = False,
    memory: Memory | None = None,
    parent: tuple[int, int] | None = None,
    prepare: Callable[[Store, StoredSession], None] = lambda store, stored: None,
) -> Link:
    from termdrive.sessions import lifecycle

    name = options.get("name")
    name = f"{spec.agent}-{os.urandom(3).hex()}" if name is None else check_name(name)
    env, memory = options.get("env"), memory or Memory()
    env, timeout = os.environ if env is None else env, options.get("start_timeout")
    with Store(Home.find()) as store:
        store.require_free(name)
        ready = lifecycle.Launch(store, spec, env, life.warn, memory.program)
        stored = store.create(name, spec, memory, parent)
        try:
            prepare(store, stored)
            ready.start(stored, life.START_SECONDS if timeout is None else timeout, owned)
        except BaseException:
            lifecycle.remove(store, stored.key)
            raise
    return Link(store.home, stored.key, name)
