"""A session, as a program sees it."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self, Unpack

from termdrive.api import life
from termdrive.api.link import Deadline, Link
from termdrive.api.message import Message, OnDialog, check_command, find, send, send_command
from termdrive.api.options import LaunchOptions
from termdrive.codec import decode
from termdrive.errors import TermdriveError, UsageError
from termdrive.sessions import requests
from termdrive.sessions.history import History
from termdrive.spec import MODES, find_choice
from termdrive.values import (
    Control,
    Entry,
    Frame,
    Json,
    Model,
    Reply,
    State,
    Status,
)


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
        timeout: float | None = None,
    ) -> Message:
        """Store a message. Returns once it is accepted, queued or held, or after `timeout`."""
        if mode:
            self._refuse_own_tools()
        return send(self._link, text, when, id, _mode(mode), expire, timeout)

    def ask(
        self,
        text: str,
        when: str = "queue",
        timeout: float | None = None,
        *,
        on_dialog: OnDialog | None = None,
    ) -> Reply:
        """Send, and wait for the reply. `on_dialog` returns the answer to each dialog."""
        deadline = Deadline(timeout)
        return self.send(text, when, timeout=timeout).wait(deadline, on_dialog=on_dialog)

    def message(self, id: str) -> Message:
        return Message(self._link, find(self._link, id))

    def reply(
        self, id: str | None = None, wait: bool = False, timeout: float | None = None
    ) -> Reply:
        """The last reply, or that to the message `id`. With `wait`, once it has come."""
        from termdrive.api.replies import last_reply

        if id is not None:
            message = self.message(id)
            if wait:
                message.wait(timeout, keep=True)
            return message.tally().reply()
        if wait and self.status().state is not State.EXITED:
            self.wait(timeout)
        return last_reply(self._link)

    def wait(self, timeout: float | None = None) -> Status:
        """Until the agent is idle with nothing pending. Raises if its last turn failed."""
        from termdrive.api.waiting import wait

        return wait(self._link, timeout)

    # Looking

    def status(self) -> Status:
        return life.status(self._link)

    def screen(self) -> str:
        return self._link.call(requests.GetScreen())

    def frame(self, after: Frame | None = None, timeout: float | None = None) -> Frame:
        """The screen in colour, once it differs from `after` or the time is up."""
        return self._link.call(requests.AwaitFrame(after.digest if after else None, timeout))

    def record(self, path: str | Path) -> None:
        """Save the screen with its styles, and a `.json` beside it."""
        from termdrive.recordings import save

        if Path(path).suffix != ".ansi":
            raise UsageError("The file's name must end in .ansi; its .json goes beside it.")
        save(Path(path), self._link.call(requests.CaptureScreen()))

    def transcript(self, limit: int | None = None, before: str | None = None) -> list[Entry]:
        """Oldest first: all of it, or the last `limit` entries before the one with that id."""
        if limit is not None and limit < 1:
            raise UsageError("The limit must be 1 or more.")
        life.sync(self._link)
        with self._link.opened() as (store, stored):
            return History(store, stored.key).page(limit and min(limit, sys.maxsize), before)

    def follow(self, limit: int | None = None, timeout: float | None = None) -> Iterator[Entry]:
        """The transcript, and then each entry as it comes or changes, until `events` would end."""
        after = self.status().last_event
        past = {entry.id: entry for entry in self.transcript(limit)}
        yield from past.values()
        for event in self.events(after, follow=True, timeout=timeout):
            entry = decode(Entry, event["entry"]) if event["type"] == "entry" else None
            if entry and past.get(entry.id) != entry:
                past[entry.id] = entry
                yield entry

    def events(
        self, after: int = 0, follow: bool = False, timeout: float | None = None
    ) -> Iterator[Json]:
        """Those numbered above `after`. Following ends on exit, or after `timeout` s of quiet."""
        return life.events(self._link, after, follow, timeout)

    def diff(self) -> list[Json]:
        """What has changed since the session began, by git: each `file` with its `patch`."""
        from termdrive.git.changes import changes

        stored = self._link.load()
        return changes(stored.folder, self._link.home.session(stored.key), stored.created_at)

    def models(self) -> list[Model]:
        return self._link.call(requests.GetModels())

    def draft(self) -> str | None:
        """All of the person's draft. `status` has it as the screen shows it."""
        return self._link.call(requests.ReadDraft())

    # Acting

    def answer(
        self,
        *options: str | int,
        text: str | None = None,
        dialog: str | None = None,
        remember: bool = False,
    ) -> Status:
        """Answer the `dialog` with that id: by label, by number from 1, or with `once`,
        `always` or `reject`."""
        from termdrive.api.answering import answer

        return answer(self._link, [str(option) for option in options], text, dialog, remember)

    def interrupt(self, timeout: float | None = None) -> bool:
        """End the running turn. False if there was none."""
        return self._link.call(requests.Interrupt(timeout))

    def set(
        self,
        model: str | None = None,
        effort: str | None = None,
        mode: str | None = None,
        force: bool = False,
    ) -> list[Control]:
        """Change this session only. With `force`, a model that is not on offer is kept too."""
        given = {"model": model, "effort": effort, "mode": _mode(mode)}
        if not (settings := {name: value for name, value in given.items() if value}):
            raise UsageError("Give a model, an effort or a mode to set.")
        if mode:
            self._refuse_own_tools()
        return self._link.call(requests.Set(settings, force))

    def _refuse_own_tools(self) -> None:
        from termdrive.api.answering import refuse_own_tools

        refuse_own_tools(self._link, "change its mode")

    def command(
        self, name: str, arguments: str = "", wait: bool = False, timeout: float | None = None
    ) -> str:
        """Run a slash command, and return what it printed or, with `wait`, its turn's reply."""
        if wait:
            deadline = Deadline(timeout)
            return send_command(self._link, name, arguments, timeout).wait(deadline).text
        return self._link.call(
            requests.RunCommand(check_command(name, arguments), arguments, timeout)
        )

    def compact(self) -> str:
        return self._link.call(requests.Compact())

    def clear(self, draft: str) -> str:
        """Discard the draft if it still is `draft()` or `status().draft`. Returns all of it."""
        return self._link.call(requests.Clear(draft))

    def rollback(self, before: str, files: bool = False) -> Status:
        """Drop a user message and all after it, and make its text the draft."""
        return self._link.call(requests.Rollback(before, files))

    def attach(self) -> int | None:
        """Show the session in this terminal, and reopen it first if it has exited.

        Returns None once the person has detached, or the exit status if the agent has ended.
        """
        from termdrive.api.attaching import attach

        return attach(self._link)

    def detach(self) -> Status:
        return self._link.call(requests.Detach())

    # Its life

    def stop(self) -> Status:
        """End it, and all that it started. Its `draft` is kept, and `resume` puts it back."""
        return life.stop(self._link)

    def resume(
        self, env: Mapping[str, str] | None = None, timeout: float = life.START_SECONDS
    ) -> Status:
        """Reopen a stopped or crashed session on the same conversation, with its queue."""
        return life.resume(self._link, env, timeout)

    def remove(self, force: bool = False) -> str | None:
        """Returns what is kept of its worktree, where and why. `force` loses none of that."""
        from termdrive.api.removing import remove

        status = None if force else self.status()
        if status and status.state is not State.EXITED:
            raise TermdriveError(f"{self.name!r} is running; stop it first, or use --force.")
        if status and status.pending:
            raise TermdriveError(
                f"{self.name!r} has pending messages; resume it, cancel them, or use --force."
            )
        return remove(self._link)

    def fork(
        self,
        at: str | None = None,
        strategy: str = "auto",
        *,
        agent: str | None = None,
        summary: bool = False,
        draft: bool = True,
        **options: Unpack[LaunchOptions],
    ) -> "Session":
        """Branch the conversation, at its tip or at a message, into a new running session.

        At a user's message, its text becomes the child's draft, unless `draft` is False.
        """
        from termdrive.api.forking import fork, plan

        chosen = plan(self._link, at, agent, options)
        chosen = chosen if draft else replace(chosen, draft=None)
        return Session(fork(self._link, chosen, strategy, summary, options))

    def fork_strategies(
        self, at: str | None = None, *, agent: str | None = None, **options: Unpack[LaunchOptions]
    ) -> list[str]:
        """Those that `fork` could take with these arguments."""
        from termdrive.api.forking import plan

        return plan(self._link, at, agent, options).strategies

    def handoff(self, to: str, cwd: str | None = None) -> Status:
        """Move the session to another machine over ssh, and return its status there."""
        from termdrive.api.handoff import hand_off

        return hand_off(self._link, to, cwd)


def _mode(mode: str | None) -> str | None:
    return mode and (find_choice(mode, MODES) or mode)


def wait_any(sessions: Iterable[Session], timeout: float | None = None) -> Session:
    """The first that is done, needs input or has exited. Its `status` tells which."""
    from termdrive.api.waiting import first_ready

    sessions = list(sessions)
    return sessions[first_ready([session._link for session in sessions], timeout)]
