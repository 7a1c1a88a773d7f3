"""As on macOS, the environment of a system's program cannot be read."""

import psutil

from termdrive.hosts import census

_environ = psutil.Process.environ
psutil.Process.environ = lambda self: (
    {} if self.name() in ("sleep", "sh", "bash") else _environ(self)
)
# Linux has no kqueue to tell of a fork, so the census looks all the time.
census.IS_NEEDED, census.LONGEST_PAUSE = True, 0.005
