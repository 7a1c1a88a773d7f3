"""Blocks of code, output and diffs."""

import re
from contextlib import suppress
from functools import lru_cache
from html import escape

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

from termdrive.glance import visible

_MOST_HIGHLIGHTED = 30_000
_LONGEST_HIGHLIGHTED_LINE = 1000
"""Some lexers take the square of a line's length."""
_UNFOLDED_LINES = 12
_SGR = re.compile(r"\x1b\[[\d;:]*m")
_OF_A_PATCH = {"+": "added", "-": "removed", "@": "hunk"}
_FORMATTER = HtmlFormatter(nowrap=True)


def words(text: str) -> str:
    return escape(visible(text))


def block(text: str, language: str = "", file: str = "") -> str:
    text = visible(text).removesuffix("\n")
    is_modest = len(text) <= _MOST_HIGHLIGHTED
    is_modest = is_modest and max(map(len, text.split("\n"))) <= _LONGEST_HIGHLIGHTED_LINE
    lexer = _lexer(language, re.split(r"[/\\]", file)[-1]) if is_modest else None
    return _pre(highlight(text, lexer, _FORMATTER) if lexer else escape(text))


@lru_cache(maxsize=256)
def _lexer(language: str, file: str) -> Lexer | None:
    with suppress(ClassNotFound):
        if language:
            return get_lexer_by_name(language, stripnl=False)
        if file:
            return get_lexer_for_filename(file, stripnl=False)
    return None


def hunks(patch_of_a_file: str) -> str:
    """Without the heading, for a file that is named beside it."""
    heading, found, rest = patch_of_a_file.partition("\n@@")
    is_one_files = "\n+++ " in heading and "\n+++ " not in rest
    return patch(f"@@{rest}" if found and is_one_files else patch_of_a_file)


def patch(text: str) -> str:
    lines = (
        f'<span class="line {_OF_A_PATCH.get(line[:1], "")}">{escape(line)}\n</span>'
        for line in visible(text).removesuffix("\n").split("\n")
    )
    return _pre("".join(lines))


def output(text: str) -> str:
    """A long one is folded after its first lines."""
    lines = _SGR.sub("", text).rstrip().split("\n")
    if len(lines) <= 2 * _UNFOLDED_LINES:
        return f'<div class="output">{block(chr(10).join(lines))}</div>'
    first, rest = "\n".join(lines[:_UNFOLDED_LINES]), "\n".join(lines[_UNFOLDED_LINES:])
    summary = f"<summary>{len(lines) - _UNFOLDED_LINES:,} more lines</summary>"
    return f'<div class="output">{block(first)}<details>{summary}{block(rest)}</details></div>'


def _pre(html: str) -> str:
    return f'<pre tabindex="0"><code>{html}</code></pre>'
