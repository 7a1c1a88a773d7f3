"""What a pseudo console asks of its terminal as it opens. It is the host's, and no program's.

It waits up to 3 s for an answer to its first question, and asks for keys in a form of its own that
we could not sort (microsoft/terminal, `VtIo::StartIfNeeded`).
"""

_QUESTION, _ANSWER = b"\x1b[c", b"\x1b[?61c"  # It passes over an answer with a level below 61.
_WIN32_INPUT_MODE = b"\x1b[?9001h"
_ASKED_WITHIN = 64
"""Bytes. A later question is the program's own, and for the person's terminal to answer."""


class Opening:
    def __init__(self) -> None:
        self._held, self._asks_within = b"", _ASKED_WITHIN

    def take(self, data: bytes) -> tuple[bytes, bytes]:
        """The output without those requests, and the answer to write."""
        data, answer = (self._held + data).replace(_WIN32_INPUT_MODE, b""), b""
        if 0 <= data.find(_QUESTION) < self._asks_within:
            data, answer, self._asks_within = data.replace(_QUESTION, b"", 1), _ANSWER, 0
        start = data.rfind(b"\x1b", -len(_WIN32_INPUT_MODE))
        is_cut = start >= 0 and _WIN32_INPUT_MODE.startswith(data[start:])
        data, self._held = (data[:start], data[start:]) if is_cut else (data, b"")
        self._asks_within -= len(data)
        return data, answer
