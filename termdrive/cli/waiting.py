"""Commands that wait for sessions, and fetch their replies."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import typer

import termdrive
from termdrive import Session, TermdriveError
from termdrive.api.link import Deadline
from termdrive.cli.options import AsJson, Here, Names, Timeout, connect_each
from termdrive.cli.output import complain, report, say


def wait_(
    names: Names = None,
    any: Annotated[
        bool, typer.Option("--any", help="Name the first that is done or needs input.")
    ] = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Wait until each agent is idle with nothing pending; this folder's by default.

    Example: termdrive wait api web --any --timeout 600"""
    sessions = connect_each(names) if names else [termdrive.connect()]
    if any:
        ready = termdrive.wait_any(sessions, timeout)
        if not as_json:
            say(ready.name)
        _raise_unless_done(ready)
        report(ready.status() if as_json else None, as_json, "")
    elif len(names or ()) > 1:
        _wait_for_all(sessions, Deadline(timeout), as_json)
    else:
        status = sessions[0].wait(timeout)  # It may not have the last turn's usage yet.
        report(replace(status, usage=sessions[0].status().usage) if as_json else None, as_json, "")


def _raise_unless_done(session: Session) -> None:
    """As `wait` does, and always with the status."""
    try:
        with suppress(termdrive.TimedOut):  # It has been given more to do since.
            session.wait(0)
    except termdrive.SessionExited as error:
        error.data = vars(session.status())
        raise


def _wait_for_all(sessions: list[Session], deadline: Deadline, as_json: bool) -> None:
    """A dialog ends the wait at once. A failure is told, and the others are still waited for."""
    waiting, exit_code = list(sessions), 0
    while waiting:
        try:
            ready = termdrive.wait_any(waiting, deadline.left)
            waiting.remove(ready)
            _raise_unless_done(ready)
        except termdrive.TimedOut:
            names = ", ".join(session.name for session in waiting)
            complain(f"After {deadline.timeout:g} s, these are still at work: {names}.")
            exit_code, waiting = termdrive.TimedOut.exit_code, []
        except TermdriveError as error:
            complain(f"{ready.name}: {error}")
            exit_code = error.exit_code
            if isinstance(error, termdrive.NeedsInput):
                break
    report([session.status() for session in sessions] if as_json else None, as_json, "")
    raise typer.Exit(exit_code)


def reply_(
    name: Here = None,
    message_id: Annotated[str | None, typer.Argument(help="The id that send printed.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for one that is to come.")] = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Print the last reply, or the reply to one message.

    Example: termdrive reply api --wait"""
    reply = termdrive.connect(name).reply(message_id, wait, timeout)
    report(reply.as_json(), as_json, reply.text)
