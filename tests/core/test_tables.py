"""The core's tables are whole, and the manual shows them as they are."""

import re
from pathlib import Path

import pytest

from termdrive import Background, Blocked, Outcome
from termdrive.core import conversation, dialog, message, tools, turn

MANUAL = (Path(__file__).parents[2] / "docs/states.md").read_text("utf-8")
TABLES = {"Message": message, "Turn": turn, "Dialog": dialog, "Tool": tools}


@pytest.mark.parametrize("heading", TABLES)
def test_the_manual_has_each_table_as_the_code_has_it(heading):
    section = MANUAL.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    shown = {
        state: dict(re.findall(r"(\w+) → `(\w+)`", moves))
        for state, moves in re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", section, re.M)
    }
    assert shown == TABLES[heading].MOVES


@pytest.mark.parametrize("module", TABLES.values(), ids=TABLES)
def test_every_state_is_reached_and_every_event_is_used(module):
    first = next(iter(module.MOVES))
    assert set(module.MOVES) == set(type(first))
    assert {first, *(to for moves in module.MOVES.values() for to in moves.values())} == set(
        module.MOVES
    )
    assert {event for moves in module.MOVES.values() for event in moves} == set(module.Event)


def test_going_back_in_a_conversation_drops_the_later_turns_and_returning_restores_them():
    talk = conversation.Conversation()
    for prompt, after in (("one", None), ("two", "one"), ("three", "two")):
        assert talk.add_prompt(prompt, after) == ([], [])
        talk.add_entry(prompt)
    assert talk.add_prompt("other", "one") == (["three", "two"], [])
    talk.add_entry("other")
    assert talk.add_prompt("four", "three") == (["other"], ["three", "two"])
    assert talk.add_prompt("five", "a row that was never seen") == ([], [])
    assert talk.cut_before("two").dropped == ["three", "two"]


@pytest.fixture
def answers():
    return {}


@pytest.fixture
def waiting(answers):
    """A turn has ended, and its message waits for a subagent and, for 600 s, for a command."""
    patience = {"subagent": float("inf"), "command": 600}
    state = turn.Turn(lambda id, outcome, reply: answers.update({id: reply}), patience)
    state.apply(turn.OUTPUT)
    state.take("m")
    state.list_tasks({kind: Background(kind, "") for kind in patience}, now=0)
    state.close(Outcome.COMPLETED, "launched")
    state.rest(now=1)
    return state


def test_work_that_never_reports_is_given_up_and_the_message_keeps_its_reply(waiting, answers):
    waiting.end_task("subagent", now=10)
    waiting.pass_time(599)
    assert (waiting.phase, answers) == ("waiting", {})
    waiting.pass_time(600)
    assert (waiting.phase, answers) == ("idle", {"m": "launched"})
    assert waiting.background == [Background("command", "")]


def test_a_limit_whose_reset_has_already_passed_still_holds_for_a_while(waiting):
    waiting.block(Blocked("usage_limit", until=5), now=10)
    waiting.pass_time(69)
    assert (waiting.phase, waiting.obstacle) == ("blocked", "usage_limit")
    waiting.pass_time(70)
    assert (waiting.phase, waiting.obstacle) == ("waiting", None)
