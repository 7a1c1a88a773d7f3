"""Commands that end sessions. With several, one that fails does not keep the rest going."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any

import typer

import termdrive
from termdrive import Session, State, TermdriveError
from termdrive.cli.options import AsJson, Names, connect_each
from termdrive.cli.output import complain, describe_status, report

_AT_ONCE = 16


def stop_(
    names: Names = None,
    all: Annotated[bool, typer.Option("--all", help="Every one that is running.")] = False,
    as_json: AsJson = False,
) -> None:
    """End sessions and all that they started. A draft is printed, and kept for resume.

    Example: termdrive stop api web"""

    def stop(session: Session) -> tuple[Any, str]:
        status = session.stop()
        return status, describe_status(status)

    _require_one_of(names, all, "--all")
    running = [s.name for s in termdrive.ls() if s.state is not State.EXITED] if all else []
    _for_each(names or running, stop, as_json, as_list=len(names or ()) != 1, at_once=_AT_ONCE)


def rm_(
    names: Names = None,
    exited: Annotated[bool, typer.Option("--exited", help="Every one that has exited.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if running or pending.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete sessions, and each one's worktree if nothing in it would be lost.

    Example: termdrive rm api web"""

    def remove(session: Session) -> tuple[Any, str]:
        draft = (session.stop() if force else session.status()).draft
        kept = session.remove(force)
        words = [draft and f"The draft of {session.name} was:\n{draft}", kept]
        result = {"removed": session.name, "draft": draft, "kept": kept}
        return result, "\n".join(filter(None, words))

    _require_one_of(names, exited, "--exited")
    over = [s.name for s in termdrive.ls() if s.state is State.EXITED] if exited else []
    _for_each(names or over, remove, as_json, as_list=len(names or ()) != 1, at_once=1)


def _require_one_of(names: list[str] | None, is_flagged: bool, flag: str) -> None:
    if bool(names) == is_flagged:
        raise termdrive.UsageError(f"Give either the names of sessions or {flag}.")


def _for_each(
    names: list[str],
    act: Callable[[Session], tuple[Any, str]],
    as_json: bool,
    as_list: bool,
    at_once: int,
) -> None:
    sessions = connect_each(names)  # A mistyped name is refused before anything is done.
    if not as_list:
        result, words = act(sessions[0])
        return report(result, as_json, words)
    results, has_failed = [], False
    with ThreadPoolExecutor(at_once) as pool:
        # One at a time is done on this thread, so that Ctrl+C leaves the rest alone.
        for doing in [
            pool.submit(act, one).result if at_once > 1 else partial(act, one) for one in sessions
        ]:
            try:
                result, words = doing()
                results.append(result)
                report(None, False, "" if as_json else words)
            except TermdriveError as error:
                complain(str(error))
                has_failed = True
    report(results, as_json, "")
    raise typer.Exit(has_failed)
