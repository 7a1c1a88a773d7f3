"""A real Windows Python with pywinpty, under Wine."""

import os
import subprocess
import sys
import zipfile
import zlib

from support.tools import conda, once

_WHEELS = [
    *("pywinpty==3.1.2", "h11", "psutil", "pyte", "regex", "typer"),
    *("colorama", "filelock", "platformdirs", "wcwidth"),
]
# Wine 8 lacks this library. pydantic, which typer loads, takes one function from it.
_RANDOM = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def _named(name, recipe):
    """What was made by another recipe is not taken from the cache."""
    return f"{name}-{zlib.crc32(str(recipe).encode())}"


def environment(prefix):
    quiet = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=", "LANG": "C.UTF-8"}
    return {"PATH": os.environ["PATH"], "HOME": str(prefix), "WINEPREFIX": str(prefix), **quiet}


def python():
    prefix = conda(_named("windows-python", _WHEELS), ["python 3.11.*"], "win-64")

    def add_wheels(folder):
        target = ["--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"]
        pip = [sys.executable, "-m", "pip", "download", "--quiet", f"--dest={folder}"]
        subprocess.run([*pip, *target, *_WHEELS], check=True)
        for wheel in folder.glob("*.whl"):
            zipfile.ZipFile(wheel).extractall(prefix / "Lib/site-packages")

    once(_named("windows-wheels", _WHEELS), add_wheels)
    return prefix / "python.exe"


def prefix():
    def create(folder):
        def run(*argv):
            subprocess.run(argv, env=environment(folder), cwd=folder, check=True)

        run("wine", "wineboot", "--init")
        run("wine", "winecfg", "-v", "win10")
        run("wineserver", "--wait")
        library = folder / "drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            (folder / "random.def").write_text(_RANDOM)
            run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", library, "random.def")

    return once(_named("wine-prefix", _RANDOM), create)
