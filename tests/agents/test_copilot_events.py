"""Copilot writes a call and its request for permission in whichever order they come."""

from itertools import permutations

import pytest

from termdrive.agents.copilot.transcripts import Sessions
from termdrive.driver.evidence import Asking, Decided

CALL = {"toolCallId": "c", "arguments": {"command": "ls"}}
EVENTS = {
    "assistant.message": {"toolRequests": [CALL | {"name": "bash"}]},
    "tool.execution_start": CALL | {"toolName": "bash"},
    "permission.requested": {"requestId": "r", "permissionRequest": {"toolCallId": "c"}},
}
ANSWER = {"permission.completed": {"requestId": "r", "result": {"kind": "approved"}}}


def evidence_of(types):
    read, events = Sessions().reader(), EVENTS | ANSWER
    rows = ({"type": type, "data": events[type], "agentId": "side"} for type in types)
    return [evidence for row in rows for evidence in read(row)]


@pytest.mark.parametrize("order", list(permutations(EVENTS)))
def test_a_request_gets_its_tool_once_in_any_order(order):
    assert evidence_of(order) == [Asking("r", "Bash", {"command": "ls"})]


def test_a_request_that_was_answered_before_its_call_is_told_asks_no_more():
    order = ["permission.requested", "permission.completed", "assistant.message"]
    assert evidence_of(order) == [Decided("r")]
