"""Notices a person's rewind. Claude tells of it only with the next prompt, if one ever comes."""

from termdrive.agents.claude.reader import Reader
from termdrive.driver.driver import Driver
from termdrive.recognizers.reading import Draft, squash


class Rewinds:
    def __init__(self, driver: Driver, reader: Reader) -> None:
        self._driver, self._reader = driver, reader
        self._quoted = ""
        self._keys = 0

    def observe(self) -> None:
        """It has happened if the prompt that its panel quoted comes back in the composer."""
        reading, keys = self._driver.reading, self._driver.terminal.person.keys
        if panel := reading.dialog:
            if any(label.startswith("Restore") for label in panel.labels):
                rows = (row[1:] for row in panel.body.splitlines() if row.startswith("│"))
                self._quoted, self._keys = next(rows, "").rstrip("…"), keys
        elif self._quoted and isinstance(draft := reading.composer, Draft):
            quoted, self._quoted = self._quoted, ""
            is_whole = squash(draft.text).startswith(squash(quoted)) and not draft.partial
            if keys <= self._keys + 1 and (is_whole or draft.partial or is_shortened(draft)):
                by_draft = is_whole and self._reader.newest_prompt(draft.text)
                if prompt := by_draft or self._reader.newest_prompt(quoted):
                    self._reader.cut_before(prompt)


def is_shortened(draft: Draft) -> bool:
    return "[Pasted text" in draft.text or "Truncated text" in draft.text
