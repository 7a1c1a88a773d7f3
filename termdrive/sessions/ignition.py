"""A runner's first moments: `python -P -S ignition.py PLAN`.

It starts the agent with almost nothing imported, so that the agent and the runner load together.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

PORT = "@PORT@"
"""In a plan's `files`, this stands for the port that the runner will take hooks on."""
OF_A_MULTIPLEXER = ("TMUX", "TMUX_PANE", "STY")


def is_of_a_multiplexer(variable: str) -> bool:
    return variable in OF_A_MULTIPLEXER or variable.startswith("ZELLIJ")


def listen(files: dict[str, str]) -> int:
    listener = _socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    for path, text in files.items():
        with open(path, "wb") as file:
            file.write(text.replace(PORT, str(listener.getsockname()[1])).encode())
    return listener.detach()


def environment(changes: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}


def spawn(argv: list[str], env: dict[str, str], size: tuple[int, int]) -> tuple[int, int] | None:
    """The process and its terminal. A ConPTY needs a library, so that is left to the runner."""
    if sys.platform == "win32":
        return None
    else:
        import termios

        pid, terminal = os.forkpty()
        if pid:
            os.set_inheritable(terminal, False)
            return pid, terminal
        try:
            termios.tcsetwinsize(0, size[::-1])
            for name in ("SIGPIPE", "SIGXFSZ", "SIGINT", "SIGQUIT", "SIGHUP"):
                _signal.signal(getattr(_signal, name), _signal.SIG_DFL)
            os.execve(argv[0], argv, env)
        except OSError as error:
            os.write(1, os.fsencode(f"{argv[0]}: {error.strerror}\n"))
        finally:
            os._exit(127)


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        plan = marshal.load(file)
    with open(plan["log"], "ab") as log:  # Standard error may be the person's screen.
        os.dup2(log.fileno(), 2)
    # The agent and its hooks may reach the caller's multiplexer, and never our own.
    for name in list(filter(is_of_a_multiplexer, os.environ)):
        del os.environ[name]
    os.environ.update(plan["multiplexer"])
    listener = running = None
    if agent := plan["agent"]:
        listener = listen(agent["files"])
        running = spawn(agent["argv"], environment(agent["env"]), plan["size"])

    import gc
    import site

    gc.disable()  # Importing makes no garbage, and looking for it would be a tenth of the time.
    site.main()
    from termdrive.sessions import runner

    runner.main(plan, listener, running)
    os._exit(0)  # `stop` is waiting, and all is closed that matters.


if __name__ == "__main__":
    main()
