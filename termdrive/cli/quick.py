"""The commands that scripts run in loops. Their plain forms never load typer, which would take
longer than all of their own work."""

import re
from contextlib import suppress
from dataclasses import asdict
from typing import cast

import termdrive
from termdrive.api.link import Deadline
from termdrive.cli.output import complain, describe_receipt, report, report_reply, report_status
from termdrive.cli.piped import prompt_text
from termdrive.spec import CHOICES

_LAUNCH = ("name", "cwd", "runtime", "model", "effort", "mode", "profile", "title", *CHOICES)
_SWITCHES = ("json", "wait", "stream", "command")
_VALUES = {
    **dict.fromkeys((*_LAUNCH, "when", "id", "artifacts"), r"[^-].*"),
    "timeout": r"\d+(\.\d+)?",
}
_TAKES = {
    "status": {"json"},
    "send": {"json", "wait", "when", "id", "timeout"},
    "start": {"json", *_LAUNCH},
    "run": {"json", "stream", "command", "artifacts", "timeout", *_LAUNCH},
}


def attempt(arguments: list[str]) -> bool:
    """Run the command if it has a plain form. Help and mistakes are left to typer."""
    words, flags, rest = [], dict[str, str](), iter(arguments)
    for word in rest:
        key = word[2:].replace("-", "_") if re.fullmatch(r"--[a-z-]+", word) else None
        if key in _SWITCHES:
            flags[key] = ""
        elif key in _VALUES and re.fullmatch(_VALUES[key], value := next(rest, "")):
            flags[key] = value
        elif word.startswith("-") and word != "-":
            return False
        else:
            words.append(word)
    if not flags.keys() <= _TAKES.get(arguments[0], set()):
        return False
    as_json, timeout = "json" in flags, float(flags["timeout"]) if "timeout" in flags else None
    launch = cast(termdrive.LaunchOptions, {key: flags[key] for key in _LAUNCH if key in flags})
    match words:
        case ["status", *name] if len(name) <= 1:
            report_status(termdrive.connect(*name).status(), as_json)
        case ["send", session_name, text]:
            text, when, deadline = prompt_text(text), flags.get("when", "queue"), Deadline(timeout)
            session = termdrive.connect(session_name)
            message = session.send(text, when, id=flags.get("id"), timeout=deadline.left)
            follow(session_name, message, "wait" in flags, deadline, False, as_json)
        case ["start", agent]:
            report_status(termdrive.start(agent, **launch).status(), as_json)
        case ["run", agent, text]:
            from termdrive.cli.running import run

            stream, command = "stream" in flags, "command" in flags
            run(agent, text, launch, timeout, as_json, stream, command, flags.get("artifacts"))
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
    except termdrive.TurnFailed as error:
        error.data = asdict(message.tally().receipt) if as_json else error.data
        raise
    report_reply(message.tally().receipt if as_json else message.receipt, as_json)
