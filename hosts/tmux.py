"""The tmux host: one private server for each session, with none of the user's config."""

import re
import subprocess
from pathlib import Path

from termdrive.hosts.host import Address, Host, HostError, clipboard_command
from termdrive.hosts.pty import DEFAULT_SIZE, Command

# -q lets an older tmux pass over the options that it does not have.
_CONFIG = r"""
set -g status off
set -g prefix None
set -g prefix2 None
set -g mouse on
set -g history-limit 50000
set -g set-titles on
set -g set-titles-string '#T'
set -s escape-time 10
set -s focus-events on
set -s set-clipboard on
set -g default-terminal TERMINAL
set -gq allow-passthrough on
set -sq extended-keys always
set -sq extended-keys-format csi-u
set -saq terminal-features '*:extkeys:hyperlinks'
unbind -q -n MouseDown3Pane
unbind -q -n M-MouseDown3Pane
bind -n MouseDown3Pane send-keys -M
bind -n 'C-\' detach-client
bind -n C-z detach-client
"""
_OLD = re.compile(r"|[12]\..*|3\.[01][a-z]?")
"""Versions that have no -T."""


class Tmux(Host):
    name = "tmux"

    def __init__(self, program: str) -> None:
        self.program = program

    def launch(self, command: Command, sockets: Path) -> Address:
        socket, config = sockets / "tmux", sockets / "tmux.conf"
        text = _CONFIG.replace("TERMINAL", _terminal_type())
        if copier := clipboard_command(command.env):  # Beside OSC 52, which not all terminals have.
            text += f"set -sq copy-command '{copier}'\n"
        config.write_text(text, encoding="utf-8")
        columns, lines = DEFAULT_SIZE
        # Not through libtmux, which cannot give the server an environment of its own: that is
        # the one way to a pane that keeps secrets out of argv.
        server = [self.program, "-u", "-S", str(socket), "-f", str(config)]
        session = [
            "new-session",
            "-d",
            "-x",
            str(columns),
            "-y",
            str(lines),
            "-P",
            "-F",
            "#D #{version}",
        ]
        started = subprocess.run(
            [*server, *session, "--", *(_argument(word) for word in command.argv)],
            env=command.env,
            cwd=command.cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if started.returncode or not started.stdout:
            raise HostError(f"tmux did not start ({started.stderr.strip()}); try --host pty.")
        pane, _, version = started.stdout.strip().partition(" ")
        return {"socket": str(socket), "pane": pane, "program": self.program, "version": version}

    def client(self, address: Address, env: dict[str, str]) -> Command:
        # Each terminal is asked for itself: macOS's own has had only 256 colours.
        has_rgb = env.get("COLORTERM") in ("truecolor", "24bit")
        has_rgb &= not _OLD.fullmatch(address.get("version", ""))
        argv = [self.program, "-u", *["-T", "RGB"] * has_rgb, "-S", address["socket"]]
        return Command([*argv, "attach-session"], env, "/")


def _argument(word: str) -> str:
    """tmux takes a final semicolon for the end of its command."""
    return f"{word[:-1]}\\;" if word.endswith(";") else word


def _terminal_type() -> str:
    """Tools that the agent runs need a terminfo entry, and older systems lack tmux's own."""
    folders = ("/usr/share/terminfo", "/lib/terminfo")
    known = any(
        Path(f, letter, "tmux-256color").exists() for f in folders for letter in ("t", "74")
    )
    return "tmux-256color" if known else "screen-256color"
