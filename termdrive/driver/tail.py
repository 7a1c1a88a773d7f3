"""Reads the whole lines that a file gains."""

from pathlib import Path

_AT_ONCE = 1 << 18


class Tail:
    def __init__(self, path: Path) -> None:
        self.path, self.offset = path, 0

    def lines(self) -> list[tuple[int, bytes]]:
        """The next ones, a bounded amount, each after its offset. A file that has shrunk was
        written anew, and is read again from offset 0."""
        try:
            size = self.path.stat().st_size
            if size == self.offset:
                return []
            self.offset = 0 if size < self.offset else self.offset
            with self.path.open("rb") as file:
                file.seek(self.offset)
                whole = [data for data in file.readlines(_AT_ONCE) if data.endswith(b"\n")]
        except FileNotFoundError:  # It appears with the first prompt, and can be moved.
            return []
        lines = []
        for data in whole:
            lines.append((self.offset, data))
            self.offset += len(data)
        return lines
