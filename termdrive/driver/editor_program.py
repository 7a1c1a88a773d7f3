"""Writes the program that an agent runs as `$VISUAL`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from termdrive.driver import editor_shim
from termdrive.driver.editor_shim import PERSONAL_EDITOR


def folder_in(sockets: Path) -> Path:
    return sockets / "editor"


def install(sockets: Path, file_mark: str, env: Mapping[str, str]) -> dict[str, str]:
    """The variables that make the agent use it. A composer's file has `file_mark` in its name."""
    folder, personal = folder_in(sockets), _personal_editor(env)
    folder.mkdir(exist_ok=True)
    shim = str(shutil.copy(editor_shim.__file__, folder))  # An upgrade must not change it.
    argv = [sys.executable, "-I", "-S", shim, str(folder), file_mark]
    # Agents split $VISUAL at spaces and run it with no shell.
    if sys.platform == "win32":
        visual, line = "cmd.exe /d /c call %TERMDRIVE_EDITOR%", subprocess.list2cmdline(argv)
        return {"VISUAL": visual, "TERMDRIVE_EDITOR": line, PERSONAL_EDITOR: personal}
    # By its name Claude words its hint, and knows an editor that has a window of its own.
    name = re.sub(r"[^\w.-]", "", os.path.basename(personal.split()[0])) or "editor"
    program = folder / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n', encoding="utf-8")
    program.chmod(0o700)
    return {"VISUAL": str(program), PERSONAL_EDITOR: personal}


def _personal_editor(env: Mapping[str, str]) -> str:
    """The editor that the agent would choose. In a session within a session, ours is skipped."""
    for variable in (PERSONAL_EDITOR, "VISUAL", "EDITOR"):
        if env.get(variable, "").strip():
            return env[variable].strip()
    if sys.platform == "win32":
        return "notepad"
    found = (name for name in ("code", "vi", "nano") if shutil.which(name, path=env.get("PATH")))
    return next(found, "vi")
