"""No screen breaks a recognizer, and nothing that is said changes a reading."""

import json
import re
from dataclasses import replace
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from termdrive.agents import registry
from termdrive.hosts.emulator import screen_from_capture
from termdrive.recognizers.screen import Cell, Cursor, Row, Screen
from termdrive.recordings import recognizer


def load(path):
    facts = json.loads(path.with_suffix(".json").read_bytes())
    capture = path.read_text(encoding="utf-8")
    screen = screen_from_capture(capture, facts["cols"], facts["rows"], Cursor(**facts["cursor"]))
    return facts["agent"], screen


SCREENS = [load(path) for path in sorted(Path(__file__).parents[2].glob("recordings/*/*/*.ansi"))]
ROWS = list(dict.fromkeys(row for _, screen in SCREENS for row in screen.rows))
rows = st.integers(0, len(ROWS) - 1).map(ROWS.__getitem__)
recordings = st.integers(0, len(SCREENS) - 1).map(SCREENS.__getitem__)
cursors = st.builds(Cursor, st.integers(0, 170), st.integers(0, 50), st.booleans())


@settings(max_examples=600)
@given(
    recordings,
    st.slices(50),
    st.lists(st.tuples(st.integers(0, 50), rows)),
    cursors,
    st.slices(160),
)
def test_any_screen_is_read_without_an_error(recording, kept, inserted, cursor, columns):
    mixed = list(recording[1].rows[kept])
    for place, row in inserted:
        mixed.insert(place, row)
    for some in (mixed, [Row(row.cells[columns]) for row in mixed]):
        for agent in registry.names():
            assert recognizer(agent)(Screen(tuple(some), recording[1].columns, cursor)).composer


def said_rows(agent, screen):
    """The rows of the model's own words, and the column where they start."""
    if agent == "opencode":
        plain = (y for y, row in enumerate(screen.rows) if row.text.startswith("     Checked"))
        return list(plain), 5
    if agent != "claude":
        steps = [y for y, row in enumerate(screen.rows) if re.match(r" +Step \d", row.text)]
        return steps, screen.rows[steps[0]].indent if steps else 0
    found, inside = [], False
    for y, row in enumerate(screen.rows):
        found += (
            [y] if inside and row.indent == 2 and not row.lead.faint and row.lead.bg is None else []
        )
        inside = row.text.startswith("● ") or (inside and (not row.text or found[-1:] == [y]))
    return found, 2


TALKATIVE = [
    (agent, screen)
    for agent, screen in SCREENS
    if said_rows(agent, screen)[0] and not recognizer(agent)(screen).dialog
]


@settings(max_examples=400)
@given(st.integers(0, len(TALKATIVE) - 1), recordings, st.integers(0, 40))
def test_a_model_that_quotes_any_screen_changes_no_reading(index, quoted, skip):
    agent, screen = TALKATIVE[index]
    (places, margin), changed = said_rows(agent, screen), list(screen.rows)
    lines = [row.text for row in quoted[1].rows if row.text][::-1][skip % 12 :]
    for y, line in zip(reversed(places), lines, strict=False):
        changed[y] = Row(tuple(map(Cell, (" " * margin + line)[: screen.columns])))
    assert recognizer(agent)(replace(screen, rows=tuple(changed))) == recognizer(agent)(screen)
