"""`send` and `status`, which scripts run in loops. Their plain forms never load typer, which
would take longer than all of their work."""

import re
import sys
from contextlib import suppress

import termdrive
from termdrive.api.link import Deadline
from termdrive.cli.output import complain, describe_receipt, report, report_reply, report_status
from termdrive.spec import LARGEST_PROMPT

_SWITCHES = ("--json", "--wait")
_VALUES = {"--when": r"\w+", "--id": r"\w.*", "--timeout": r"\d+(\.\d+)?"}


def attempt(arguments: list[str]) -> bool:
    """Run the command if it has a plain form. Help and mistakes are left to typer."""
    words, flags, rest = [], dict[str, str](), iter(arguments)
    for word in rest:
        if word in _SWITCHES:
            flags[word] = ""
        elif word in _VALUES and re.fullmatch(_VALUES[word], value := next(rest, "")):
            flags[word] = value
        elif word.startswith("-") and word != "-":
            return False
        else:
            words.append(word)
    match words:
        case ["status", name] if flags.keys() <= {"--json"}:
            report_status(termdrive.connect(name).status(), "--json" in flags)
        case ["send", name, text]:
            text, when = prompt_text(text), flags.get("--when", "queue")
            deadline = Deadline(float(flags["--timeout"]) if "--timeout" in flags else None)
            session = termdrive.connect(name)
            message = session.send(text, when, id=flags.get("--id"), timeout=deadline.left)
            follow(name, message, "--wait" in flags, deadline, False, "--json" in flags)
        case _:
            return False
    return True


def follow(
    name: str,
    message: termdrive.Message,
    wait: bool,
    deadline: Deadline,
    keep: bool,
    as_json: bool,
) -> None:
    """Report on a message that has just been sent."""
    message.check()
    if not wait:
        return report(message.receipt, as_json, describe_receipt(name, message.receipt))
    if message.reason not in (None, termdrive.Reason.DIALOG):
        complain(describe_receipt(name, message.receipt))
    try:
        message.wait(deadline, keep)
    except KeyboardInterrupt:
        with suppress(termdrive.TermdriveError):
            if not keep:
                message.cancel()
        raise
    report_reply(message.receipt, as_json)


def prompt_text(text: str) -> str:
    if text != "-":
        return text
    data = sys.stdin.buffer.read(2 * LARGEST_PROMPT)
    # Bytes that are not UTF-8 survive as surrogates, which `send` refuses by name.
    decoded = data.decode(
        "utf-8-sig", "surrogateescape" if len(data) <= LARGEST_PROMPT else "replace"
    )
    return decoded.removesuffix("\n").removesuffix("\r")
