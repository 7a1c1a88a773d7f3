"""Commands that send, wait and answer."""

import difflib
import sys
from typing import Annotated

import typer

import termdrive
from termdrive.api.link import Deadline
from termdrive.cli.options import AsJson, Here, Name, Timeout, Yes, confirm
from termdrive.cli.output import complain, describe_receipt, report, report_status
from termdrive.cli.piped import prompt_text
from termdrive.cli.quick import follow
from termdrive.spec import POLICIES

MessageId = Annotated[str, typer.Argument(help="The id that send printed.")]


def send_(
    name: Here = None,
    text: Annotated[str | None, typer.Argument(help="The prompt; - reads standard input.")] = None,
    when: Annotated[str, typer.Option(help="queue, steer or interrupt.")] = "queue",
    wait: Annotated[bool, typer.Option("--wait", help="Print the reply to this message.")] = False,
    timeout: Timeout = None,
    keep: Annotated[bool, typer.Option("--keep", help="On a timeout, leave it held.")] = False,
    id: Annotated[str | None, typer.Option(help="A second send with this id does nothing.")] = None,
    expire: Annotated[float | None, typer.Option(help="Cancel it after seconds held.")] = None,
    mode: Annotated[str | None, typer.Option(help="The permission mode to run it in.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a message. If it cannot go now it is held, and goes out by itself.

    Example: termdrive send api "Also update the docs" --when steer"""
    if text is None:
        names = [status.name.lower() for status in termdrive.ls()]
        if name is None or difflib.get_close_matches(name[:80].lower(), names, cutoff=0.75):
            raise termdrive.UsageError("Give the text to send; see `termdrive send --help`.")
        text, name = str(name), None
    session, text, deadline = termdrive.connect(name), prompt_text(text), Deadline(timeout)
    message = session.send(text, when, id=id, mode=mode, expire=expire, timeout=timeout)
    follow(session.name, message, wait, deadline, keep, as_json)


def cancel_(name: Name, message_id: MessageId, as_json: AsJson = False) -> None:
    """Withdraw a held message.

    Example: termdrive cancel api m-3f2a9c1d0b7e"""
    receipt = termdrive.connect(name).message(message_id).cancel().receipt
    report(receipt, as_json, f"{receipt.id} {receipt.state}")


def retry_(name: Name, message_id: MessageId, as_json: AsJson = False) -> None:
    """Send an unknown or failed message again, or one that the account has held.

    Example: termdrive retry api m-3f2a9c1d0b7e"""
    receipt = termdrive.connect(name).message(message_id).retry().check().receipt
    report(receipt, as_json, describe_receipt(name, receipt))


def interrupt_(name: Here = None, timeout: Timeout = None, as_json: AsJson = False) -> None:
    """End the running turn. A person's draft stays.

    Example: termdrive interrupt api"""
    ended = termdrive.connect(name).interrupt(timeout)
    report({"interrupted": ended}, as_json, "Interrupted." if ended else "No turn was running.")


def clear_(name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """Discard the draft in the composer, after confirmation, and print it.

    Example: termdrive clear api --yes"""
    session = termdrive.connect(name)
    status = session.status()
    if status.state is termdrive.State.EXITED:
        raise termdrive.SessionExited(f"{name!r} has exited; `termdrive resume {name}` reopens it.")
    if (draft := status.draft if yes else session.draft()) is None:
        return report({"discarded": None}, as_json, "There is no draft.")
    if not yes:
        complain(f"The draft is:\n{draft}")
    confirm("Discard it?", yes)
    discarded = session.clear(draft)
    report({"discarded": discarded}, as_json, f"Discarded:\n{discarded}")


def answer_(
    name: Name,
    options: Annotated[
        list[str] | None, typer.Argument(help="A label, a number, or once, always or reject.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Your own words, or why you reject.")] = None,
    dialog: Annotated[str | None, typer.Option(help="The id of the dialog, or any.")] = None,
    remember: Annotated[bool, typer.Option("--remember", help="Make it the policy.")] = False,
    as_json: AsJson = False,
) -> None:
    """Answer a dialog. Without its id, a terminal shows it and asks first.

    Example: termdrive answer api once --dialog d-1a2b3c4d"""
    session = termdrive.connect(name)
    can_ask = dialog is None and (options or text) and sys.stdin.isatty() and sys.stderr.isatty()
    if can_ask and (shown := session.status().dialog):
        if shown.kind not in POLICIES:
            complain(shown.describe(None))
            confirm(f"Answer this with {' '.join([*(options or ()), text or '']).strip()}?", False)
        dialog = shown.id
    status = session.answer(*options or (), text=text, dialog=dialog, remember=remember)
    report_status(status, as_json)
