"""A message that was sent, and waiting for its reply."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict

from termdrive.api import life
from termdrive.api.link import Deadline, Link, at_rest
from termdrive.core.message import is_open, require, reword, withdraw
from termdrive.errors import (
    DeliveryUnknown,
    NeedsInput,
    NoSuchSession,
    SessionExited,
    TermdriveError,
    TimedOut,
    TurnFailed,
    UsageError,
)
from termdrive.sessions.requests import (
    AwaitReply,
    Cancel,
    Edit,
    GetMessage,
    Request,
    Retry,
    Send,
    SendCommand,
)
from termdrive.sessions.status import needs_input
from termdrive.spec import check_prompt, one_of
from termdrive.values import Delivery, Dialog, Outcome, Reason, Receipt, Reply, Usage, When

OnDialog = Callable[[Dialog], str | int | Sequence[str | int] | Mapping[str, object] | None]
"""Returns an option, several, or a dict with `options` and `text`."""


class Message:
    """Its attributes are as of the last call on it; `refresh` reads them again."""

    def __init__(self, link: Link, receipt: Receipt) -> None:
        self._link = link
        self.receipt = receipt

    def __repr__(self) -> str:
        return f"<Message {self.id} {self.state}{f' ({self.reason})' if self.reason else ''}>"

    @property
    def id(self) -> str:
        return self.receipt.id

    @property
    def state(self) -> Delivery:
        return self.receipt.state

    @property
    def reason(self) -> Reason | None:
        return self.receipt.reason

    @property
    def altered(self) -> list[str]:
        return self.receipt.altered

    def refresh(self) -> "Message":
        self.receipt = find(self._link, self.id)
        return self

    def wait(
        self,
        timeout: float | Deadline | None = None,
        keep: bool = False,
        on_dialog: OnDialog | None = None,
    ) -> Reply:
        """The reply to this very message. A timeout cancels it if still held, unless `keep`.

        `on_dialog` gets each dialog on the way, and returns its answer, or None to raise.
        """
        deadline = timeout if isinstance(timeout, Deadline) else Deadline(timeout)
        while True:
            try:
                return self._wait(deadline, keep)
            except NeedsInput as asking:
                if on_dialog is None or (choice := on_dialog(asking.dialog)) is None:
                    raise
                from termdrive.api.answering import answer_unless_closed

                answer_unless_closed(self._link, asking.dialog, choice)

    def _wait(self, deadline: Deadline, keep: bool) -> Reply:
        try:
            result = self._link.call(AwaitReply(self.id, deadline.left, keep))
        except SessionExited:
            if is_open(self.refresh().receipt):
                raise
            return self.reply()
        self.receipt = result.receipt
        if result.timed_out:
            text = f"No reply after {deadline.timeout:g} s; {self._fate()}."
            raise TimedOut(text, asdict(self.receipt))
        if result.dialog:
            data = asdict(self.receipt) | {"dialog": asdict(result.dialog)}
            note = f"; {self.id} stays held until then" if self.state is Delivery.HELD else ""
            raise needs_input(self._link.name, result.dialog, data, note)
        return self.reply()

    def tally(self) -> "Message":
        """Fill in the receipt's `usage`, `denied_tools` and `conversation`."""
        from termdrive.sessions.tallies import fill_in

        life.sync(self._link)
        receipt = self.refresh().receipt
        with self._link.opened() as (store, stored):
            self.receipt = fill_in(store, stored.key, receipt)
        return self

    def cancel(self) -> "Message":
        """Withdraw it, if it has not been written."""
        return self._change(Cancel(self.id), withdraw)

    def edit(self, text: str) -> "Message":
        """Give a held message another text. It keeps its place in the queue."""
        return self._change(Edit(self.id, check_prompt(text)), lambda held: reword(held, text))

    def _change(self, request: Request[Receipt], move: Callable[[Receipt], Receipt]) -> "Message":
        try:
            self.receipt = self._link.call(request)
        except SessionExited:
            with self._link.opened() as (store, stored), store.transaction():
                self.receipt = move(require(store.message(stored.key, self.id), self.id))
                store.reword(stored.key, self.receipt)
                store.announce()
        return self

    def retry(self) -> "Message":
        """Send an `unknown` or `failed` message again, or one that the account has held."""
        self.receipt = self._link.call(Retry(self.id))
        return self

    def check(self) -> "Message":
        """Raise if it is known not to be on its way."""
        receipt = self.receipt
        if self.state in (Delivery.UNKNOWN, Delivery.FAILED, Delivery.CANCELLED):
            kinds = {Reason.NO_EVIDENCE: DeliveryUnknown, Reason.DROPPED: DeliveryUnknown}
            error = {**kinds, Reason.EXPIRED: TimedOut}.get(self.reason or Reason.REFUSED)
            detail = f" ({receipt.detail.splitlines()[0].rstrip('.')})" if receipt.detail else ""
            text = f"Message {self.id} is {self.state}{detail}: {self.explanation}."
            raise (error or TermdriveError)(text, asdict(receipt))
        return self

    @property
    def explanation(self) -> str | None:
        """The reason in words, with the way out."""
        return self.reason and self.reason.explain(self._link.name, self.id)

    def reply(self) -> Reply:
        """As the receipt has it. Raises if there is none."""
        receipt = self.check().receipt
        if receipt.state is Delivery.HELD:
            raise TurnFailed(f"Message {self.id} stays held: {self.explanation}.", asdict(receipt))
        if receipt.outcome is Outcome.INTERRUPTED:
            raise TurnFailed("The turn was interrupted before it had a reply.", asdict(receipt))
        if receipt.outcome is Outcome.FAILED:
            raise TurnFailed(f"The turn failed: {receipt.reply}", asdict(receipt))
        if receipt.outcome is None:
            raise TermdriveError(f"Message {self.id} has no reply yet; --wait waits for it.")
        return Reply(self.id, receipt.reply or "", self._usage)

    def _usage(self) -> Usage | None:
        with suppress(NoSuchSession):
            return self.receipt.usage or self.tally().receipt.usage
        return None

    def _fate(self) -> str:
        if self.state is Delivery.CANCELLED:
            return f"the message was still held ({self.receipt.detail}), so it is cancelled"
        if self.state is Delivery.ACCEPTED:
            return "the message was accepted, and its turn is still running"
        return f"the message is still pending ({self.reason or self.state})"


