"""Runs what a `.cmd` shim stands for. cmd.exe would read the arguments as its own language."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

_NPM_TARGET = re.compile(r'"%(?:dp0%|~dp0)\\([^"]+)"\s+%\*')
_MEANS_SOMETHING_TO_CMD = re.compile(r'["%!^&|<>\r\n]')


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
        node = str(beside) if beside.exists() else shutil.which("node", path=env.get("PATH"))
        if node and "node" in script.replace("node_modules", ""):
            return [node, target, *arguments]
    for word in arguments:
        if sign := _MEANS_SOMETHING_TO_CMD.search(word):
            raise OSError(f"{shim.name} cannot be given {sign[0]!r} safely; name its .exe instead")
    return list(argv)
