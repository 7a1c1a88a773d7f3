"""2.1.200 may save the end of a quick first turn before its beginning."""

import json
from unittest.mock import Mock

import pytest

from termdrive.agents.claude.reader import Reader

ROWS = [
    ("root", None, "attachment"),
    ("apple", "root", "user"),
    ("noted", "apple", "assistant"),
    ("end", "noted", "attachment"),
    ("banana", "end", "user"),
]


@pytest.mark.parametrize("order", [(3, 0, 1, 2, 4), (2, 3, 0, 1, 4), (2, 0, 1, 3, 4)])
def test_the_entries_are_in_order_and_none_is_taken_for_rewound(order, tmp_path):
    path, recorder = tmp_path / "one.jsonl", Mock()
    reader = Reader(recorder)
    reader.go_to("one", path)
    for part in (order[:1], order[1:]):
        with path.open("a") as file:
            for id, parent, type in (ROWS[n] for n in part):
                row = {"uuid": id, "parentUuid": parent, "type": type, "message": {"content": id}}
                print(json.dumps(row), file=file)
        while reader.read() is not None:
            pass
    added = [call.args[0].id for call in recorder.add_entry.call_args_list]
    assert added == ["apple", "noted", "banana"]
    assert not any(call.args[0] for call in recorder.mark.call_args_list)
