"""Orders of hooks and transcript lines that the real Claude gives only on a loaded machine."""

from unittest.mock import Mock

import pytest

from termdrive.agents.claude.ledger import Ledger, Sent
from termdrive.agents.claude.prose import prepare
from termdrive.agents.claude.transcript import Kind, Line
from termdrive.values import Entry, Outcome


def line(kind, text, at):
    return Line(kind, Entry(f"at-{at}", "user" if kind is Kind.PROMPT else "assistant", text), at)


@pytest.fixture
def report():
    return Mock()


@pytest.fixture
def ledger(report):
    """In a second turn, with the reply of the first not yet read from the transcript."""
    ledger = Ledger(report)
    ledger.prompted("one", 10.0)
    ledger.stopped(Outcome.COMPLETED, "same", 10.1, False)
    ledger.conclude(10.11)
    ledger.expect(Sent("second", prepare("two"), 10.12))
    ledger.prompted("two", 10.15)
    return ledger


def test_the_same_reply_to_the_turn_before_does_not_count_as_saved(ledger):
    ledger.stopped(Outcome.COMPLETED, "same", 10.2, False)
    ledger.read(line(Kind.REPLY, "same", 10.09))
    assert ledger.unsaved_reply == "same"
    ledger.read(line(Kind.REPLY, "same", 10.19))
    assert ledger.unsaved_reply is None


def test_a_reply_that_is_saved_before_its_hook_is_not_waited_for(ledger):
    ledger.read(line(Kind.REPLY, "early", 10.19))
    ledger.stopped(Outcome.COMPLETED, "early", 10.4, False)
    assert ledger.unsaved_reply is None


def test_a_turn_escaped_before_any_output_does_not_get_the_reply_before(ledger, report):
    ledger.read(line(Kind.REPLY, "same", 10.09))
    ledger.read(line(Kind.PROMPT, "two", 10.14))
    ledger.conclude(11.0)
    report.finish.assert_called_once_with("second", Outcome.INTERRUPTED, "")


def test_a_prompt_that_claude_queued_behind_a_turn_of_its_own_gets_its_own_reply(ledger, report):
    ledger.stopped(Outcome.COMPLETED, "of the other turn", 14.0, False)
    ledger.read(line(Kind.PROMPT, "two", 14.1))
    ledger.stopped(Outcome.COMPLETED, "its own", 15.0, False)
    ledger.conclude(15.1)
    report.finish.assert_called_once_with("second", Outcome.COMPLETED, "its own")
