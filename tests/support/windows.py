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


def environment(prefix):
    quiet = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=", "LANG": "C.UTF-8"}
    return {"PATH": os.environ["PATH"], "HOME": str(prefix), "WINEPREFIX": str(prefix), **quiet}


def python():
    prefix = conda(
        f"windows-python-{zlib.crc32(str(_WHEELS).encode())}", ["python 3.11.*"], "win-64"
    )

    def add_wheels(folder):
        target = ["--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"]
        pip = [sys.executable, "-m", "pip", "download", "--quiet", f"--dest={folder}"]
        subprocess.run([*pip, *target, *_WHEELS], check=True)
        for wheel in folder.glob("*.whl"):
            zipfile.ZipFile(wheel).extractall(prefix / "Lib/site-packages")

    once(f"windows-wheels-{zlib.crc32(str(_WHEELS).encode())}", add_wheels)
    return prefix / "python.exe"


def prefix():
    def create(folder):
        def run(*argv):
            subprocess.run(argv, env=environment(folder), cwd=folder, check=True)

        run("wine", "wineboot", "--init")
        run("wine", "winecfg", "-v", "win10")
        run("wineserver", "--wait")

    return once("wine-prefix", create)
