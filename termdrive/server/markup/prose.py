"""An agent's Markdown. Its HTML stays text, and an image becomes a link, so nothing is fetched."""

from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from termdrive.glance import visible
from termdrive.server.markup import code

_MOST_PARSED = 200_000
_LINKED = ("http://", "https://", "mailto:")
_APART = 'target="_blank" rel="noopener noreferrer"'
_BELOW_THE_PAGES_OWN = 2


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A path would lead into our own server. It stays as it was written."""
        return url.lower().startswith(_LINKED)


def _code(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    token = tokens[place]
    return code.block(token.content, "".join(token.info.split()[:1]))


def _link(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    address = escape(str(tokens[place].attrGet("href")))
    return f'<a href="{address}" title="{address}" {_APART}>'


def _image(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    address, about = escape(str(tokens[place].attrGet("src"))), escape(tokens[place].content)
    return f'<a href="{address}" {_APART}>Image: {about or address}</a>'


def _cell(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    """The page allows no style attribute."""
    side = str(tokens[place].attrGet("style") or "").partition(":")[2]
    return f'<{tokens[place].tag} class="{side}">'


def _heading(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    level = min(int(tokens[place].tag[1]) + _BELOW_THE_PAGES_OWN, 6)
    return f"<h{level}>" if tokens[place].nesting > 0 else f"</h{level}>"


_PARSER = _Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
for _kinds, _rule in {
    "fence code_block": _code,
    "link_open": _link,
    "image": _image,
    "th_open td_open": _cell,
    "heading_open heading_close": _heading,
    "table_open": lambda *_: '<div class="table" tabindex="0"><table>',
    "table_close": lambda *_: "</table></div>",
}.items():
    for _kind in _kinds.split():
        _PARSER.add_render_rule(_kind, _rule)


def markdown(text: str) -> str:
    html = _PARSER.render(visible(text)) if len(text) <= _MOST_PARSED else plain(text)
    return f'<div class="prose">{html}</div>'


def plain(text: str) -> str:
    return f'<p class="plain">{code.words(text)}</p>'
