"""`run`: one prompt from start to exit, with a result and records however it ends."""

import json
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from termdrive.api import life
from termdrive.api.launching import first_memory, launch
from termdrive.api.link import Deadline, Link
from termdrive.api.message import Message, new_id, send, send_command
from termdrive.api.options import LaunchOptions, specify
from termdrive.api.removing import remove
from termdrive.errors import NeedsInput, SessionExited, TermdriveError, TimedOut, UsageError
from termdrive.home import LOG
from termdrive.sessions import artifacts, tallies
from termdrive.sessions.channel import Abandoned
from termdrive.sessions.status import needs_input
from termdrive.sessions.store import Store, StoredSession
from termdrive.spec import check_prompt
from termdrive.values import Delivery, Json, Outcome, Receipt, Usage

_FLAG_FOR = {
    "trust": "Run again with --trust accept.",
    "resume": "Run again with --large-resume summary or full.",
    "permission": "Run again with --permissions allow or reject.",
    "question": "Run again with --questions decline.",
    "plan": "Run again in another --mode, or with --questions decline.",
}
_HURRIED_STOP_SECONDS = 0.5


def unsent(text: str) -> Receipt:
    """The result of a run that never got as far as its prompt."""
    return Receipt(new_id(), text, Delivery.CANCELLED, usage=Usage(), denied_tools=[])


class Run:
    def __init__(
        self,
        options: LaunchOptions,
        deadline: Deadline,
        folder: str | Path | None = None,
        on_event: Callable[[Json], object] | None = None,
    ) -> None:
        self._options, self._deadline, self._on_event = options, deadline, on_event
        self._folder = None if folder is None else Path(folder).expanduser().absolute()
        self._message: Message | None = None
        self._follower: threading.Thread | None = None
        self._tallied, self._is_fresh = 0, True
        self._receipt = unsent("")
        self.result: Json = asdict(self._receipt) | {"error": None}
        """What `--json` prints."""
        if self._folder:
            artifacts.prepare(self._folder)

    def perform(self, agent: str, text: str, is_command: bool = False) -> Message:
        self._receipt = unsent(check_prompt(text))
        link = self._launch(agent)
        try:
            message = self._converse(link, text, is_command)
            self._stop(link)
        except BaseException as caught:
            error = self._explained(caught)
            self._stop(link)
            self._finish(link, error)
            raise error from None
        self._finish(link, None)
        message.receipt = self._receipt
        return message

    def _launch(self, agent: str) -> Link:
        options, left = self._options, self._deadline.left
        order = specify(agent, options, {"unattended": True})
        if order.asked.prompt or "--" in order.asked.opening:
            raise UsageError("The agent's arguments hold a second prompt; give only one.")
        self._is_fresh = order.asked.conversation is None
        if left is not None:
            options = options | {
                "start_timeout": min(options.get("start_timeout") or math.inf, left)
            }
        memory = replace(
            first_memory(order, options), artifacts=str(self._folder) if self._folder else None
        )
        return launch(order.spec, options, owned=True, memory=memory, on_failure=self._keep)

    def _converse(self, link: Link, text: str, is_command: bool) -> Message:
        deadline = self._deadline
        life.sync(link)  # A conversation that goes on has a past, which is not this run's.
        with link.opened() as (store, stored):
            self._tallied, after = tallies.last(store, stored.key), store.last_event(stored.key)
            if stored.memory.conversation and self._is_fresh:
                store.note_run_conversation(stored.memory.conversation)
        if self._on_event:
            self._follower = threading.Thread(target=self._follow, args=(link, after), daemon=True)
            self._follower.start()
        if is_command:
            name, *arguments = text.split(None, 1)
            self._message = send_command(link, name, "".join(arguments), deadline.left)
        else:
            self._message = send(link, text, timeout=deadline.left)
        self._message.wait(deadline)
        if is_command and (dialog := life.status(link).dialog):
            raise needs_input(link.name, dialog, {"dialog": asdict(dialog)})
        return self._message

    def _follow(self, link: Link, after: int) -> None:
        assert self._on_event
        with suppress(TermdriveError):
            for event in life.events(link, after, follow=True):
                self._on_event(event)

    def _explained(self, error: BaseException) -> BaseException:
        """The advice for a session that lives on does not hold here."""
        timeout = self._deadline.timeout
        if isinstance(error, NeedsInput):
            dialog = error.dialog
            advice = _FLAG_FOR.get(dialog.kind, "Use `termdrive start`, and answer it.")
            text = f"A dialog needs an answer, so the run was stopped.\n{dialog.describe(None)}"
            return NeedsInput(f"{text}\n{advice}", {"dialog": asdict(dialog)})
        if isinstance(error, TimedOut):
            text = str(error).rstrip(".") if timeout is None else f"No reply after {timeout:g} s"
            return TimedOut(f"{text}, so the run was stopped; nothing is pending.")
        if isinstance(error, SessionExited) and not self._options.get("name"):
            return SessionExited(f"{str(error).partition('; `termdrive resume')[0]}.")
        return error

    def _stop(self, link: Link) -> None:
        if self._message:
            self.result = asdict(self._message.receipt) | {"error": None}
        life.stop(link, _HURRIED_STOP_SECONDS if self._deadline.left == 0 else None)

    def conclude(self, **ending: object) -> Json:
        """The result with the caller's own last word on it, in the artifacts too."""
        self.result |= ending
        if self._folder:
            artifacts.write(self._folder / "result.json", [json.dumps(self.result)])
        return self.result

    def _finish(self, link: Link, error: BaseException | None) -> None:
        try:
            if self._follower:
                self._follower.join()
            if self._message:
                with suppress(TermdriveError):  # Or a later `resume` would send it by surprise.
                    self._message.cancel()
                self._receipt = self._message.refresh().receipt
                if self._receipt.state is Delivery.ACCEPTED and not self._receipt.outcome:
                    self._receipt = replace(self._receipt, outcome=Outcome.INTERRUPTED, reply="")
            with suppress(TermdriveError):
                if error:  # The runner may have had no time to.
                    life.catch_up(link)
            with link.opened() as (store, stored):
                self._keep(store, stored, error)
        finally:
            if not self._options.get("name") and (kept := remove(link)):
                life.warn(kept)

    def _keep(self, store: Store, stored: StoredSession, error: BaseException | None) -> None:
        self._receipt = tallies.fill_in(store, stored.key, self._receipt, self._tallied)
        cause = None if error is None else str(error) or "It was interrupted."
        dialog = (getattr(error, "data", None) or {}).get("dialog")
        self.result = (
            asdict(self._receipt) | {"error": cause} | ({"dialog": dialog} if dialog else {})
        )
        if worktree := stored.memory.worktree:
            self.result |= {"worktree": worktree.path, "branch": worktree.branch}
        folder = self._folder
        if error and not isinstance(error, Abandoned):
            folder = folder or artifacts.folder_for_a_failure(store.home.failed_runs, stored.name)
            self.result["log"] = str(folder / LOG)
            error.add_note(f"Its log is {folder / LOG}, beside its other records.")
        if folder:
            artifacts.save(store, stored.key, folder, cause)
            artifacts.write(folder / "result.json", [json.dumps(self.result)])
        if isinstance(error, TermdriveError):
            error.data = self.result
