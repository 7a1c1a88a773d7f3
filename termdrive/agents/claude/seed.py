"""Gives a replayed fork's seed to Claude, unseen, with the first prompt, whoever types that."""

from typing import TYPE_CHECKING

from termdrive.values import Json

if TYPE_CHECKING:
    from termdrive.agents.protocol import Context

_PART = 9000
"""Claude swaps a hook's context of over 10,000 UTF-16 units for a preview, so each has a part."""


class Seed:
    def __init__(self, context: "Context") -> None:
        self._report = context.report
        self.parts = split(context.memory.seed or "")

    def context(self, index: int) -> Json | None:
        if index >= len(self.parts):
            return None
        count = len(self.parts)
        label = f"[Earlier conversation, part {index + 1} of {count}]\n" if count > 1 else ""
        output = {
            "hookEventName": "UserPromptSubmit",
            "additionalContext": label + self.parts[index],
        }
        return {"hookSpecificOutput": output}

    def spend(self) -> None:
        """The model has answered. Until then an Escape takes the prompt back, and the seed too."""
        if self.parts:
            self.parts = []
            self._report.remember(seed=None, spent_seed=self._report.memory.seed)

    def restore(self) -> None:
        """The prompt that took it has been rolled back."""
        if seed := self._report.memory.spent_seed:
            self.parts = split(seed)
            self._report.remember(seed=seed, spent_seed=None)


def split(text: str) -> list[str]:
    parts = []
    while text:
        part = text.encode("utf-16-le")[: 2 * _PART].decode("utf-16-le", "ignore")
        if len(part) < len(text) and (cut := part.rfind("\n")) > len(part) // 2:
            part = part[: cut + 1]
        parts.append(part)
        text = text[len(part) :]
    return parts
