"""Finds a session's last reply, whoever gave the prompt."""

from collections.abc import Iterator
from dataclasses import replace

from termdrive.api import life
from termdrive.api.link import Link
from termdrive.api.message import Message
from termdrive.errors import TermdriveError
from termdrive.sessions import tallies
from termdrive.sessions.history import History
from termdrive.values import Delivery, Entry, Outcome, Receipt, Reply, State

_PAGE = 100


def last_reply(link: Link) -> Reply:
    """Of the last turn that has ended. If that failed, this raises as a wait for it would."""
    life.sync(link)
    is_at_work = life.status(link).state in (State.BUSY, State.NEEDS_INPUT)
    with link.opened() as (store, stored):
        messages = {m.entry: m for m in store.latest_messages(stored.key, _PAGE) if m.entry}
        for number, (prompt, words) in enumerate(_turns(History(store, stored.key))):
            ours = messages.get(prompt.id)
            if ours and ours.outcome:
                return Message(link, tallies.fill_in(store, stored.key, ours)).reply()
            if words and not ours and not (is_at_work and number == 0):
                typed = Receipt(prompt.id, prompt.text, Delivery.ACCEPTED, entry=prompt.id)
                typed = replace(typed, outcome=Outcome.COMPLETED, reply=words)
                return Message(link, tallies.fill_in(store, stored.key, typed)).reply()
    advice = "--wait waits for it" if is_at_work else "`termdrive send` gives it a prompt"
    raise TermdriveError(f"{link.name!r} has no reply yet; {advice}.")


def _turns(history: History) -> Iterator[tuple[Entry, str]]:
    """Newest first: each prompt, with all that the model said after its last tool."""
    words, is_whole, before = list[str](), False, None
    while page := history.page(_PAGE, before):
        before = page[0].id
        for entry in (entry for entry in reversed(page) if not entry.historical):
            if entry.role == "user":
                yield entry, "\n\n".join(reversed(words))
                words, is_whole = [], False
            elif entry.role == "tool":
                is_whole = True
            elif entry.role == "assistant" and not is_whole:
                words.append(entry.text)
