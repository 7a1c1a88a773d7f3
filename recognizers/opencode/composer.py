"""Reads OpenCode's composer, and the signs of a turn around it."""

from termdrive.recognizers.opencode.block import BAR, Block
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import Composer, Draft, Empty

_SETTINGS = pattern(r"(?P<agent>[^\s·][^·]*?)(?: auto)? ?· ?(?P<model>\S)?|(?P<shell>Shell)\b")
_PLACEHOLDER = pattern(r"(Ask anything|Run a command)(…|\.\.\.)")
_BUSY = pattern(r"\besc +(again|inter|stop)|[⬝■]{3}|\[⋯\]")
_QUEUED_BADGE = pattern(r"\s*QUEUED\s*$")
_QUEUE_DOCK = pattern(r"\d+ queued\b")


def read_composer(block: Block) -> tuple[Composer, str | None] | None:
    """The composer and the agent that it is set to. None if the block is something else."""
    screen, lines = block.screen, [block.line(y) for y in block.rows]
    if screen.cursor.visible and not block.has_cursor:
        return None
    # From the bottom: the settings, which a narrow pane wraps, a blank row, and the text.
    gap = max((n for n, line in enumerate(lines) if not line), default=0)
    if not 0 < gap < len(lines) - 1:
        return None
    settings = _SETTINGS.match(lines[gap + 1])
    if not (block.is_closed or (settings and block.has_cursor)):
        return None
    first = block.rows.start + 1
    text = "\n".join(block.line(y) for y in range(first, block.rows[gap]))
    words = lines[gap + 1].split()
    agent = settings["agent"] if settings else words[0]
    mode, in_shell = agent.lower() if agent else None, bool(settings and settings["shell"])
    at_home = not screen.cursor.visible or screen.cursor[:2] == (block.left, first)
    if at_home and _PLACEHOLDER.match(text):
        # Its colour depends on the theme, but is never that of the model's name, as typing is.
        name = block.left + settings.start("model") if settings and settings["model"] else None
        typed = None if name is None else screen.rows[block.rows[gap + 1]][name].style.fg
        if typed is None or screen.rows[first][block.left].style.fg != typed:
            return Empty(in_shell), mode
    if at_home and not text.strip():
        return Empty(in_shell), mode
    return (Draft.of_shell(text) if in_shell else Draft(text)), mode


def is_home(block: Block) -> bool:
    """A conversation's composer is at the bottom, and has no placeholder."""
    is_centred = len(block.screen.rows) - block.rows.stop > 5
    return block.is_closed and (
        is_centred or any(_PLACEHOLDER.match(block.line(y)) for y in block.rows)
    )


def find_turn(block: Block) -> int | None:
    rows = block.screen.rows
    footer = range(block.rows.stop, min(block.rows.stop + 4, len(rows)))
    return next((y for y in footer if _BUSY.search(rows[y].between(0, block.right))), None)


def find_queue(block: Block) -> int | None:
    rows = block.screen.rows
    for y in reversed(range(block.rows.start)):
        if rows[y][block.bar].data != BAR:
            continue
        line, edge = block.line(y), rows[y][block.bar + 1].style
        # A person's own words are on the message's background, and the badge has its own.
        if _QUEUED_BADGE.match(line) and rows[y][block.left + 1].style.bg != edge.bg:
            return y
        if y >= block.rows.start - 4 and _QUEUE_DOCK.match(line):
            return y
    return None
