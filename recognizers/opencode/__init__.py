"""Reads OpenCode's screens.

The composer, a permission and a question are each a block with a bar down its left side. Messages
have bars too, and can quote any of the three, but the live one is always the lowest.
"""

from termdrive.recognizers.opencode.block import lowest_block
from termdrive.recognizers.opencode.composer import find_queue, find_turn, is_home, read_composer
from termdrive.recognizers.opencode.panels import read_overlay, read_request
from termdrive.recognizers.reading import Reading
from termdrive.recognizers.screen import Screen


def read(screen: Screen) -> Reading:
    block = lowest_block(screen)
    if not (block and block.has_cursor) and (overlay := read_overlay(screen)):
        return Reading(dialog=overlay[0], evidence=((overlay[1], "dialog"),))
    if block is None:
        return Reading()
    if not (block.is_closed and block.has_cursor) and (request := read_request(block)):
        return Reading(dialog=request, evidence=tuple((y, "dialog") for y in block.rows))
    if (found := read_composer(block)) is None:
        return Reading()
    composer, mode = found
    turn_row = find_turn(block)
    queue_row = None if turn_row is None else find_queue(block)
    notes = [
        *((y, "composer") for y in block.rows),
        (turn_row, "generating"),
        (queue_row, "queued"),
    ]
    return Reading(
        composer,
        generating=turn_row is not None,
        queued=queue_row is not None,
        mode=mode,
        is_home=is_home(block),
        evidence=tuple((y, note) for y, note in notes if y is not None),
    )
