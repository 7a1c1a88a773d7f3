"""Provides termdrive's own pinned zellij, from conda-forge, on first use."""

import asyncio
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from termdrive.hosts.host import HostError

VERSION = "0.43.1"
# The program, and the libraries that it loads, with the SHA-256 of each package.
_PINS = {
    "linux-64": {
        f"zellij-{VERSION}-hd50ed44_2": (
            "c28575eed7f601d4cc55d27345cca57d81e1a526e345d065a2b9a4b875c02053"
        ),
        "openssl-3.6.5-h781a0a9_0": (
            "9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c"
        ),
        "libgcc-16.2.0-ha9f2e26_7": (
            "e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea"
        ),
    }
}


def installed(tools: Path) -> Path | None:
    prefix = tools / f"zellij-{VERSION}"
    return prefix / "bin/zellij" if (prefix / "complete").exists() else None


def provide(tools: Path) -> str:
    """The program's path. Safe when two run at once, and after one was interrupted."""
    if program := installed(tools):
        return str(program)
    if not find_spec("rattler"):
        raise HostError("zellij is not on PATH, and installing it needs termdrive's zellij extra.")
    from filelock import FileLock

    tools.mkdir(mode=0o700, parents=True, exist_ok=True)
    prefix = tools / f"zellij-{VERSION}"
    with FileLock(tools / "zellij.lock", mode=0o600), ThreadPoolExecutor(1) as thread:
        if not installed(tools):
            shutil.rmtree(prefix, ignore_errors=True)
            try:  # In a thread, because the caller's may have a loop of its own.
                thread.submit(asyncio.run, _install(prefix)).result()
            except Exception as error:
                cause = " ".join(str(error).split())
                raise HostError(f"zellij could not be installed ({cause}).") from None
            finally:
                shutil.rmtree(prefix / "downloads", ignore_errors=True)
            (prefix / "complete").touch()
    return str(prefix / "bin/zellij")


async def _install(prefix: Path) -> None:
    import rattler

    subdir, channel = str(rattler.Subdir.current()), rattler.Channel("conda-forge").base_url
    records = []
    for stem, digest in _PINS.get(subdir, {}).items():
        name, version, build = stem.rsplit("-", 2)
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(digest)
        )
        url = f"{channel}{subdir}/{stem}.conda"
        records.append(rattler.RepoDataRecord(package, f"{stem}.conda", url, channel))
    # Elsewhere only the version is pinned, and the hashes come from the channel's index.
    records = records or await rattler.solve(
        ["conda-forge"], [f"zellij =={VERSION}"], virtual_packages=rattler.VirtualPackage.detect()
    )
    if not sys.stderr.isatty():
        print(f"Installing zellij {VERSION}.", file=sys.stderr)
    await rattler.install(records, prefix, prefix / "downloads", show_progress=True)
