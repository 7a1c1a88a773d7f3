"""A message that was sent, and waiting for its reply."""

from dataclasses import asdict

from termdrive.api.link import Link, at_rest
from termdrive.errors import (
    DeliveryUnknown,
    SessionExited,
    TermdriveError,
    TimedOut,
    TurnFailed,
)
from termdrive.sessions import states
from termdrive.sessions.status import needs_input
from termdrive.values import Delivery, Dialog, Outcome, Reason, Receipt, Reply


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

    def wait(self, timeout: float | None = None, keep: bool = False) -> Reply:
        """The reply to this very message. A timeout cancels it if still held, unless `keep`."""
        try:
            result = self._link.call("outcome", id=self.id, timeout=timeout, keep=keep)
        except SessionExited:
            if states.is_open(self.refresh().receipt):
                raise
            return self._reply()
        self.receipt = Receipt.from_json(result["receipt"])
        self._link.dialog = result["dialog"] and result["dialog"]["id"]
        if result["timed_out"]:
            raise TimedOut(f"No reply after {timeout:g} s; {self._fate()}.", asdict(self.receipt))
        if result["dialog"]:
            data = asdict(self.receipt) | {"dialog": result["dialog"]}
            note = f"; {self.id} stays held until then" if self.state is Delivery.HELD else ""
            raise needs_input(self._link.name, Dialog(**result["dialog"]), data, note)
        return self._reply()

    def cancel(self) -> "Message":
        """Withdraw it, if it has not been written."""
        try:
            self.receipt = Receipt.from_json(self._link.call("cancel", id=self.id))
        except SessionExited:
            with self._link.stored() as (store, record), store.transaction():
                message = states.require(store.message(record.key, self.id), self.id)
                self.receipt = states.withdraw(message)
                store.put_message(record.key, self.receipt)
        return self

    def retry(self) -> "Message":
        """Send an `unknown` or `failed` message again."""
        self.receipt = Receipt.from_json(self._link.call("retry", id=self.id))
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

    def _reply(self) -> Reply:
        receipt = self.check().receipt
        if receipt.outcome is Outcome.INTERRUPTED:
            raise TurnFailed("The turn was interrupted before it had a reply.", asdict(receipt))
        if receipt.outcome is Outcome.FAILED:
            raise TurnFailed(f"The turn failed: {receipt.reply}", asdict(receipt))
        return Reply(self.id, receipt.reply or "")

    def _fate(self) -> str:
        if self.state is Delivery.CANCELLED:
            return f"the message was still held ({self.receipt.detail}), so it is cancelled"
        if self.state is Delivery.ACCEPTED:
            return "the message was accepted, and its turn is still running"
        return f"the message is still pending ({self.reason or self.state})"


def find(link: Link, id: str) -> Receipt:
    try:
        return Receipt.from_json(link.call("message", id=id))
    except SessionExited:
        with link.stored() as (store, record):
            return at_rest(states.require(store.message(record.key, id), id))
