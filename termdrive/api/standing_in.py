"""`termdrive claude` and its like: the agent's own command, with a session behind it."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import chain
from typing import Any, NamedTuple, cast

from termdrive import agents, config
from termdrive.agents import registry
from termdrive.agents.command_line import LATEST, Part, first_of, words_of
from termdrive.api import life
from termdrive.api.folders import is_in
from termdrive.api.handing_over import hand_over
from termdrive.api.launching import first_memory, first_prompt, free_name, launch
from termdrive.api.link import Link, status_without_runner
from termdrive.api.message import Message, find, new_id, send
from termdrive.api.options import LaunchOptions, Order, help_source, specify
from termdrive.api.removing import remove
from termdrive.errors import TermdriveError, UsageError
from termdrive.home import Home
from termdrive.sessions import lifecycle
from termdrive.sessions.requests import Set
from termdrive.sessions.store import Store, StoredSession
from termdrive.spec import Spec, is_a_name
from termdrive.values import Effect, Status

_NOT_FLAGS = ("args", "env", "start_timeout")
_OURS = {
    f"--{key.replace('_', '-')}": "[]" if key == "worktree" else "<>"
    for key in LaunchOptions.__annotations__
    if key not in _NOT_FLAGS
}
_SETTINGS = ("model", "effort", "mode")
_KEPT = (*_SETTINGS, "title", "profile", "permissions", "questions", "server_url")


class Ending(NamedTuple):
    exit_status: int | None
    """None if the person has only detached."""
    status: Status


def stand_in(agent: str, words: Sequence[str]) -> Ending:
    """For what is no session that termdrive can drive, this process becomes the agent."""
    options, parts = _take_apart(agent, words)
    asked = agents.arguments(agent).interpret(parts)
    if asked.not_interactive:
        hand_over(agent, options, parts, asked.not_interactive)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        if options.keys() & {"host", "runtime", "title"} or (
            options.get("name") and not asked.prompt
        ):
            raise TermdriveError(f"That needs a terminal; use `termdrive start {agent}`.")
        hand_over(agent, options, parts, "no terminal")
    if word := asked.out_of_reach or asked.unknown:
        life.warn(f"With {word}, {agent} runs by itself, and termdrive cannot reach it.")
        hand_over(agent, options, parts, word)
    options["args"] = [word for part in parts for word in part.words]
    order = specify(agent, options, as_bare=True)
    if "tui" not in registry.runtime(order.spec).capabilities:
        raise UsageError(
            f"The {order.spec.runtime} runtime has no UI; use `termdrive start {agent}`."
        )
    order, found = _past_runs(order, options)
    if order.asked.conversation is not None and not (found or order.asked.opening):
        hand_over(agent, options, parts, "no such conversation")
    known = _session_with(agent, found, options.get("name"))
    if found and options.get("worktree"):
        raise UsageError("A conversation stays in its folder; use `termdrive fork --worktree`.")
    return _return_to(known, order, options) if known else _begin(order, options)


def _take_apart(agent: str, words: Sequence[str]) -> tuple[LaunchOptions, list[Part]]:
    """A flag that both have is the agent's, which means the same by it, except for a profile."""
    own = agents.arguments(agent)
    grammar, options = own.GRAMMAR, dict[str, Any]()
    ours, parts = [flag for flag in _OURS if flag not in grammar.takes], list[Part]()
    for part in grammar.parse(words, help_source(agent, cast(LaunchOptions, options)), _OURS):
        is_ours = part.flag in ours
        # The agent's own kind of worktree may be out of our reach.
        if part.flag == "--worktree" and (is_ours or own.interpret([part]).out_of_reach):
            is_a_prompt = len((part.value or "").split()) > 1
            options["worktree"] = is_a_prompt or part.value or True
            parts += [Part("", part.words[1:], part.value)] if is_a_prompt else []
            continue
        if part.flag == "--profile" and not is_ours:
            is_ours = part.value in config.load(Home.find().config).profiles
        if not is_ours:
            # With ours gone from between them, an option could swallow the prompt.
            open_ended = parts and grammar.takes.get(parts[-1].flag) in ("[]", "...")
            is_exposed = options and open_ended and not part.flag and len(part.words) == 1
            parts.insert(0 if is_exposed else len(parts), part)
        elif part.value is None:
            raise UsageError(f"{part.flag} needs a value; see `termdrive start --help`.")
        else:
            options[part.flag[2:].replace("-", "_")] = part.value
    if named := first_of(parts, "-n --name"):
        options["name" if is_a_name(named.value or "") else "title"] = named.value
    try:
        for key in options.keys() & {"thinking_budget", "sdk_options"}:
            options[key] = (int if key == "thinking_budget" else dict)(json.loads(options[key]))
    except (ValueError, TypeError):
        raise UsageError("--thinking-budget takes a number, and --sdk-options an object.") from None
    return cast(LaunchOptions, options), parts


