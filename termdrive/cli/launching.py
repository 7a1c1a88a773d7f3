"""Commands that begin and end sessions."""

import inspect
import json
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, cast

import typer

import termdrive
from termdrive import LaunchOptions
from termdrive.cli import running
from termdrive.cli.attaching import stand_in
from termdrive.cli.options import AsJson, Here, Name, Timeout
from termdrive.cli.output import complain, report_status
from termdrive.cli.table import AN_AGENT

Agent = Annotated[str, typer.Argument(help=AN_AGENT)]

_FLAGS = {
    "name": "A name for the session; its folder's by default.",
    "cwd": "The folder to work in.",
    "worktree": "Work in a new git worktree, on a new branch.",
    "host": "auto, tmux, zellij, pty, conpty or none.",
    "runtime": "For claude, terminal or sdk; for opencode, server or acp.",
    "model": "The model to start with.",
    "effort": "The effort to start with.",
    "mode": "default, acceptEdits, plan, auto, dontAsk or bypassPermissions.",
    "trust": "For a folder that is not yet trusted: ask, accept or reject.",
    "large_resume": "For a large conversation: ask, summary or full.",
    "permissions": "For a tool that asks: ask, allow or reject.",
    "questions": "For a question or a plan: ask or decline.",
    "profile": "A profile in config.toml.",
    "title": "A title to show beside the name.",
    "server_url": "Your own OpenCode server, on loopback.",
    "sdk_options": "More ClaudeAgentOptions, as a JSON object (--runtime sdk).",
}
_LAUNCH = {
    "args": Annotated[list[str] | None, typer.Argument(help="After --: the agent's arguments.")],
    **{key: Annotated[str | None, typer.Option(help=text)] for key, text in _FLAGS.items()},
    "thinking_budget": Annotated[int | None, typer.Option(help="In tokens (--runtime sdk).")],
}


def _launching(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the launch flags, which it takes together as its `launch` parameter."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        launch = {key: given.pop(key) for key in _LAUNCH}
        launch["worktree"] = launch["worktree"] == "" or launch["worktree"]
        if launch["sdk_options"] is not None:
            try:
                launch["sdk_options"] = dict(json.loads(launch["sdk_options"]))
            except (ValueError, TypeError):
                raise termdrive.UsageError("--sdk-options must be a JSON object.") from None
        command(**given, launch=launch | {"args": launch["args"] or None})

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "launch"]
    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = [inspect.Parameter(k, keyword, default=None, annotation=a) for k, a in _LAUNCH.items()]
    cast(Any, with_flags).__signature__ = inspect.Signature([*own, *flags])
    with_flags.__annotations__ = {p.name: p.annotation for p in (*own, *flags)}
    return with_flags


@_launching
def run_(
    agent: Agent,
    launch: LaunchOptions,
    text: Annotated[str | None, typer.Argument(help="The prompt. Piped input joins it.")] = None,
    timeout: Timeout = None,
    stream: Annotated[
        bool, typer.Option("--stream", help="Show progress on standard error.")
    ] = False,
    command: Annotated[
        bool, typer.Option("--command", help="The text is a slash command.")
    ] = False,
    artifacts: Annotated[
        str | None, typer.Option(help="Keep the transcript, events, last screen and log here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Start an agent, send one prompt, print the reply and stop.

    Example: termdrive run claude "Why does the build fail?" --trust accept"""
    running.run(agent, text, launch, timeout, as_json, stream, command, artifacts)


@_launching
def start_(agent: Agent, launch: LaunchOptions, as_json: AsJson = False) -> None:
    """Start an agent, and return once it is ready or shows a dialog.

    Example: termdrive start claude --name api --mode plan -- --verbose"""
    report_status(termdrive.start(agent, **launch).status(), as_json)


def standing_in(agent: str) -> Callable[..., None]:
    def command(args: Annotated[list[str] | None, typer.Argument(help="Its own.")] = None) -> None:
        raise typer.Exit(stand_in(agent, args or []))

    command.__doc__ = (
        f"Work in {agent} as you would bare, with a session behind it.\n\n"
        f"Example: alias {agent}='termdrive {agent}'"
    )
    return command


def adopt_(
    pane: Annotated[str, typer.Argument(help="A tmux target, such as %3 or work:1.0.")],
    socket: Annotated[str | None, typer.Option(help="The tmux server's socket.")] = None,
    name: Annotated[str | None, typer.Option(help=_FLAGS["name"])] = None,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Once it is idle, reopen it behind the relay.")
    ] = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Reach a Claude that is already running in your own tmux.

    Example: termdrive adopt %3 --name api"""
    report_status(termdrive.adopt(pane, socket, name, take_over, timeout).status(), as_json)


@_launching
def fork_(
    launch: LaunchOptions,
    parent: Here = None,
    at: Annotated[str | None, typer.Option(help="A message's id; the tip by default.")] = None,
    strategy: Annotated[str | None, typer.Option(help="native, replay or auto.")] = None,
    agent: Annotated[str | None, typer.Option(help="Replay into another agent.")] = None,
    summary: Annotated[bool, typer.Option("--summary", help="Replay from a summary.")] = False,
    as_json: AsJson = False,
) -> None:
    """Branch a conversation into a new session. The original does not change.

    Example: termdrive fork api --at m-3f2a9c1d0b7e --name api-retry"""
    session = termdrive.connect(parent)
    if strategy is None and sys.stdin.isatty() and sys.stderr.isatty() and not summary:
        available = session.fork_strategies(at, agent=agent, **launch)
        while len(available) > 1 and strategy not in available:
            question = "native keeps the whole conversation; replay starts afresh from its end"
            strategy = typer.prompt(f"{question}\nStrategy", available[0], err=True)
    child = session.fork(at, strategy or "auto", agent=agent, summary=summary, **launch)
    report_status(child.status(), as_json)


def resume_(name: Here = None, as_json: AsJson = False) -> None:
    """Reopen a stopped or crashed session on the same conversation, with its queue.

    Example: termdrive resume api"""
    session = termdrive.connect(name)
    pending = session.status().pending
    status = session.resume()
    for message in pending:
        complain(f"Was pending: {message.id}, now {session.message(message.id).state}")
    report_status(status, as_json)


def handoff_(
    name: Name,
    to: Annotated[str, typer.Option(help="A host that ssh can reach, with termdrive on it.")],
    cwd: Annotated[str | None, typer.Option(help="The folder there; the same by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Move a session, with its conversation and pending messages, to another machine.

    Example: termdrive handoff api --to devbox --cwd /srv/api"""
    report_status(termdrive.connect(name).handoff(to, cwd), as_json)


def import_() -> None:
    """The receiving end of handoff, on standard input and output.

    Example: termdrive handoff api --to devbox"""
    from termdrive.api.handoff import receive

    receive(sys.stdin, sys.stdout)
