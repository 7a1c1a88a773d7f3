"""The pinned programs that the tests run, installed on first use into a cache."""

import asyncio
import os
import shutil
import socket
import subprocess
from pathlib import Path

from filelock import FileLock

CACHE = Path(os.environ.get("TERMDRIVE_TEST_CACHE", Path.home() / ".cache/termdrive-tests"))
CLAUDE, OLDER_CLAUDE = "2.1.358", "2.1.200"
PROBED = ("2.1.81", "2.1.140", OLDER_CLAUDE, "2.1.260", "2.1.321", CLAUDE)
OPENCODE_V1, OPENCODE_V2, CODEX = "1.19.5", "2.2.5", "0.177.4"
GEMINI, COPILOT, PI = "0.72.0", "1.0.102", "0.73.1"


def once(name, install):
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / "installed").touch()
    return folder


def _npm(command, package, version):
    def install(folder):
        npm = [shutil.which("npm") or "npm", "install", "--no-audit", "--no-fund"]
        subprocess.run([*npm, "--prefix", folder, f"{package}@{version}"], check=True)

    folder = once(f"{command}-{version}", install) / "node_modules/.bin"
    return shutil.which(command, path=folder)


def claude(version=CLAUDE):
    return _npm("claude", "@anthropic-ai/claude-code", version)


def opencode(version=OPENCODE_V1):
    return _npm("opencode", "opencode-ai" if version < "2" else "@opencode/cli", version)


def codex():
    return _npm("codex", "@openai/codex", CODEX)


def gemini():
    return _npm("gemini", "@google/gemini-cli", GEMINI)


def copilot():
    return _npm("copilot", "@github/copilot", COPILOT)


def unpacked_copilot():
    """Or it would unpack 235 MB into each scratch home."""

    def unpack(folder):
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "COPILOT_OFFLINE": "true"}
        subprocess.run([copilot(), "--help"], env=env, check=True, capture_output=True)

    return once(f"copilot-{COPILOT}-unpacked", unpack) / ".cache/copilot"


def pi():
    return _npm("pi", "@mariozechner/pi-coding-agent", PI)


def conda(name, specs, platform=None):
    """A prefix with packages from conda-forge."""

    async def create(folder):
        import rattler

        platforms = [platform or str(rattler.Subdir.current()), "noarch"]
        virtual = [] if platform else rattler.VirtualPackage.detect()
        records = await rattler.solve(
            ["conda-forge"], specs, platforms=platforms, virtual_packages=virtual
        )
        target = {"platform": rattler.Subdir(platform)} if platform else {}
        await rattler.install(records, folder, show_progress=False, **target)

    return once(name, lambda folder: asyncio.run(create(folder)))


def newer_tmux():
    return conda("tmux-3.6a", ["tmux ==3.6a"]) / "bin"


def zellij():
    from termdrive.hosts import zellij_install

    return Path(zellij_install.provide(CACHE)).parent


def powershell():
    return conda("powershell", ["powershell"]) / "bin"


def sshd():
    return conda("openssh", ["openssh"]) / "bin/sshd"


def actionlint():
    return conda("actionlint", ["actionlint"]) / "bin/actionlint"


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