def _past_runs(order: Order, options: LaunchOptions) -> tuple[Order, str | None]:
    """The latest conversation is the person's own, as it is after `claude -p` or `codex exec`."""
    asked, candidates = order.asked, order.conversations(options)
    if (newest := next(candidates, None)) is None or asked.conversation != LATEST:
        return order, newest
    with Store(Home.find()) as store:
        own = next((id for id in chain([newest], candidates) if not store.is_of_a_run(id)), newest)
    if own != newest:
        opening = [f"--resume={own}" if w in ("-c", "--continue") else w for w in asked.opening]
        order = replace(order, asked=replace(asked, conversation=own, opening=opening))
    return order, own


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
    _forget_those_quit(order)
    with Store(Home.find()) as store:
        name = options.get("name")
        # The agent allows a name twice. One that a running session has would mislead a script.
        is_taken = name and order.asked.opening and not store.is_free(name)
        if name and is_taken and not lifecycle.is_live(store.named(name)):
            options = options | {"name": free_name(store, order.spec, name)}
            life.warn(f"An earlier session is {name!r}, so this one is {options['name']!r}.")
    memory, window, id = first_memory(order, options), _window_for(order.spec), new_id()
    link = launch(
        order.spec, options, memory=memory, prepare=first_prompt(order, id), window=window
    )
    ending = _show(link, bool(window))
    if ending.exit_status is not None and not _has_begun(link, 0):
        _withdraw(link, id)
        ending = ending._replace(status=life.status(link))
        if not (ending.status.pending or ending.status.conversation):
            _remove(link)
    return ending


def _remove(link: Link) -> None:
    if kept := remove(link):
        life.warn(kept)


def _has_begun(link: Link, after: int) -> bool:
    return any(event.get("state") in ("idle", "busy") for event in life.events(link, after, False))


def _withdraw(link: Link, id: str) -> None:
    """The person will give that command again, and its prompt must go only once."""
    with suppress(TermdriveError):
        Message(link, find(link, id)).cancel()


def _forget_those_quit(order: Order) -> None:
    """This frees the folder's name. Their conversations stay with the agent."""
    with Store(Home.find()) as store:
        for stored in store.sessions():
            was_quit = stored.memory.foreground and stored.memory.exit_status == 0
            is_here = was_quit and is_in(stored, order.spec.cwd)
            if is_here and status_without_runner(store, stored).finished:
                _remove(Link(store.home, stored.key, stored.name))


def _return_to(known: StoredSession, order: Order, options: LaunchOptions) -> Ending:
    link, id = Link(Home.find(), known.key, known.name), new_id()
    if lifecycle.is_live(known):
        _join(link, known, order)
        return _show(link, is_starting=False)
    spec = _reopened(known.spec, order, options)
    with link.opened() as (store, stored), store.transaction():
        store.save(known.key, spec=spec, memory=replace(stored.memory, opening=order.asked.opening))
        first_prompt(order, id)(store, stored)
        mark = store.last_event(known.key)
    try:
        life.resume(link, window=(window := _window_for(spec)))
        exit_status = _show(link, bool(window)).exit_status
    finally:
        if not (lifecycle.is_live(link.load()) or _has_begun(link, mark)):
            _withdraw(link, id)
            with link.opened() as (store, stored):
                store.save(known.key, spec=known.spec, memory=replace(stored.memory, opening=[]))
    return Ending(exit_status, life.status(link))


def _reopened(before: Spec, order: Order, options: LaunchOptions) -> Spec:
    """It keeps what it had, except that only this command line can let tools run unasked."""
    own = agents.arguments(before.agent)
    kept = {key: value for key, value in asdict(before).items() if key in _KEPT}
    kept = {
        key: value for key, value in kept.items() if value not in ("bypassPermissions", "allow")
    }
    anew = {part.flag for part in own.GRAMMAR.parse(order.spec.args)}
    earlier = [
        part
        for part in own.GRAMMAR.parse(own.interpret(own.GRAMMAR.parse(before.args)).args)
        if part.flag not in anew and not own.interpret([part]).settings
    ]
    spec = specify(before.agent, options, kept, as_bare=True).spec
    return replace(spec, args=[*words_of(earlier), *order.spec.args])


def _join(link: Link, known: StoredSession, order: Order) -> None:
    spec, advice = order.spec, f"`termdrive attach {link.name}` joins it as it is"
    if known.memory.owner:
        raise TermdriveError(f"That conversation belongs to the run {link.name!r}; {advice}.")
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


def _window_for(spec: Spec) -> tuple[int, int] | None:
    from termdrive.api.attaching import window_for

    return window_for(spec)


def _show(link: Link, is_starting: bool) -> Ending:
    from termdrive.api.attaching import show

    return Ending(show(link, is_starting, suspends=True), life.status(link))
