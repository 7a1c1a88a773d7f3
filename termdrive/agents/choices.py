"""Turns what a user typed after `answer` into one of a dialog's options."""

from termdrive.errors import TermdriveError
from termdrive.values import Control, Effect

ONCE, ALWAYS, REJECT = "once", "always", "reject"


def find_option(choice: str, labels: list[str]) -> int | None:
    """By its label, exact before any case; else its number from 1; else a start only it has."""
    wanted, folded = choice.strip().casefold(), [label.casefold() for label in labels]
    if choice.strip() in labels:
        return labels.index(choice.strip())
    if folded.count(wanted) > 1:
        return None
    if wanted in folded:
        return folded.index(wanted)
    if wanted.isdecimal():
        return int(wanted) - 1 if 1 <= int(wanted) <= len(labels) else None
    starts = [index for index, label in enumerate(folded) if wanted and label.startswith(wanted)]
    return starts[0] if len(starts) == 1 else None


def require_option(choice: str, labels: list[str]) -> int:
    if (index := find_option(choice, labels)) is None:
        listed = "; ".join(labels) or "none"
        raise TermdriveError(f"{choice!r} names no single option; they are: {listed}.")
    return index


def require_one(choices: list[str]) -> str:
    if len(choices) != 1:
        raise TermdriveError("This dialog takes exactly one option; nothing was answered.")
    return choices[0]


def not_offered(agent: str, name: str, value: str, choices: list[str]) -> Control:
    detail = f"{agent} offers: {', '.join(choices[:40]) or 'none'}."
    return Control(name, value, Effect.UNSUPPORTED, detail, choices)
