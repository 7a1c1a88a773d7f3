"""Another machine is a real sshd on loopback, with a sandbox of its own."""

import json
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import termdrive
from support import tools
from termdrive.testing import Sandbox
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import said

pytestmark = pytest.mark.linux


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)


@pytest.fixture
def far(box, model, tmp_path_factory):
    """The sandbox behind `ssh far`. Its `lines` file cuts a connection after so many lines."""
    root = tmp_path_factory.mktemp("far")
    far = Sandbox(root, model.url)
    far.env |= {name: value for name, value in box.env.items() if name.endswith("_PATH")}
    far.env["PATH"] = f"{Path(sys.executable).parent}:{far.env['PATH']}"
    far.env["SHELL"] = "/bin/sh"
    far.lines = root / "lines"
    variables = shlex.join(f"{name}={value}" for name, value in far.env.items())
    there = f'cd {far.project} && env -i {variables} sh -c "$SSH_ORIGINAL_COMMAND"'
    cut = f'n=$(cat {far.lines}); rm {far.lines}; sed -u "$n"q | ({there})'
    script(root / "login", f"if [ -e {far.lines} ]; then {cut}; else {there}; fi")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", root / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (root / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\n"
        f"StrictModes no\nPidFile none\nPasswordAuthentication no\n"
        f"PermitUserRC no\nSetEnv HOME={far.home}\nForceCommand {root}/login\n"
    )
    (root / "ssh").write_text(
        f"Host far\nHostName 127.0.0.1\nPort {port}\nIdentityFile {root}/user\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {root}/known\nStrictHostKeyChecking accept-new\nLogLevel error\n"
    )
    (root / "bin").mkdir()
    script(root / "bin/ssh", f'exec {shutil.which("ssh")} -F {root}/ssh "$@"')
    box.env["PATH"] = f"{root}/bin:{box.env['PATH']}"
    argv = [tools.sshd(), "-De", "-f", root / "sshd"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE) as sshd:
        try:
            assert b"listening" in sshd.stderr.readline()
            yield far
        finally:
            sshd.terminate()
            with far.active():
                pass


def test_commands_run_there_with_prompts_as_text_and_attach_works(far, cli, model, terminal):
    cli("--ssh", "far", "start", "claude", "--name", "api")
    text = 'it\'s "$(touch ran)" `id`; ~. * \\n\nsecond line'
    cli("--ssh", "far", "send", "api", text, "--wait")
    assert (
        cli("--ssh", "far", "send", "api", "-", "--wait", input="[[say piped]]").stdout == "piped\n"
    )
    assert model.prompts == [text, "[[say piped]]"]
    assert termdrive.ls() == list(far.project.iterdir()) == []
    cli("--ssh", "far", "send", "api", "[[fatal 400]]", "--wait", code=5)
    person = terminal(*TERMDRIVE, "--ssh", "far", "attach", "api")
    person.sees("piped")
    person.type("\x1c")
    assert person.leaves() == 0
    cli("--ssh", "-oProxyCommand=false", "ls", code=2)


def test_gnu_parallel_spreads_runs_over_machines(far, box):
    argv = ["parallel", "--will-cite", "--keep-order", "--sshlogin", "2/far"]
    jobs = ["termdrive run claude {} --trust accept --json", ":::", "[[say one]]", "[[say two]]"]
    lines = subprocess.check_output([*argv, *jobs], env=box.env, stdin=subprocess.DEVNULL)
    assert [json.loads(line)["reply"] for line in lines.splitlines()] == ["one", "two"]


@pytest.mark.full_for("opencode-v1")
@pytest.mark.parametrize("start", ["claude", "opencode-v1", "opencode-v2"], indirect=True)
def test_a_handed_off_session_goes_on_with_its_context_and_queue(start, far, cli, model, box):
    git = "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m start"
    subprocess.run(git, shell=True, cwd=box.project, env=box.env, check=True)
    session = start(name="api")
    session.ask("remember " + "the apple " * 9000 + "well", timeout=60)
    session.send("[[slow 60]]")
    model.wait_for("slow 60")
    waiting = session.send("[[say went along]]")
    moved = cli("handoff", "api", "--to", "far", "--cwd", far.project, "--json")
    assert (moved.json["name"], moved.json["cwd"]) == ("api", str(far.project))
    assert "is at no commit" in moved.stderr
    assert (session.status().state, session.status().pending) == ("exited", [])
    assert "handed off" in cli("resume", "api", code=1).stderr
    with far.active():
        there = termdrive.connect("api")
        assert there.message(waiting.id).wait(60).text == "went along"
        assert said(there) == [*said(session), "[[say went along]]"]
    assert model.requests[-1].text.count("the apple") == 9000
    assert model.prompts.count("[[say went along]]") == 1


@pytest.mark.parametrize("lines", [1, 2])
def test_a_cut_connection_leaves_exactly_one_live_copy(claude, far, cli, attach, lines):
    claude.ask("hello", timeout=30)
    attach(claude).drafts(claude, "my draft")
    assert "does not exist" in cli("handoff", "api", "--to", "far", "--cwd", "/no", code=1).stderr
    far.lines.write_text(str(lines))
    # Cut before the session has arrived, it stays. Cut after that, a second connection finishes.
    cli("handoff", "api", "--to", "far", "--cwd", far.project, code=1 if lines == 1 else 0)
    copies = [cli(*where, "ls", "--json").json for where in ((), ("--ssh", "far"))]
    live = [[s["draft"] for s in listed if s["state"] != "exited"] for listed in copies]
    assert live == ([["my draft"], []] if lines == 1 else [[], ["my draft"]])
