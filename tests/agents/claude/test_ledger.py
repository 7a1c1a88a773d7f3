"""Orders of hooks and transcript lines that the real Claude gives only on a loaded machine."""

import pytest

from termdrive import Delivery, Entry, Outcome, Receipt
from termdrive.agents.claude.ledger import Ledger, Sent
from termdrive.agents.claude.prose import prepare
from termdrive.agents.claude.story import Stop
from termdrive.agents.claude.transcript import Kind, Line
from termdrive.core.queue import Queue
from termdrive.core.turn import Turn


def line(kind, text, at):
    return Line(kind, text, Entry(f"at-{at}", "user", text), is_complete=True, at=at)


def stop(reply, at):
    return Stop(at, Outcome.COMPLETED, reply)


def ending(queue, id):
    return queue.get(id).outcome, queue.get(id).reply


@pytest.fixture
def queue():
    return Queue([Receipt(id, id, Delivery.WRITING) for id in ("one", "two")], lambda _: None)


@pytest.fixture
def ledger(queue):
    """In the turn of the message `one`."""
    ledger = Ledger(queue, Turn(queue.answer))
    ledger.expect(Sent("one", prepare("one"), 9.9))
    ledger.prompted("one", 10.0)
    ledger.read(line(Kind.PROMPT, "one", 10.0))
    return ledger


def test_a_lone_reply_ends_the_turn_before_it_is_saved_and_any_other_waits(ledger, queue):
    ledger.stopped(stop("last", 11))
    assert not ledger.quiet(11, 11.01, lone_reply=lambda: False)
    assert ledger.quiet(11, 11.02, lone_reply=lambda: True)
    assert (ending(queue, "one"), ledger.is_behind) == (("completed", "last"), True)
    ledger.read(line(Kind.REPLY, "last", 10.9))
    assert not ledger.is_behind


def test_a_turn_escaped_before_any_output_does_not_get_the_reply_before(ledger, queue):
    ledger.stopped(stop("same", 10.1))
    ledger.quiet(10.1, 10.11, lone_reply=lambda: True)
    ledger.expect(Sent("two", prepare("two"), 10.12))
    ledger.prompted("two", 10.15)
    ledger.shown(10.16)
    ledger.read(line(Kind.REPLY, "same", 10.09))
    ledger.read(line(Kind.PROMPT, "two", 10.14))
    assert ledger.quiet(10.5, 11)
    assert ending(queue, "two") == ("interrupted", "")


def test_two_turns_that_end_before_either_is_saved_keep_their_own_replies(ledger, queue):
    ledger.expect(Sent("two", prepare("two"), 10.2, steer=True))
    ledger.stopped(stop("first", 11))
    ledger.prompted("two", 11.01)
    ledger.stopped(stop("second", 11.05))
    assert not ledger.quiet(11.06, 11.07, lone_reply=lambda: True)
    for kind, text, at in (
        (Kind.REPLY, "first", 10.9),
        (Kind.PROMPT, "two", 11.02),
        (Kind.REPLY, "second", 11.04),
    ):
        ledger.read(line(kind, text, at))
    assert ledger.quiet(11.06, 11.2)
    assert [ending(queue, id)[1] for id in ("one", "two")] == ["first", "second"]


def test_a_prompt_that_claude_queued_behind_a_turn_of_its_own_gets_its_own_reply(ledger, queue):
    ledger.expect(Sent("two", prepare("two"), 10.12))
    ledger.prompted("two", 10.15)
    ledger.stopped(stop("of the other turn", 14.0))
    ledger.read(line(Kind.PROMPT, "two", 14.1))
    ledger.stopped(stop("its own", 15.0))
    ledger.read(line(Kind.REPLY, "its own", 14.9))
    assert ledger.quiet(15.0, 15.1)
    assert ending(queue, "two") == ("completed", "its own")
