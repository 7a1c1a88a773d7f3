"""How commands print."""

import json
import signal
import sys
import time
from typing import Any

from termdrive.errors import TermdriveError
from termdrive.glance import describe_usage, excerpt, inert
from termdrive.values import Blocked, Receipt, Status

_BY_A_SIGNAL = 128


def say(text: str) -> None:
    print(inert(text), flush=True)


def complain(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, default=vars), flush=True)


def report(value: Any, as_json: bool, text: str) -> None:
    if as_json:
        print_json(value)
    elif text:
        say(text)


def describe_receipt(name: str, receipt: Receipt) -> str:
    line = f"{receipt.id} {receipt.state}"
    if receipt.reason:
        line += f" ({receipt.reason}): {receipt.reason.explain(name, receipt.id)}"
    return "\n".join([line, *(f"altered: {note}" for note in receipt.altered)])


def describe_status(status: Status) -> str:
    settings = {"model": status.model, "effort": status.effort, "mode": status.mode}
    facts = {
        "title": status.title,
        "folder": status.cwd,
        "branch": status.branch,
        "forked": status.parent and f"from {status.parent} ({status.strategy})",
        **settings,
        "scheduled": ", ".join(f"{name} {value}" for name, value in status.scheduled.items()),
        "last turn": None if status.last_outcome == "completed" else status.last_outcome,
        "background": ", ".join(f"{work.title} ({work.kind})" for work in status.background),
        "blocked": status.blocked and _describe_blocked(status.blocked),
        "tokens": describe_usage(status.usage),
        "draft": status.draft,
        "screen": status.unknown_screen and f"not recognised; saved as {status.unknown_screen}",
        "error": status.error,
    }
    lines = [f"{status.name}: {status.state} ({status.agent}, {status.runtime}, {status.host})"]
    lines += [f"  {name}: {value}" for name, value in facts.items() if value]
    for message in status.pending:
        lines.append(f'  "{excerpt(message.text)}": {describe_receipt(status.name, message)}')
    if status.dialog:
        lines.append(status.dialog.describe(status.name))
    return "\n".join(lines)


def _describe_blocked(blocked: Blocked) -> str:
    until = (
        time.strftime(" until %a %H:%M:%S", time.localtime(blocked.until)) if blocked.until else ""
    )
    return f"{blocked.reason}{until}: {blocked.detail}"


def report_status(status: Status, as_json: bool) -> None:
    report(status, as_json, "" if as_json else describe_status(status))


def report_reply(receipt: Receipt, as_json: bool) -> None:
    for note in () if as_json else receipt.altered:
        complain(f"altered: {note}")
    report(receipt, as_json, receipt.reply or "")


class Signalled(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"It was ended by {signal.Signals(number).name}.")
        self.number = number


def words_for(error: BaseException) -> str:
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    return str(error) or "It was interrupted."


def exit_code_of(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return _BY_A_SIGNAL + (error.number if isinstance(error, Signalled) else signal.SIGINT)
    return error.exit_code if isinstance(error, TermdriveError) else 1
