"""Making sessions: `start`, `run` and `adopt`."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from termdrive.api.link import Link
from termdrive.api.message import Message
from termdrive.api.session import START_SECONDS, Session, ls
from termdrive.errors import NeedsInput, TermdriveError, TimedOut, Unsupported, UsageError
from termdrive.extras import require
from termdrive.home import Home
from termdrive.sessions.store import Record, Store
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
}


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
    profile: str | None
    title: str | None
    args: Sequence[str] | None
    server_url: str | None
    thinking_budget: int | None
    sdk_options: Json | None
    env: Mapping[str, str] | None
    """The agent's whole environment, in place of this process's."""
    start_timeout: float | None


def start(agent: str, **options: Unpack[LaunchOptions]) -> Session:
    """Start an agent. Returns once it is ready or shows a dialog."""
    return launch(specify(agent, options), options)


def run(
    agent: str, text: str, timeout: float | None = None, **options: Unpack[LaunchOptions]
) -> Message:
    """Start, send, wait for the reply and stop. The reply is the message's `receipt.reply`."""
    check_prompt(text)
    spec = replace(specify(agent, options), unattended=True)
    if spec.runtime != "terminal" and not options.get("host"):
        spec = replace(spec, host="none")
    session = launch(spec, options, owned=True)
    message = None
    try:
        message = session.send(text)
        message.wait(timeout)
        return message
    except NeedsInput as error:
        assert error.data
        dialog = Dialog(**error.data["dialog"])
        advice = _FLAG_FOR.get(dialog.kind, "Use `termdrive start`, and answer it.")
        shown = dialog.describe(session=None)
        text = f"A dialog needs an answer, so the run was stopped.\n{shown}\n{advice}"
        raise NeedsInput(text, error.data) from None
    except TimedOut as error:
        text = f"No reply after {timeout:g} s, so the run was stopped; nothing is pending."
        raise TimedOut(text, error.data) from None
    finally:
        session.stop()
        if not options.get("name"):
            session.remove(force=True)
        elif message:
            with suppress(TermdriveError):  # Or a later `resume` would send it by surprise.
                message.cancel()


def adopt(pane: str, socket: str | None = None, name: str | None = None) -> Session:
    """Take on a Claude that is running in a pane of the user's own tmux."""
    from termdrive.agents.claude.adopted import describe_pane

    spec = describe_pane(pane, socket)
    for other in ls():
        if other.terminal and spec.pane and other.terminal.items() <= spec.pane.items():
            raise TermdriveError(f"That pane is already the session {other.name!r}; use that.")
    return launch(spec, {"name": name})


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
    memory: Json | None = None,
    parent: tuple[int, int] | None = None,
    prepare: Callable[[Store, Record], None] = lambda store, record: None,
) -> Session:
    from termdrive.sessions import lifecycle

    name = options.get("name")
    name = f"{spec.agent}-{os.urandom(3).hex()}" if name is None else check_name(name)
    env = options.get("env")
    with Store(Home.find()) as store:
        store.require_free(name)
        ready = lifecycle.Launch(store, spec, os.environ if env is None else env, warn)
        record = store.create(name, spec, memory or {}, parent)
        try:
            prepare(store, record)
            ready.start(record, options.get("start_timeout") or START_SECONDS, owned)
        except BaseException:
            lifecycle.remove(store, record.key)
            raise
    return Session(Link(store.home, record.key, name))


def warn(text: str) -> None:
    print(text, file=sys.stderr)
