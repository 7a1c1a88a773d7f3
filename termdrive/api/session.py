"""A session, as a program sees it."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from termdrive.api.link import Link, status_without_runner, with_terminal
from termdrive.api.message import Message, find
from termdrive.errors import SessionExited, TermdriveError, TimedOut, UsageError
from termdrive.home import Home
from termdrive.sessions.channel import Channel
from termdrive.sessions.history import History
from termdrive.sessions.status import needs_input
from termdrive.sessions.store import Store
from termdrive.spec import MODES, check_prompt, find_choice, one_of
from termdrive.values import (
    PENDING,
    Control,
    Effect,
    Entry,
    Json,
    Model,
    Receipt,
    Reply,
    State,
    Status,
    When,
)

if TYPE_CHECKING:
    from termdrive.api.launching import LaunchOptions

START_SECONDS = 60.0
_EVENTS_AT_ONCE = 500


class Session:
    """Get one from `start` or `connect`. As a context manager, it stops the session on exit."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.name = link.name

    def __repr__(self) -> str:
        return f"<Session {self.name}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    # Messages

    def send(
        self,
        text: str,
        when: str = "queue",
        *,
        id: str | None = None,
        mode: str | None = None,
        expire: float | None = None,
    ) -> Message:
        """Store a message. Returns once it is accepted, queued in the agent, or held."""
        if id is not None and not (0 < len(id) <= 200 and id.isprintable()):
            raise UsageError("A message id has 1 to 200 printable characters; choose another.")
        if expire is not None and not 0 <= expire < float("inf"):
            raise UsageError("The time to expire must be 0 seconds or more.")
        request = {"text": check_prompt(text), "when": one_of("time to send", when, When)}
        id = id or f"m-{os.urandom(6).hex()}"
        try:
            sent = self._link.call("send", **request, id=id, mode=_mode(mode), expire=expire)
        except SessionExited as error:
            with self._link.stored() as (store, record):
                stored = store.message(record.key, id)
            if stored is None:
                raise
            advice = f"Message {id} is stored, so do not send it again."
            raise SessionExited(f"{error} {advice}", asdict(stored)) from None
        return Message(self._link, Receipt.from_json(sent))

    def ask(self, text: str, when: str = "queue", timeout: float | None = None) -> Reply:
        """Send, and wait for the reply."""
        return self.send(text, when).wait(timeout)

    def message(self, id: str) -> Message:
        return Message(self._link, find(self._link, id))

    def wait(self, timeout: float | None = None) -> Status:
        """Until the agent is idle with nothing pending."""
        result = self._link.call("idle", timeout=timeout)
        status = self._link.status(result["status"])
        if result["done"]:
            return status
        if status.dialog:
            raise needs_input(self.name, status.dialog, asdict(status))
        waiting = [message for message in status.pending if message.state in PENDING]
        why = f" ({waiting[0].reason})" if waiting and waiting[0].reason else ""
        raise TimedOut(
            f"After {timeout:g} s it is {status.state}, with {len(waiting)} pending{why}.",
            asdict(status),
        )

    # Looking

    def status(self) -> Status:
        try:
            return self._link.status(self._link.call("status"))
        except SessionExited:
            with self._link.stored() as (store, record):
                return status_without_runner(store, record)

    def screen(self) -> str:
        return str(self._link.call("screen"))

    def record(self, path: str | Path) -> None:
        """Save the screen with its styles, and a `.json` beside it."""
        from termdrive.recordings import save

        if Path(path).suffix != ".ansi":
            raise UsageError("The file's name must end in .ansi; its .json goes beside it.")
        save(Path(path), self._link.call("record"))

    def transcript(self, limit: int | None = None, before: str | None = None) -> list[Entry]:
        """Oldest first: all of it, or the last `limit` entries before the one with that id."""
        if limit is not None and limit < 1:
            raise UsageError("The limit must be 1 or more.")
        try:
            self._link.call("sync")
        except SessionExited:
            from termdrive.sessions.stopped import catch_up

            with self._link.stored() as (store, record):
                catch_up(store, record)
        with self._link.stored() as (store, record):
            return History(store, record.key).page(limit and min(limit, sys.maxsize), before)

    def events(
        self, after: int = 0, follow: bool = False, timeout: float | None = None
    ) -> Iterator[Json]:
        """Those numbered above `after`. Following ends on exit, or after `timeout` s of quiet."""
        waited, after = False, min(max(after, 0), sys.maxsize)
        while True:
            with self._link.stored() as (store, record):
                events = store.events(record.key, after, _EVENTS_AT_ONCE)
            for event in events:
                if event["type"] == "dialog":
                    self._link.dialog = event["dialog"]["id"]
                yield event
            if events:
                after, waited = events[-1]["seq"], False
            elif not follow or waited:
                return
            else:
                waited = True
                try:
                    self._link.call("news", after=after, timeout=timeout)
                except SessionExited:
                    from termdrive.sessions.lifecycle import see_out

                    with self._link.stored() as (store, record):
                        see_out(store, record)

    def diff(self) -> list[Json]:
        """The files that the agent changed, each with its `file` and `patch`."""
        return list(self._link.call("diff"))

    def models(self) -> list[Model]:
        return [Model(**model) for model in self._link.call("models")]

    # Acting

    def answer(
        self,
        *options: str | int,
        text: str | None = None,
        dialog: str | None = None,
        remember: bool = False,
    ) -> Status:
        """Choose by label, by number from 1, or with `once`, `always` or `reject`."""
        from termdrive.api.policies import policy_for, record_policy

        choices = [str(option) for option in options]
        if not choices and text is None:
            raise UsageError("Give an option or --text; `termdrive status` shows the dialog.")
        dialog, policy = dialog or self._link.dialog, None
        if remember:
            shown = self.status().dialog
            policy, dialog = policy_for(shown, choices), dialog or (shown and shown.id) or None
        text = None if text is None else check_prompt(text)
        try:
            status = self._link.status(
                self._link.call("answer", choices=choices, text=text, id=dialog)
            )
        except SessionExited:
            if policy is None or policy[1] != "reject":  # Refusing trust makes Claude exit.
                raise
            status = self.status()
        if policy:
            record_policy(self._link.home, *policy)
        return status

    def interrupt(self) -> bool:
        """End the running turn. False if there was none."""
        self._link.dialog = None
        return bool(self._link.call("interrupt"))

    def set(
        self, model: str | None = None, effort: str | None = None, mode: str | None = None
    ) -> list[Control]:
        """Change this session only. Each change reports its own outcome."""
        given = {"model": model, "effort": effort, "mode": _mode(mode)}
        if not (settings := {name: value for name, value in given.items() if value}):
            raise UsageError("Give a model, an effort or a mode to set.")
        results = self._link.call("set", settings=settings)
        return [Control(**result | {"outcome": Effect(result["outcome"])}) for result in results]

    def command(self, name: str, arguments: str = "") -> str:
        """Run a slash command, and return what it printed."""
        name = name.removeprefix("/")
        if not name or not all(char.isalnum() or char in "_:.-/" for char in name):
            raise UsageError(f"{name!r} is not a command's name; give its arguments apart.")
        check_prompt(f"{name} {arguments}")
        return str(self._link.call("command", name=name, arguments=arguments))

    def compact(self) -> str:
        return str(self._link.call("compact"))

    def clear(self, draft: str) -> str:
        """Discard the person's draft if it still is `status().draft`. Returns its exact text."""
        return str(self._link.call("clear", draft=draft))

    def rollback(self, before: str, files: bool = False) -> Status:
        """Drop a user message and all after it, and make its text the draft."""
        return self._link.status(self._link.call("rollback", before=before, files=files))

    def attach(self) -> None:
        """Show the session in this terminal until the person detaches."""
        from termdrive.api.attaching import attach

        attach(self._link)

    def detach(self) -> Status:
        return self._link.status(self._link.call("detach"))

    # Its life

    def stop(self) -> Status:
        """End it, and all that it started. Its `draft` is kept, and `resume` puts it back."""
        from termdrive.sessions import lifecycle

        with self._link.stored() as (store, record):
            lifecycle.stop(store, record.key)
            return status_without_runner(store, record)

    def resume(
        self, env: Mapping[str, str] | None = None, timeout: float = START_SECONDS
    ) -> Status:
        """Reopen a stopped or crashed session on the same conversation, with its queue."""
        from termdrive.api.launching import warn
        from termdrive.sessions.lifecycle import Launch

        with self._link.stored() as (store, record):
            if record.memory.get("arriving"):
                raise TermdriveError(
                    f"{self.name!r} is only half handed off; run the handoff again where it was."
                )
            Launch(store, record.spec, os.environ if env is None else env, warn).start(
                record, timeout
            )
        return self.status()

    def remove(self, force: bool = False) -> None:
        from termdrive.sessions import lifecycle

        status = None if force else self.status()
        if status and status.state is not State.EXITED:
            raise TermdriveError(f"{self.name!r} is running; stop it first, or use --force.")
        if status and status.pending:
            raise TermdriveError(
                f"{self.name!r} has pending messages; resume it, cancel them, or use --force."
            )
        with self._link.stored() as (store, record):
            lifecycle.remove(store, record.key)

    def fork(
        self,
        at: str | None = None,
        strategy: str = "auto",
        *,
        agent: str | None = None,
        summary: bool = False,
        **options: "Unpack[LaunchOptions]",
    ) -> "Session":
        """Branch the conversation, at its tip or at a message, into a new running session."""
        from termdrive.api.forking import fork, plan

        self.transcript(limit=1)
        return fork(self._link, plan(self._link, at, agent, options), strategy, summary, options)

    def fork_strategies(
        self, at: str | None = None, *, agent: str | None = None, **options: "Unpack[LaunchOptions]"
    ) -> list[str]:
        """Those that `fork` could take with these arguments."""
        from termdrive.api.forking import plan

        self.transcript(limit=1)
        return plan(self._link, at, agent, options).strategies

    def handoff(self, to: str, cwd: str | None = None) -> Status:
        """Move the session to another machine over ssh, and return its status there."""
        from termdrive.api.handoff import hand_off

        return hand_off(self, self._link, to, cwd)


def _mode(mode: str | None) -> str | None:
    return mode and (find_choice(mode, MODES) or mode)


def connect(name: str) -> Session:
    """A session that exists, running or not."""
    with Store(Home.find()) as store:
        record = store.named(name)
    return Session(Link(store.home, record.key, record.name))


def ls() -> list[Status]:
    with Store(Home.find()) as store, ExitStack() as stack:
        # Every runner is asked before any is read, so that they all work at once.
        records = store.sessions()
        channels = {r.key: stack.enter_context(Channel(r)) for r in records if r.run}
        trouble: dict[int, TermdriveError] = {}
        for key, channel in channels.items():
            try:
                channel.request("status", onlooker=True)
            except TermdriveError as error:
                trouble[key] = error
        found = []
        for record in records:
            status = None
            if record.key in channels.keys() - trouble.keys():
                with suppress(SessionExited):
                    status = with_terminal(
                        Status.from_json(channels[record.key].response()), record
                    )
            status = status or status_without_runner(store, record)
            if not isinstance(hung := trouble.get(record.key), SessionExited | None):
                status = replace(status, state=State.BUSY, error=str(hung))
            found.append(status)
        return found
