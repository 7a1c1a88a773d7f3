"""Holds back what people type in their own tmux, and leaves that tmux as it was.

tmux handles a client's keys in order, each after the commands of the one before. So one key that
is bound to wait for a lock keeps all the later ones waiting too, and nothing needs replaying.
tmux itself undoes the hold after a few seconds, should we be killed meanwhile.
"""

import secrets
import shlex
import shutil
import time

import libtmux

_LOCK, _OWNER = "termdrive", "@termdrive-hold"
_WAIT = f"wait-for -L {_LOCK} ; wait-for -U {_LOCK}"
_UNUSED_KEY = "C-M-S-F12"
_LAPSE_SECONDS, _RENEW_SECONDS = 3, 1


class Hold:
    def __init__(self, tmux: libtmux.Server, socket: str, pane: str) -> None:
        self._tmux, self._socket, self._pane = tmux, socket, pane
        self._token = self._table = ""
        self._binds = False
        self._renewed_at = 0.0

    @property
    def in_force(self) -> str:
        """A tmux format that is true while the hold lasts."""
        return f"#{{==:#{{{_OWNER}}},{self._token or 'none'}}}"

    def take(self, only_if: str) -> bool:
        """False if the format `only_if` is not true, or the keys cannot be held."""
        tmux = self._tmux
        self._table, version = self._ask("#{key-table} #{version}").rsplit(" ", 1)
        listed = tmux.cmd(
            "list-clients", "-F", "#{client_key_table} #{client_control_mode} #{client_name}"
        )
        clients = [line.split(" ", 2) for line in listed.stdout]
        # A client in the middle of a key sequence, or one that sends keys as commands, gets past.
        if any((table, control) != (self._table, "0") for table, control, _ in clients):
            return False
        bound = tmux.cmd("list-keys", "-T", self._table).stdout
        is_theirs = any({"Any", _UNUSED_KEY} & set(line.split()[3:5]) for line in bound)
        if is_theirs and clients:
            return False
        token, bind = secrets.token_hex(4), ["bind-key", "-T", self._table]
        self._binds = not is_theirs
        commands = [["wait-for", "-L", _LOCK], *self._arm(token)]
        if self._binds:
            commands += [[*bind, "Any", f"{_WAIT} ; send-keys"], [*bind, _UNUSED_KEY, _WAIT]]
        if not version.startswith(("3.0", "3.1", "3.2", "3.3")):
            # From 3.4 on a paste passes by the bindings, so the first key is ours.
            commands += [["send-keys", "-K", "-c", name, _UNUSED_KEY] for *_, name in clients]
        return self._run_if(f"#{{&&:#{{==:#{{{_OWNER}}},}},{only_if}}}", commands, token)

    def keep(self) -> None:
        """Call it often: the hold lapses otherwise."""
        if self._token and time.monotonic() - self._renewed_at > _RENEW_SECONDS:
            token = secrets.token_hex(4)
            self._run_if(self.in_force, self._arm(token), token)

    def release(self) -> None:
        if self._token:
            self._tmux.cmd("if-shell", "-F", self.in_force, self._undoing())
            self._token = ""

    def _arm(self, token: str) -> list[list[str]]:
        # Through a shell, for tmux would put a delayed command behind the very keys that wait.
        still_ours = f"#{{==:#{{{_OWNER}}},{token}}}"
        tmux = [shutil.which("tmux") or "tmux", "-S", self._socket]
        undo = shlex.join([*tmux, "if-shell", "-F", still_ours, self._undoing()]).replace("#", "##")
        lapse = ["run-shell", "-b", "-d", str(_LAPSE_SECONDS), f"{undo} >/dev/null 2>&1; true"]
        return [["set-option", "-s", _OWNER, token], lapse]

    def _undoing(self) -> str:
        keys = ("Any", _UNUSED_KEY) if self._binds else ()
        unbind = [["unbind-key", "-T", self._table, key] for key in keys]
        return _script([*unbind, ["set-option", "-su", _OWNER], ["wait-for", "-U", _LOCK]])

    def _run_if(self, condition: str, commands: list[list[str]], token: str) -> bool:
        told = self._tmux.cmd(
            *("if-shell", "-F", "-t", self._pane, condition, _script(commands), ";"),
            *("display-message", "-p", f"#{{{_OWNER}}}"),
        )
        self._token = token if told.stdout == [token] else ""
        self._renewed_at = time.monotonic()
        return bool(self._token)

    def _ask(self, format: str) -> str:
        told = self._tmux.cmd("display-message", "-p", "-t", self._pane, format).stdout
        return told[0] if told else " "


def _script(commands: list[list[str]]) -> str:
    return " ; ".join(map(shlex.join, commands))
