"""The Linux end of a bridge that takes ConPTY's place, so that the Windows runner under Wine
drives the real Claude. Only paths and the two helper programs are translated."""

import json
import os
import re
import shlex
import signal
import socket
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path


def on_linux(text):
    return re.sub(r"(?i)(?:\bZ:|(?<==))(\\.*)", lambda found: found[1].replace("\\", "/"), text)


def _start(asked, program, env):
    import pexpect  # Windows, which collects these tests too, has none.

    _, *arguments = map(on_linux, asked["argv"])
    plugin = Path(next(a for a in arguments if a.startswith("--plugin-dir=")).partition("=")[2])
    declared = json.loads((plugin / "hooks/hooks.json").read_text())
    for hook in (hook for (group,) in declared["hooks"].values() for hook in group["hooks"]):
        if hook["type"] == "command":
            hook |= {"command": sys.executable, "args": list(map(on_linux, hook["args"]))}
    (plugin / "hooks/hooks.json").write_text(json.dumps(declared))
    editor, visual = plugin.with_name("editor"), Path(env["HOME"], "visual")
    shim = [sys.executable, str(editor / "editor_shim.py"), str(editor), "claude-prompt-"]
    visual.write_text(f'#!/bin/sh\nexec {shlex.join(shim)} "$@"\n')
    visual.chmod(0o700)
    env = env | {"VISUAL": str(visual), "CLAUDE_CODE_DISABLE_AGENT_VIEW": "1"}
    size, cwd = asked["size"][::-1], on_linux(asked["cwd"])
    return pexpect.spawn(program, arguments, env=env, cwd=cwd, dimensions=size)


def _serve(runner, program, env):
    with runner, runner.makefile("rb") as keys:
        claude = _start(json.loads(keys.readline()), program, env)

        def show():
            with suppress(OSError):
                while data := os.read(claude.child_fd, 7):  # So that characters are split.
                    runner.sendall(data)
            with suppress(OSError):
                runner.shutdown(socket.SHUT_WR)

        (showing := threading.Thread(target=show, daemon=True)).start()
        with suppress(OSError):
            while data := keys.read1():
                os.write(claude.child_fd, data)
        claude.kill(signal.SIGKILL)  # So that only its keys can have ended it gently.
        showing.join(5)


@contextmanager
def bridge(program, env):
    """Gives its port."""

    def accept():
        with suppress(OSError):
            while True:
                arguments = (listener.accept()[0], program, env)
                threading.Thread(target=_serve, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
