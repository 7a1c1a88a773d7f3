"""Which texts may go to Claude as a paste or as typing, and still arrive exactly."""

from pathlib import Path

from termdrive.agents.claude.prose import Prose, fingerprint, has_paste_tags
from termdrive.driver import delivery


class Routes:
    def __init__(self, tags_seen: Path) -> None:
        """The file `tags_seen` tells other sessions that this Claude wraps its pastes."""
        self._tags_seen, self._last_typed = tags_seen, ""
        self._paste_is_exact = self._typing_is_exact = False

    def open(self, may_be_signed_in: bool) -> None:
        """For a Claude that we have started. One in an adopted pane has neither way."""
        self._paste_is_exact = not (may_be_signed_in or self._tags_seen.exists())
        self._typing_is_exact = True

    def takes_a_paste(self, prose: Prose) -> bool:
        return self._paste_is_exact and prose.is_plain

    def keys_for(self, prose: Prose, letters_are_text: bool) -> bytes | None:
        """What puts all of it in the composer in one write."""
        if self.takes_a_paste(prose):
            return delivery.as_pasted(prose.keyed)
        # Only pastes get tags. A space that repeats is how a person asks for dictation.
        is_typable = prose.is_plain and "  " not in prose.text and letters_are_text
        if self._typing_is_exact and is_typable:
            self._last_typed = fingerprint(prose.text)
            return delivery.as_typed(prose.keyed)
        return None

    def learn_from(self, prompt: str) -> None:
        if len(prompt) < 600 and prompt.count("\n") < 6 and has_paste_tags(prompt):
            self._typing_is_exact &= fingerprint(prompt) != self._last_typed
            if self._paste_is_exact:
                self._paste_is_exact = False
                self._tags_seen.touch()
