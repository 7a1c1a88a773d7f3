"""`termdrive claude` and its like: the agent's own command, with a session behind it."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn, cast

from termdrive import agents, config
from termdrive.agents.command_line import Part, first_of
from termdrive.api import life
from termdrive.api.folders import is_in
from termdrive.api.launching import first_memory, first_prompt, launch
from termdrive.api.link import Link, status_without_runner
from termdrive.api.message import send
from termdrive.api.options import LaunchOptions, Order, help_source, program_of, specify
from termdrive.errors import TermdriveError, UsageError
from termdrive.home import Home
from termdrive.hosts.shims import unwrap
from termdrive.sessions import lifecycle
from termdrive.sessions.requests import Set
from termdrive.sessions.store import Store, StoredSession
from termdrive.spec import WITHOUT_A_UI, is_a_name
from termdrive.values import Effect, Status

_NOT_FLAGS = ("args", "env", "start_timeout")
_OURS = [
    f"--{key.replace('_', '-')}" for key in LaunchOptions.__annotations__ if key not in _NOT_FLAGS
]
_LIMITS = ("mode", "permissions", "questions", "thinking_budget", "sdk_options", "server_url")
_SETTINGS = ("model", "effort", "mode")


class Ending(NamedTuple):
    exit_status: int | None
    """None if the person has only detached."""
    status: Status


def stand_in(agent: str, words: Sequence[str]) -> Ending:
    """For what is no session that termdrive can drive, this process becomes the agent."""
    options, parts = _take_apart(agent, words)
    asked = agents.arguments(agent).interpret(parts)
    if asked.not_interactive:
        _hand_over(agent, options, parts, asked.not_interactive)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        if options.keys() & {"host", "runtime", "title"} or (
            options.get("name") and not asked.prompt
        ):
            raise TermdriveError(f"That needs a terminal; use `termdrive start {agent}`.")
        _hand_over(agent, options, parts, "no terminal")
    if word := asked.out_of_reach or asked.unknown:
        _hand_over(agent, options, parts, word, warn=True)
    options["args"] = [word for part in parts for word in part.words]
    order = specify(agent, options, as_bare=True)
    if order.spec.runtime in WITHOUT_A_UI:
        raise UsageError(
            f"The {order.spec.runtime} runtime has no UI; use `termdrive start {agent}`."
        )
    found = order.conversation(options)
    if order.asked.conversation is not None and not (found or order.asked.opening):
        _hand_over(agent, options, parts, "no such conversation")
    known = _session_with(agent, found.conversation if found else None, options.get("name"))
    return _return_to(known, order, options) if known else _begin(order, options)


def _take_apart(agent: str, words: Sequence[str]) -> tuple[LaunchOptions, list[Part]]:
    """A flag that both have is the agent's, which means the same by it, except for a profile."""
    grammar, options = agents.arguments(agent).GRAMMAR, dict[str, Any]()
    ours, parts = [flag for flag in _OURS if flag not in grammar.takes], list[Part]()
    for part in grammar.parse(words, help_source(agent, cast(LaunchOptions, options)), ours):
        is_ours = part.flag in ours
        if part.flag == "--profile" and not is_ours:
            is_ours = part.value in config.load(Home.find().config).profiles
        if not is_ours:
            parts.append(part)
        elif part.value is None:
            raise UsageError(f"{part.flag} needs a value; see `termdrive start --help`.")
        else:
            options[part.flag[2:].replace("-", "_")] = part.value
    if named := first_of(parts, "--name"):
        options["name" if is_a_name(named.value or "") else "title"] = named.value
    try:
        for key in options.keys() & {"thinking_budget", "sdk_options"}:
            options[key] = (int if key == "thinking_budget" else dict)(json.loads(options[key]))
    except (ValueError, TypeError):
        raise UsageError("--thinking-budget takes a number, and --sdk-options an object.") from None
    return cast(LaunchOptions, options), parts


