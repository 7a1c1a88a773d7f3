"""Shows a session in the caller's terminal."""

import os
import subprocess
import sys

from termdrive.api.link import Link
from termdrive.errors import TermdriveError
from termdrive.hosts import viewer
from termdrive.hosts.choose import recall
from termdrive.sessions.channel import Channel
from termdrive.sessions.requests import Attach, View


def attach(link: Link) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise TermdriveError(f"attach needs a terminal; `termdrive screen {link.name}` does not.")
    env = {name: value for name, value in os.environ.items() if name not in ("TMUX", "TMUX_PANE")}
    if apart := link.call(Attach()):
        subprocess.run(apart["argv"], env=env | apart["env"], cwd=apart["cwd"])
        if apart["draft"]:  # Nobody but the person can type into a TUI of their own.
            print(f"Its stored draft is in `termdrive status {link.name}`.", file=sys.stderr)
        return
    stored = link.load()
    with Channel(stored) as channel:
        client = None
        if run := stored.run:
            client = recall(run.host, run.address or {}).client(run.address or {}, env)
        channel.call(View(direct=client is None))
        viewer.view(channel.socket, client)