def send(
    link: Link,
    text: str,
    when: str = "queue",
    id: str | None = None,
    mode: str | None = None,
    expire: float | None = None,
    timeout: float | None = None,
) -> Message:
    if id is not None and not (0 < len(id) <= 200 and id.isprintable()):
        raise UsageError("A message id has 1 to 200 printable characters; choose another.")
    if expire is not None and not 0 <= expire < float("inf"):
        raise UsageError("The time to expire must be 0 seconds or more.")
    id, time_to_send = id or new_id(), When(one_of("time to send", when, When))
    try:
        return Message(
            link, link.call(Send(id, check_prompt(text), time_to_send, mode, expire, timeout))
        )
    except (SessionExited, TimedOut) as error:
        with link.opened() as (store, stored):
            kept = store.message(stored.key, id)
        if kept is None:
            raise
        advice = f"Message {id} is stored, so do not send it again."
        raise type(error)(f"{error} {advice}", asdict(kept)) from None


def send_command(link: Link, name: str, arguments: str, timeout: float | None) -> Message:
    request = SendCommand(new_id(), check_command(name, arguments), arguments, timeout)
    return Message(link, link.call(request))


def check_command(name: str, arguments: str) -> str:
    name = name.removeprefix("/")
    if not name or not all(char.isalnum() or char in "_:.-/" for char in name):
        raise UsageError(f"{name!r} is not a command's name; give its arguments apart.")
    check_prompt(f"{name} {arguments}")
    return name


def new_id() -> str:
    return f"m-{os.urandom(6).hex()}"


def find(link: Link, id: str) -> Receipt:
    try:
        return link.call(GetMessage(id))
    except SessionExited:
        with link.opened() as (store, stored):
            return at_rest(require(store.message(stored.key, id), id))
