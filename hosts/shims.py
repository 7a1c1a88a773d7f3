"""Finds a program, and what its `.cmd` shim stands for: cmd.exe would read the arguments as its
own language."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

_NPM_TARGET = re.compile(r'"%(?:dp0%|~dp0)\\([^"]+)"\s+%\*')
_MEANS_SOMETHING_TO_CMD = re.compile(r'["%!^&|<>\r\n]')


def which(name: str, env: Mapping[str, str]) -> str | None:
    """On Windows, `shutil.which` looks in the current folder first, which may be a stranger's."""
    if sys.platform != "win32":
        return shutil.which(name, path=env.get("PATH"))
    else:
        env = {key.upper(): value for key, value in env.items()}
        endings = env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().strip(";").split(";")
        names = [name] if Path(name).suffix.lower() in endings else [name + e for e in endings]
        listed = (folder.strip('"') for folder in env.get("PATH", "").split(";"))
        folders = [""] if os.path.dirname(name) else filter(os.path.isabs, listed)
        paths = (os.path.join(folder, one) for folder in folders for one in names)
        return next(filter(os.path.isfile, paths), None)


def unwrap(argv: Sequence[str], env: Mapping[str, str]) -> list[str]:
    shim, arguments = Path(argv[0]), argv[1:]
    if shim.suffix.lower() not in (".cmd", ".bat"):
        return list(argv)
    script = shim.read_text(errors="replace")
    if named := _NPM_TARGET.search(script):
        target = str(shim.parent.joinpath(*named[1].split("\\")))
        if target.lower().endswith(".exe"):
            return [target, *arguments]
        beside = shim.with_name("node.exe")
        node = str(beside) if beside.exists() else which("node", env)
        if node and "node" in script.replace("node_modules", ""):
            return [node, target, *arguments]
    for word in arguments:
        if sign := _MEANS_SOMETHING_TO_CMD.search(word):
            raise OSError(f"{shim.name} cannot be given {sign[0]!r} safely; name its .exe instead")
    return list(argv)
