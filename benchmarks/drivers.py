"""Each way of driving Claude, in a sandbox of its own.

`send` returns the time at which it was called, and `wait` the time at which it saw the turn end.
"""

import json
import os
import shlex
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

import termdrive
from support import tools
from termdrive.hosts import processes
from termdrive.testing import Person, scratch, until
from termdrive.testing.person import TERMDRIVE

_PEERS = {
    "grove": [["grove-factory==0.0.12"]],
    "tmux-cli": [["--no-deps", "claude-code-tools==1.30.2"], ["fire"]],
    "cao": [["cli-agent-orchestrator==2.5.4"]],
}


def peer_programs(name):
    def install(folder):
        python = tools.conda("python-3.12", ["python 3.12.*", "pip"]) / "bin/python"
        subprocess.run([python, "-m", "venv", folder], check=True)
        for arguments in _PEERS[name]:
            subprocess.run([folder / "bin/pip", "install", "--quiet", *arguments], check=True)

    return tools.once(f"peer-{name}", install) / "bin"


class Driver:
    suffix, signed_in = "", False

    def __init__(self, stack):
        self.stack = stack
        self.box, self.model = stack.enter_context(scratch())
        if self.signed_in:
            self.box.subscribe()
        claude = tools.claude()
        self.env = self.box.env
        self.env["TERMDRIVE_CLAUDE_PATH"] = claude
        self.env["PATH"] = f"{Path(claude).parent}{os.pathsep}{self.env['PATH']}"
        self.env["TMUX_TMPDIR"] = str(self.box.home)  # So plain `tmux` is this sandbox's server.

    def tmux(self, *arguments):
        argv = ["tmux", "-u", *arguments]
        return subprocess.check_output(argv, env=self.env, cwd=self.box.project, text=True)

    def person(self):
        return Person(["tmux", "-u", "attach"], self.env, (120, 41))


class Floor(Driver):
    name = "tmux send-keys (the floor)"

    def __init__(self, stack):
        super().__init__(stack)
        self.open()
        stack.callback(self.close)

    def open(self):
        command = shlex.join(["claude", "--permission-mode=default"])
        self.tmux("new-session", "-d", "-x", "120", "-y", "40", command)
        until(lambda: "❯\xa0" in self.tmux("capture-pane", "-p"), every=0.01)

    def close(self):
        processes.end_tree(int(self.tmux("display", "-p", "#{pid}")))

    def send(self, text):
        started = time.monotonic()
        self.tmux("send-keys", "-l", text)
        self.tmux("send-keys", "Enter")
        return started

    def wait(self):
        until(lambda: "esc to interrupt" not in self.tmux("capture-pane", "-p"), every=0.01)
        return time.monotonic()


class Termdrive(Driver):
    name = "termdrive"

    def __init__(self, stack):
        super().__init__(stack)
        self.session = self.box.start(host="tmux")

    def send(self, text):
        started = time.monotonic()
        self.message = self.session.send(text)
        return started

    def wait(self):
        self.message.wait(60)
        return time.monotonic()

    def person(self):
        return Person([*TERMDRIVE, "attach", self.session.name], self.env, (120, 40))


class ByEditor(Termdrive):
    name, suffix = "termdrive, editor route", "\t."


class SignedInFloor(Floor):
    name, signed_in = "tmux send-keys, signed in", True


class SignedIn(Termdrive):
    name, signed_in = "termdrive, signed in", True


class Adopted(Floor):
    name = "termdrive, adopted pane"
    send, wait = Termdrive.send, Termdrive.wait

    def __init__(self, stack):
        super().__init__(stack)
        until(lambda: list(self.box.home.glob(".claude/sessions/*.json")))
        self.session = termdrive.adopt("%0", self.tmux("display", "-p", "#{socket_path}").strip())


class Grove(Floor):
    name, peer, wait = "Grove 0.0.12", "grove", None

    def __init__(self, stack):
        super().__init__(stack)
        argv = [peer_programs(self.peer) / "python", Path(__file__).with_name("peer.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        worker = subprocess.Popen([*argv, self.peer, "%0"], env=self.env, **pipes)
        self.worker = stack.enter_context(worker)

    def call(self, *request):
        print(json.dumps(request), file=self.worker.stdin, flush=True)
        return json.loads(self.worker.stdout.readline())

    def send(self, text):
        return self.call("send", text)[0]


class TmuxCli(Grove):
    name, peer = "tmux-cli 1.30.2", "tmux-cli"

    def wait(self):
        return self.call("wait", "")[1]


class Orchestrator(Driver):
    name = "cli-agent-orchestrator 2.5.4"

    def __init__(self, stack):
        super().__init__(stack)
        profiles = self.box.home / ".aws/cli-agent-orchestrator/agent-store"
        profiles.mkdir(parents=True)
        profile = '---\nname: plain\ndescription: plain\nallowedTools: ["*"]\n---\nBe brief.\n'
        (profiles / "plain.md").write_text(profile)
        # It starts Claude from a login shell, which would reset the PATH.
        (self.box.home / ".bash_profile").write_text(f"PATH={shlex.quote(self.env['PATH'])}\n")
        # It also unsets the variables that keep Claude offline.
        self.box.claude_settings(env={k: v for k, v in self.env.items() if k.startswith("CLAUDE")})
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        argv = [peer_programs("cao") / "cao-server", "--host=127.0.0.1", f"--port={port}"]
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        server = subprocess.Popen(argv, env=self.env | {"CAO_API_PORT": str(port)}, **quiet)
        stack.callback(processes.end_tree, server.pid)
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            timeout=40,
            transport=httpx.HTTPTransport(retries=8),
        )
        stack.callback(Floor.close, self)
        launch = {"provider": "claude_code", "agent_profile": "plain"}
        made = self.http.post("/sessions", params=launch | {"working_directory": self.box.project})
        self.path = f"/terminals/{made.raise_for_status().json()['id']}"

    def send(self, text):
        started = time.monotonic()
        self.http.post(f"{self.path}/input", params={"message": text}).raise_for_status()
        return started

    def wait(self):
        until(lambda: self.http.get(self.path).json()["status"] != "processing", every=0.01)
        return time.monotonic()


@contextmanager
def opened(*kinds):
    with ExitStack() as stack:
        yield [kind(stack) for kind in kinds]


def all_kinds(options):
    peers = [] if options.no_peers else [Grove, TmuxCli, Orchestrator]
    return [Floor, Termdrive, ByEditor, SignedInFloor, SignedIn, *peers]
