"""A background process that several runners use, and that ends when the last has let go."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from termdrive.hosts import processes


class Shared:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.mark = f"shared:{folder}"
        """Its value of `processes.MARK`, so that no runner's end takes it along."""
        self._me = folder / f"user-{os.getpid()}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(f"{self.folder}.lock", mode=0o600):
            yield

    def join(self) -> None:
        """Call it under the lock."""
        self.folder.mkdir(exist_ok=True)
        self._me.write_text(json.dumps(processes.identify(os.getpid())))

    def leave(self) -> None:
        with self.locked():
            self._me.unlink(missing_ok=True)
            users = (user.read_text() for user in self.folder.glob("user-*"))
            if not any(user and processes.find(*json.loads(user)) for user in users):
                self.end()
                shutil.rmtree(self.folder, ignore_errors=True)

    def end(self) -> None:
        processes.end(processes.marked(self.mark))


def end_unused(parent: Path) -> None:
    """A runner that was killed could not let go."""
    for folder in parent.glob("*/"):
        Shared(folder).leave()
