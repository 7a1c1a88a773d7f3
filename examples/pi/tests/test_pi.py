"""With pi on the PATH and this package installed: `pytest examples/pi`."""

import json
from pathlib import Path

import pytest

from termdrive.recognizers.reading import squash
from termdrive.recordings import classify
from termdrive.testing.contract import Conversations, Subject, Terminals

SUBJECT = Subject("pi", lays_out_slowly=True)


class TestPi(Conversations, Terminals):
    @pytest.fixture
    def subject(self):
        return SUBJECT


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("screens/*.ansi")), ids=lambda path: path.stem
)
def test_a_recorded_screen_is_read_as_labelled(path):
    expected = json.loads(path.with_suffix(".json").read_bytes())["expect"]
    found = classify(path)
    for reading in (expected, found):
        reading["draft"] = squash(reading.get("draft") or "")
    assert {key: found[key] for key in expected} == expected
