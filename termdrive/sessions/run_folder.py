"""The folder of one run: its sockets, its plugin and its editor program.

A socket's path has about 100 bytes, and agents split their editor's path at spaces. Where the
session's own path will not do, as on every Mac, the run goes by a link in the temporary folder.
macOS clears old files from that (`confstr(3)`), so only the link is there, and it is made again.
"""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from termdrive.errors import TermdriveError

_LONGEST_PARENT = 60


def make(session: Path) -> str:
    folder = tempfile.mkdtemp(prefix="td-", dir=session)
    if sys.platform == "win32" or _fits(session):
        return folder
    temporary = tempfile.gettempdir()
    link = os.path.join(temporary if _fits(temporary) else "/tmp", os.path.basename(folder))
    os.symlink(folder, link)
    return link


def _fits(parent: str | Path) -> bool:
    return len(os.fsencode(parent)) <= _LONGEST_PARENT and " " not in str(parent)


def behind(path: str | Path, session: Path) -> Path:
    """The folder itself, whether or not `path` is a link to it that has gone."""
    return session / os.path.basename(path)


def keep(path: Path, session: Path) -> None:
    """Raises if the name has become another user's, whose programs the agent would then run."""
    if sys.platform != "win32" and path.parent != session:
        if not os.path.lexists(path):
            with suppress(FileExistsError):
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.symlink_to(behind(path, session))
        if path.lstat().st_uid != os.geteuid():
            raise TermdriveError(f"{path} has become another user's; resume the session.")


def remove(path: str, session: Path) -> None:
    with suppress(OSError):
        os.unlink(path)
    for folder in (path, behind(path, session)):
        shutil.rmtree(folder, ignore_errors=True)
