import json
from pathlib import Path

import pytest

from termdrive.recognizers.reading import squash
from termdrive.recordings import classify

RECORDINGS = Path(__file__).parents[2] / "recordings"
SCREENS = sorted(RECORDINGS.glob("*/*/*.ansi"))


def test_the_recordings_are_there():
    assert len(SCREENS) >= 350


@pytest.mark.parametrize("path", SCREENS, ids=lambda path: str(path.relative_to(RECORDINGS)))
def test_a_recorded_screen_is_read_as_labelled(path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))["expect"]
    found = classify(path)
    for reading in (expected, found):
        if reading.get("draft"):
            reading["draft"] = squash(reading["draft"])
    assert {key: found[key] for key in expected} == expected
