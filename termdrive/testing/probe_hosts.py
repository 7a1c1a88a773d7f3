"""The part of `doctor --probe` that tries each host of this machine, in an awkward folder."""

import shutil
import sys
from collections.abc import Iterator

import psutil

from termdrive import TermdriveError
from termdrive.doctor import Finding
from termdrive.hosts import processes
from termdrive.testing.sandbox import Sandbox, scratch
from termdrive.testing.waiting import until

_SECONDS = 30
_PASTED = "pasted é─\nin two lines"


def probe_hosts(agent: str) -> Iterator[Finding]:
    hosts = ["pty", *filter(shutil.which, ("tmux", "zellij"))]
    for host in ["conpty"] if sys.platform == "win32" else hosts:
        steps: list[str] = []
        with scratch("td é ") as (sandbox, _):
            try:
                for step in _steps(sandbox, agent, host):
                    steps.append(step)
                finding = Finding("ok", f"host {host}", ", ".join(steps))
            except (TermdriveError, OSError, psutil.Error) as error:
                cause = str(error).splitlines()[0]
                finding = Finding("problem", f"host {host}", f"{steps[-1]} failed: {cause}")
        yield finding


def _steps(sandbox: Sandbox, agent: str, host: str) -> Iterator[str]:
    """Names each before it takes it."""
    yield "start"
    session = sandbox.start(agent, host=host, trust="accept")
    with sandbox.attach(session) as person:
        yield "long output"
        session.ask(f"[[say {'─é' * 2000} the end]]", timeout=_SECONDS)
        person.sees("the end")
        if "\ufffd" in person.screen.text + session.screen():
            raise TermdriveError("a character came broken")
        yield "resize"
        person.resize((90, 28))
        until(lambda: session.frame().columns == 90 and session.status().composer == "empty")
        yield "paste"
        person.type(f"\x1b[200~{_PASTED}\x1b[201~")
        until(lambda: "two lines" in (session.status().draft or ""))
        yield "detach"
        person.type("\x1c")
        person.leaves()
    yield "stop"
    runner = session.status().runner_pid or 0
    tree = [psutil.Process(runner), *processes.children(runner, recursive=True)]
    if session.stop().draft != _PASTED:
        raise TermdriveError("the draft was not kept as it was pasted")
    if left := processes.outliving(tree, processes.GRACE):
        raise TermdriveError(f"{left[0].name()} is still running")
    yield "resume"
    session.resume(sandbox.env)
    until(lambda: "two lines" in (session.status().draft or ""))
