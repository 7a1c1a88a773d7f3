"""Commands that set up, check and serve."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import termdrive
from termdrive.cli.options import AsJson, Name, Yes, confirm
from termdrive.cli.output import complain, print_json, report, say
from termdrive.cli.table import AN_AGENT


def demo_() -> None:
    """Watch a message wait behind a draft, in the real Claude Code with a scripted model.

    Example: termdrive demo"""
    from termdrive.testing.demo import show

    show(say)


def doctor_(
    probe: Annotated[bool, typer.Option("--probe", help="Try agents on a scripted model.")] = False,
    save: Annotated[Path | None, typer.Option(help="Keep the probe's screens here.")] = None,
    agent: Annotated[str | None, typer.Option(help="With --probe: only this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Report the agents, their versions and the hosts, and what to do about each problem.

    Example: termdrive doctor --probe"""
    from termdrive.doctor import examine

    if probe:
        from termdrive.testing.probe import probe as walk_through

    findings = []
    for finding in walk_through(save, agent) if probe else examine():
        findings.append(finding)
        if not as_json:
            say(f"{finding.level:8}{finding.subject}: {finding.text}")
    report(findings, as_json, "")
    if any(finding.level == "problem" for finding in findings):
        raise typer.Exit(1)


def classify_(
    files: Annotated[list[Path], typer.Argument(help="Output of tmux capture-pane -p -e.")],
    own: Annotated[str | None, typer.Option(help="Say if the draft is this text.")] = None,
    agent: Annotated[str | None, typer.Option(help=AN_AGENT)] = None,
    cols: Annotated[int | None, typer.Option(help="The screen's width.")] = None,
    rows: Annotated[int | None, typer.Option(help="The screen's height.")] = None,
    cursor: Annotated[str | None, typer.Option(help="X,Y or X,Y,visible, from 0.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the deciding rows.")] = False,
    as_json: AsJson = True,
) -> None:
    """Read saved screens, and print a JSON line for each. Flags override FILE.json.

    Example: termdrive classify recordings/claude/2.1.358/perm_bash_100.ansi --explain"""
    from termdrive.recordings import classify

    place = None
    if cursor is not None:
        x, y, *shown = [*cursor.split(","), ""]
        if not (x.isdecimal() and y.isdecimal()):
            raise termdrive.UsageError("--cursor takes X,Y or X,Y,visible.")
        place = {"x": int(x), "y": int(y), "visible": shown[:1] == ["visible"]}
    failed = False
    for file in files:
        try:
            print_json(
                classify(file, own, explain, agent=agent, cols=cols, rows=rows, cursor=place)
            )
        except termdrive.TermdriveError as error:
            complain(str(error))
            failed = True
    raise typer.Exit(failed)


def record_(
    name: Name,
    file: Annotated[Path, typer.Argument(help="Where to save it, ending in .ansi.")],
    as_json: AsJson = False,
) -> None:
    """Save the live screen, and beside it a .json with today's reading of it.

    Example: termdrive record api odd_dialog.ansi"""
    termdrive.connect(name).record(file)
    sidecar = file.with_suffix(".json")
    saved = {"file": str(file), "sidecar": str(sidecar)}
    report(saved, as_json, f"Saved {file}; check the `expect` in {sidecar}.")


def install_(
    what: Annotated[str, typer.Argument(help=f"zellij, {AN_AGENT}")],
    yes: Yes = False,
) -> None:
    """Install an agent with its vendor's own command, or termdrive's own zellij.

    Example: termdrive install zellij"""
    from termdrive import vendors

    if what.lower() == "zellij":
        return say(vendors.install_zellij())
    command = vendors.install_command(what)
    say(shlex.join(command))
    confirm("Run it?", yes)
    raise typer.Exit(vendors.run(command))


def auth_(
    agent: Annotated[str, typer.Argument(help=AN_AGENT)],
    action: Annotated[str, typer.Argument(help="status or login.")] = "status",
    profile: Annotated[str | None, typer.Option(help="A profile in config.toml.")] = None,
    as_json: AsJson = False,
) -> None:
    """Report whether an agent is signed in, or run its own login.

    Example: termdrive auth opencode login"""
    from termdrive import vendors
    from termdrive.spec import one_of

    if one_of("action", action, ("status", "login")) == "login":
        raise typer.Exit(vendors.login(agent, profile))
    state = vendors.login_state(agent, profile)
    advice = (
        "signed in" if state.signed_in else f"not signed in; run `termdrive auth {agent} login`"
    )
    report(state, as_json, f"{agent}: {advice}\n{state.detail}".strip())


def serve_(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Serve the HTTP API and the web page on loopback.

    Example: termdrive serve --port 8765"""
    from termdrive.extras import require

    require("server", "fastapi", "uvicorn")
    from termdrive.server.http import serve

    def announce(url: str, token: str) -> None:
        report({"url": url, "token": token}, as_json, f"Open {url}/#token={token}")

    serve(port, announce)


def mcp_(
    allow_answers: Annotated[
        bool, typer.Option("--allow-answers", help="Let the client answer permissions and trust.")
    ] = False,
    allow_modes: Annotated[
        bool, typer.Option("--allow-modes", help="Let the client choose laxer modes.")
    ] = False,
    allow_clear: Annotated[
        bool, typer.Option("--allow-clear", help="Let the client discard a person's draft.")
    ] = False,
) -> None:
    """Serve MCP on standard input and output, so that one agent can drive others.

    Example: claude mcp add termdrive -- termdrive mcp"""
    from termdrive.extras import require

    require("mcp", "mcp")
    from termdrive.server.mcp import build

    build(allow_answers, allow_modes, allow_clear).run()