def _hand_over(
    agent: str, options: LaunchOptions, parts: list[Part], cause: str, warn: bool = False
) -> NoReturn:
    for key in options.keys() & _LIMITS:
        raise UsageError(
            f"With {cause}, {agent} runs by itself and would ignore --{key.replace('_', '-')}; "
            f"use its own flag for that, or `termdrive run {agent}`."
        )
    program, env = program_of(agent, options)
    if warn:
        life.warn(f"With {cause}, {agent} runs by itself, and termdrive cannot reach it.")
    if folder := options.get("cwd"):
        os.chdir(os.path.expanduser(folder))
    argv = unwrap([program, *(word for part in parts for word in part.words)], env)
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # The agent gets it too, and decides.
        sys.exit(subprocess.call(argv, env=env))
    else:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and so would it.
            signal.signal(number, signal.SIG_DFL)
        os.execve(program, argv, env)


def _session_with(agent: str, conversation: str | None, name: str | None) -> StoredSession | None:
    with Store(Home.find()) as store:
        having = [
            stored
            for stored in (store.sessions() if conversation else ())
            if (stored.spec.agent, stored.memory.conversation) == (agent, conversation)
            and (name or stored.name).lower() == stored.name.lower()
            and not stored.memory.moved_to
            and (lifecycle.is_live(stored) or not stored.spec.pane)
        ]
    return max(having, key=lambda s: (lifecycle.is_live(s), s.key), default=None)


def _begin(order: Order, options: LaunchOptions) -> Ending:
    from termdrive.api.attaching import window_for

    _forget_those_quit(order)
    memory, window = first_memory(order, options), window_for(order.spec)
    link = launch(order.spec, options, memory=memory, prepare=first_prompt(order), window=window)
    ending = _show(link, bool(window))
    if ending.exit_status is not None and ending.status.conversation is None:
        life.remove(link)  # It never began, so there is nothing to come back to.
    return ending


def _forget_those_quit(order: Order) -> None:
    """This frees the folder's name. Their conversations stay with the agent."""
    with Store(Home.find()) as store:
        for stored in store.sessions():
            was_quit = stored.memory.foreground and stored.memory.exit_status == 0
            is_here = was_quit and is_in(stored, order.spec.cwd)
            if is_here and status_without_runner(store, stored).finished:
                lifecycle.remove(store, stored.key)


def _return_to(known: StoredSession, order: Order, options: LaunchOptions) -> Ending:
    from termdrive.api.attaching import window_for

    link, spec = Link(Home.find(), known.key, known.name), order.spec
    if lifecycle.is_live(known):
        _join(link, known, order)
        return _show(link, is_starting=False)
    # As when bare, only this command line lets tools run unasked.
    mode = None if known.spec.mode == "bypassPermissions" else known.spec.mode
    kept = {"model": known.spec.model, "effort": known.spec.effort, "mode": mode}
    kept["title"] = known.spec.title
    spec = replace(spec, **cast(Any, {key: getattr(spec, key) or kept[key] for key in kept}))
    with link.opened() as (store, stored), store.transaction():
        store.save(known.key, spec=spec, memory=replace(stored.memory, opening=order.asked.opening))
        first_prompt(order)(store, stored)
    life.resume(link, window=(window := window_for(spec)))
    return _show(link, bool(window))


def _join(link: Link, known: StoredSession, order: Order) -> None:
    spec, advice = order.spec, f"`termdrive attach {link.name}` joins it as it is"
    policies = [k for k in ("permissions", "questions") if getattr(spec, k) != "ask"]
    differs = any(getattr(spec, key) != getattr(known.spec, key) for key in policies)
    if differs or spec.args not in ([], known.spec.args) or "--" in order.asked.opening:
        raise TermdriveError(
            f"That conversation is running as {link.name!r}, with other arguments; "
            f"{advice}, and `termdrive stop {link.name}` frees it."
        )
    wanted = {key: getattr(spec, key) for key in _SETTINGS}
    changes = {key: v for key, v in wanted.items() if v not in (None, getattr(known.spec, key))}
    if "mode" in changes:
        from termdrive.api.answering import refuse_own_tools

        refuse_own_tools(link, "change its mode")
    for result in link.call(Set(changes, False)) if changes else ():
        if result.outcome not in (Effect.APPLIED, Effect.SCHEDULED):
            raise TermdriveError(f"The {result.name} was not set ({result.detail}); {advice}.")
    if order.asked.prompt:
        send(link, order.asked.prompt, timeout=0)


def _show(link: Link, is_starting: bool) -> Ending:
    from termdrive.api.attaching import show

    return Ending(show(link, is_starting, suspends=True), life.status(link))
