"""Reads Claude Code's screens.

Claude indents everything that the model, a tool or a person wrote. So a rule or a prompt sign in
column 0 is its own, and the readings rest on those, never on a phrase alone.
"""

from termdrive.recognizers.claude.activity import find_mode, find_queue, find_turn
from termdrive.recognizers.claude.composer import find_box, read_composer
from termdrive.recognizers.claude.panels import panel_above, panel_alone, panel_below
from termdrive.recognizers.reading import Empty, Reading
from termdrive.recognizers.screen import Screen


def read(screen: Screen) -> Reading:
    box = find_box(screen)
    if box is None:
        panel, rows = panel_alone(screen)
        return Reading(dialog=panel, evidence=tuple((y, "dialog") for y in rows))
    composer = read_composer(screen, box)
    panel, rows = panel_above(screen, box)
    if panel is None and isinstance(composer, Empty):
        panel, rows = panel_below(screen, box)
    turn_row = find_turn(screen, box)
    queue_row = None if turn_row is None else find_queue(screen, box)
    mode, mode_row = find_mode(screen, box)
    notes = [
        *((y, "dialog") for y in rows),
        *((y, "composer") for y in box.rows),
        (turn_row, "generating"),
        (queue_row, "queued"),
        (mode_row, "mode"),
    ]
    return Reading(
        composer,
        generating=turn_row is not None,
        queued=queue_row is not None,
        mode=mode,
        dialog=panel,
        evidence=tuple((y, note) for y, note in notes if y is not None),
    )
