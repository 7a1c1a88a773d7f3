"""Regular expressions with a time limit, for a screen can hold anything. Past it they raise
`TimeoutError`, and the screen counts as unknown."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property

import regex

_CPU_SECONDS = 0.5

Match = regex.Match


class Pattern:
    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _compiled(self) -> "regex.Pattern[str]":
        """At first use: most are for screens that a session never shows."""
        return regex.compile(self._source)

    def match(self, text: str, start: int = 0) -> "Match[str] | None":
        return self._compiled.match(text, start, concurrent=False, timeout=_CPU_SECONDS)

    def fullmatch(self, text: str) -> "Match[str] | None":
        return self._compiled.fullmatch(text, concurrent=False, timeout=_CPU_SECONDS)

    def search(self, text: str, start: int = 0, stop: int | None = None) -> "Match[str] | None":
        return self._compiled.search(text, start, stop, concurrent=False, timeout=_CPU_SECONDS)

    def finditer(self, text: str) -> "Iterator[Match[str]]":
        return self._compiled.finditer(text, concurrent=False, timeout=_CPU_SECONDS)

    def split(self, text: str) -> list[str]:
        return self._compiled.split(text, concurrent=False, timeout=_CPU_SECONDS)

    def sub(self, replacement: "str | Callable[[Match[str]], str]", text: str) -> str:
        return self._compiled.sub(replacement, text, concurrent=False, timeout=_CPU_SECONDS)


@cache
def pattern(source: str) -> Pattern:
    return Pattern(source)
