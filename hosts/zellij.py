"""The zellij host: a private session with no bars, tips or keys of its own."""

import json
import subprocess
from pathlib import Path

from termdrive.hosts.host import Address, Host, HostError
from termdrive.hosts.pty import Command

_SESSION = "termdrive"
_START_SECONDS = 30
_CONFIG = """
keybinds clear-defaults=true {
    locked { bind "Ctrl \\\\" "Ctrl z" { Detach; }; }
}
default_mode "locked"
pane_frames false
show_startup_tips false
show_release_notes false
session_serialization false
disable_session_metadata true
on_force_close "detach"
scroll_buffer_size 50000
load_plugins {}
"""


class Zellij(Host):
    name = "zellij"

    def __init__(self, program: str) -> None:
        self.program = program

    def launch(self, command: Command, sockets: Path) -> Address:
        program, *arguments = map(_string, command.argv)
        layout = sockets / "layout.kdl"
        pane = f"pane borderless=true close_on_exit=true command={program}"
        layout.write_text(f"layout {{ {pane} {{ args {' '.join(arguments)}; }}; }}\n", "utf-8")
        config = f"{_CONFIG}default_layout {_string(str(layout))}\n"
        if command.env.get("TERM_PROGRAM") == "Apple_Terminal":  # It has no OSC 52.
            config += 'copy_command "pbcopy"\n'
        (sockets / "zellij.kdl").write_text(config, "utf-8")
        address = {"sockets": str(sockets), "session": _SESSION, "program": self.program}
        client = self.client(address, dict(command.env))
        try:
            subprocess.run(
                [*client.argv, "--create-background"],
                env=client.env,
                cwd=command.cwd,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=True,
                timeout=_START_SECONDS,
            )
        except subprocess.SubprocessError as error:
            said = " ".join(str(getattr(error, "stderr", None) or error).split())
            raise HostError(f"zellij did not start ({said}); try --host tmux or pty.") from None
        return address

    def client(self, address: Address, env: dict[str, str]) -> Command:
        folder = address["sockets"]
        outer = {key: value for key, value in env.items() if not key.startswith("ZELLIJ")}
        private = {"ZELLIJ_SOCKET_DIR": folder, "ZELLIJ_CONFIG_FILE": f"{folder}/zellij.kdl"}
        return Command([address["program"], "attach", _SESSION], outer | private, "/")


def _string(text: str) -> str:
    """A KDL string: it escapes quotes and backslashes as JSON does."""
    return json.dumps(text, ensure_ascii=False)
