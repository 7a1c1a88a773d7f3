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
    return Line(kind, text, Entry(f"at-{at}", "user", text), at=at)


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


def test_a_lone_reply_that_is_saved_leaves_nothing_to_wait_for(ledger):
    ledger.read(line(Kind.REPLY, "last", 10.9))
    ledger.stopped(stop("last", 11))
    assert ledger.quiet(11, 11.01, lone_reply=lambda: True)
    assert not ledger.is_behind


def test_a_block_that_ends_like_the_last_is_not_taken_for_it(ledger, queue):
    ledger.read(line(Kind.REPLY, "All done.", 10.8))
    ledger.stopped(stop("done.", 11))
    assert not ledger.quiet(11, 12)
    ledger.read(line(Kind.REPLY, "done.", 10.9))
    ledger.read(line(Kind.STOP_HEARD, "", 11.01))
    assert ledger.quiet(11, 12)
    assert ending(queue, "one") == ("completed", "All done.\n\ndone.")


def test_a_stop_that_a_hook_overruled_proves_nothing_of_the_next(ledger, queue):
    ledger.stopped(stop("Not done.", 10.5))
    ledger.stopped(stop("done.", 11), continued=True)
    ledger.read(line(Kind.REPLY, "Not done.", 10.4))
    ledger.read(line(Kind.NUDGE, "", 10.51))
    ledger.read(line(Kind.STOP_HEARD, "", 10.52))
    assert not ledger.quiet(11, 11.01)
    ledger.read(line(Kind.REPLY, "done.", 10.9))
    ledger.read(line(Kind.STOP_HEARD, "", 11.01))
    assert ledger.quiet(11, 11.02)
    assert ending(queue, "one") == ("completed", "done.")


def test_the_row_that_the_sdk_named_last_makes_a_reply_whole(ledger, queue):
    first, last = line(Kind.REPLY, "same", 10.8), line(Kind.REPLY, "same", 10.9)
    ledger.last_reply_row = last.entry.id
    ledger.stopped(stop("same", 11))
    ledger.read(first)
    assert not ledger.quiet(11, 11.01)
    ledger.read(last)
    assert ledger.quiet(11, 11.02)
    assert ending(queue, "one") == ("completed", "same\n\nsame")


def test_a_reply_with_no_sign_of_its_end_is_told_once_claude_would_have_saved_more(ledger, queue):
    ledger.read(line(Kind.REPLY, "last", 10.9))
    ledger.stopped(stop("last", 11))
    assert not ledger.quiet(11, 12.9)
    assert ledger.quiet(11, 13)
    assert ending(queue, "one") == ("completed", "last")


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
        (Kind.STOP_HEARD, "", 11.055),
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
    ledger.read(line(Kind.STOP_HEARD, "", 15.0))
    assert ledger.quiet(15.0, 15.1)
    assert ending(queue, "two") == ("completed", "its own")
