"""Reads Claude Code's screens.

Claude indents everything that the model, a tool or a person wrote. So a rule or a prompt sign in
column 0 is its own, and the readings rest on those, never on a phrase alone.
"""

from termdrive.recognizers.claude.activity import (
    find_continuation,
    find_footer_focus,
    find_mode,
    find_queue,
    find_subagent_view,
    find_turn,
    read_retry,
)
from termdrive.recognizers.claude.composer import find_box, read_composer
from termdrive.recognizers.claude.panels import panel_above, panel_alone, panel_below
from termdrive.recognizers.reading import DialogKind, Empty, Panel, Reading
from termdrive.recognizers.screen import Screen

_SUBAGENT_VIEW = Panel(
    DialogKind.OTHER,
    "A subagent's view",
    "What is typed here goes to the subagent.",
    is_a_view=True,
)
_FOOTER_FOCUS = Panel(DialogKind.PICKER, "A search or a badge below the composer", is_a_view=True)


def read(screen: Screen) -> Reading:
    box = find_box(screen)
    if box is None:
        panel, rows = panel_alone(screen)
        return Reading(dialog=panel, evidence=tuple((y, "dialog") for y in rows))
    composer = read_composer(screen, box)
    panel, rows = panel_above(screen, box)
    if panel is None and (sign := find_subagent_view(screen, box)) is not None:
        return Reading(dialog=_SUBAGENT_VIEW, evidence=((sign, "subagent"),))
    if panel is None and isinstance(composer, Empty):
        panel, rows = panel_below(screen, box)
    if panel is None and (sign := find_footer_focus(screen, box)) is not None:
        return Reading(dialog=_FOOTER_FOCUS, evidence=((sign, "focus"),))
    turn_row = find_turn(screen, box)
    queue_row = None if turn_row is None else find_queue(screen, box)
    mode, mode_row = find_mode(screen, box)
    continuation_row = find_continuation(screen, box)
    notes = [
        *((y, "dialog") for y in rows),
        *((y, "composer") for y in box.rows),
        (turn_row, "generating"),
        (queue_row, "queued"),
        (mode_row, "mode"),
        (continuation_row, "will continue"),
    ]
    return Reading(
        composer,
        generating=turn_row is not None,
        queued=queue_row is not None,
        mode=mode,
        dialog=panel,
        retrying=None if turn_row is None else read_retry(screen, box),
        will_continue=continuation_row is not None,
        evidence=tuple((y, note) for y, note in notes if y is not None),
    )
