"""Runs on Windows Python under Wine: `inside.py SCENARIO…`. The agent is a stand-in."""

import os
import subprocess
import sys
from pathlib import Path

import psutil

import termdrive
from termdrive.home import home_in
from termdrive.hosts import shims
from termdrive.testing.person import TERMDRIVE, Person
from termdrive.testing.waiting import said, until

# Under Wine, a program on a pseudo console has to open the console itself.
ON_THE_CONSOLE = [
    *(sys.executable, "-c"),
    "import os, signal, subprocess, sys; signal.signal(signal.SIGINT, lambda *_: None); "
    "i, o = (os.open(n, os.O_RDWR) for n in ('CONIN$', 'CONOUT$')); "
    "sys.exit(subprocess.call(sys.argv[1:], stdin=i, stdout=o, stderr=o))",
]


def cli(*arguments, code=0):
    done = subprocess.run([*TERMDRIVE, *arguments], capture_output=True, input=b"")
    assert done.returncode == code, done
    return (done.stdout + done.stderr).decode()


def a_session_starts_takes_long_text_and_stops_with_its_whole_tree():
    assert "conpty" in cli("start", "claude", "--name", "api")
    session = termdrive.connect("api")
    assert cli("send", "api", "hello", "--wait").strip() == "Got 5 characters."
    long = "\n".join(f"row\t{n} é" for n in range(200))
    message = session.send(long)
    message.wait(60)
    assert (said(session), message.altered) == (["hello", long], [])
    runner = psutil.Process(session.status().runner_pid)
    tree = [runner, *runner.children(recursive=True)]
    assert any("sleep(600)" in " ".join(process.cmdline()) for process in tree)
    cli("stop", "api")
    until(lambda: not any(process.is_running() for process in tree))


def output_comes_whole_and_ctrl_c_breaks_a_wait():
    flood = "import sys; print(('─' * 100 + '\\n') * 340 + 'the end')"
    with Person(
        [*ON_THE_CONSOLE, sys.executable, "-c", flood], os.environ, size=(120, 40)
    ) as person:
        assert person.leaves() == 0
        assert person.output.decode().count("─") >= 34_000
        assert "\ufffd" not in person.output.decode()
    with termdrive.start("claude", name="api") as session:
        session.send("never end")
        # Wine's pseudo console makes no event of the key, so the program asks the console for it.
        waiting = (
            "import ctypes, termdrive, threading; kernel = ctypes.windll.kernel32\n"
            "kernel.SetConsoleCtrlHandler(None, False); session = termdrive.connect('api')\n"
            "threading.Timer(2, kernel.GenerateConsoleCtrlEvent, (0, 0)).start()\n"
            "try: session.wait()\n"
            "except KeyboardInterrupt: print('broken off')"
        )
        with Person([*ON_THE_CONSOLE, sys.executable, "-c", waiting], os.environ) as person:
            person.sees("broken off")


def the_real_claude_is_driven():
    session = termdrive.start("claude", name="api", cwd=os.environ["PROJECT"], mode="default")
    assert session.ask("[[say héllo ─]]", timeout=60).text == "héllo ─"
    exact = session.send("a\ttab\nand a line")
    exact.wait(60)
    assert exact.altered == []
    session.ask("[[bash touch ran]]", timeout=60, on_dialog=lambda dialog: "once")
    assert "\ufffd" not in session.screen()
    session.stop()
    session.resume()
    session.ask("again", timeout=60)
    assert session.stop().usage.output_tokens == 150


def a_message_waits_behind_an_attached_draft():
    with termdrive.start("claude", name="api") as session:
        argv = [*ON_THE_CONSOLE, *TERMDRIVE, "attach", "api"]
        person = Person(argv, os.environ, size=(120, 40))
        person.sees("detaches")
        person.drafts(session, "check the lo")
        assert "held (foreign_draft)" in cli("send", "api", "build done")
        person.type("\r")
        session.wait(60)
        assert said(session) == ["check the lo", "build done"]
        person.type("\x1c")
        assert person.leaves() == 0
        assert session.status().state == "idle"


def multiplexers_are_refused_and_no_file_of_the_project_is_run():
    Path("claude.cmd").write_text("@exit 1")
    assert "npm földer" in shims.which("claude", os.environ)
    assert home_in({"HOME": "/c/elsewhere", "USERPROFILE": "C:/Users/a"}) == Path("C:/Users/a")
    for host in ("tmux", "zellij"):
        assert "WSL2" in cli("start", "claude", "--host", host, code=1)
    assert "WSL2" in cli("adopt", "%0", code=1)
    assert "Example" in cli("--help")


if __name__ == "__main__":
    if sys.argv[-1] != "hidden":  # ConPTY needs a console, which Wine gives only in this way.
        argv = [sys.executable, *sys.argv, "hidden"]
        done = subprocess.run(
            argv, creationflags=subprocess.CREATE_NO_WINDOW, capture_output=True, input=b""
        )
        sys.stdout.buffer.write(done.stdout + done.stderr)
        sys.exit(done.returncode)
    here = Path.cwd()
    shim = here / "npm földer/claude.cmd"
    shim.parent.mkdir()
    shim.write_text(f'@"{sys.executable}" "{Path(__file__).with_name("stand_in.py")}" %*\n')
    os.environ |= {"USERPROFILE": str(here), "TERMDRIVE_HOME": str(here / "stäte with spaces")}
    os.environ["PATH"] += f";{shim.parent}"
    for scenario in sys.argv[1:-1]:
        try:
            globals()[scenario]()
        finally:
            for status in termdrive.ls():
                termdrive.connect(status.name).stop()
        # Each has a store of its own, and the logs stay.
        os.environ["TERMDRIVE_HOME"] += "+"
        (here / "transcript.jsonl").unlink(missing_ok=True)
    print("passed")
