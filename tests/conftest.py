import os
import shlex
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from hypothesis import settings

from support import matrix, tools
from support.subjects import SUBJECTS, subject_of
from termdrive.testing.contract.subject import Start
from termdrive.testing.person import Person
from termdrive.testing.waiting import until

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

HOSTS = ["conpty"] if sys.platform == "win32" else ["pty", "tmux", "tmux-3.6a", "zellij"]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="full-length races and version matrices")
    parser.addoption("--quick", action="store_true", help="only what needs no agent or Wine")


def pytest_collection_modifyitems(config, items):
    """Tests that do not apply are deselected, and the summary counts them."""
    for item in filter(is_of_a_version_matrix, items):
        item.add_marker("full")
    absent = {"full"} if not config.getoption("--full") else set()
    absent |= {"posix"} if sys.platform == "win32" else set()
    absent |= {"linux"} if sys.platform != "linux" else set()
    left_out = [item for item in items if absent & {mark.name for mark in item.iter_markers()}]
    if config.getoption("--quick"):
        left_out += [item for item in items if item not in left_out and needs_programs(item)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def is_of_a_version_matrix(item):
    """`full_for` names a parameter, or a tuple of them that must come together."""
    given = item.callspec.params.values() if hasattr(item, "callspec") else ()
    cases = [case for mark in item.iter_markers("full_for") for case in mark.args]
    if matrix.is_left_out(getattr(item, "originalname", ""), given):
        return True
    return any(all(v in given for v in (c if isinstance(c, tuple) else [c])) for c in cases)


def needs_programs(item):
    return "agent_sandbox" in item.fixturenames or bool(item.get_closest_marker("installs"))


@pytest.fixture
def rounds(request):
    """`rounds(short, full)`: how often a race runs."""
    return lambda short, full: full if request.config.getoption("--full") else short


@pytest.fixture
def model(scripted_model):
    return scripted_model


@pytest.fixture
def kept_logs(agent_sandbox):
    """`run`, `resume` and `rm` delete a runner's log, so each is linked to as it appears."""
    kept, done = agent_sandbox.home.parent / "logs", threading.Event()
    kept.mkdir()

    def watch():
        while not done.wait(0.1):
            with suppress(OSError):
                for log in agent_sandbox.state.glob("state/sessions/*/runner.log"):
                    with suppress(OSError):
                        (kept / str(log.stat().st_ino)).hardlink_to(log)

    threading.Thread(target=watch, daemon=True).start()
    yield lambda: [log.read_text() for log in kept.iterdir()]
    done.set()


@pytest.fixture
def checked_box(agent_sandbox, kept_logs):
    """The sandbox with the pinned agents. No process of it may outlive the test, and no runner
    may log a traceback."""
    agent_sandbox.env["TERMDRIVE_CLAUDE_PATH"] = tools.claude()
    # The agents live for seconds here, and Bun's last compiler would take a fifth of their time.
    agent_sandbox.env["BUN_JSC_useFTLJIT"] = "0"
    agent_sandbox.env["COPILOT_PKG_CACHE_HOME"] = str(tools.unpacked_copilot())
    yield agent_sandbox
    import termdrive

    for status in termdrive.ls():
        session = termdrive.connect(status.name)
        print(status)  # pytest shows this when the test has failed.
        session.stop()
    # A runner whose agent has died may be removing its run's folder, which `glob` trips over.
    folders = [folder for folder, _, files in os.walk(agent_sandbox.state) if "runner.log" in files]
    live = [Path(folder, "runner.log").read_text() for folder in folders]
    logs = "".join({*live, *kept_logs()})
    print(logs)
    until(lambda: not agent_sandbox.processes(), timeout=10)
    assert "Traceback" not in logs


@pytest.fixture
def box(checked_box):
    return checked_box


@pytest.fixture
def running(box):
    return box.processes


@pytest.fixture(params=HOSTS)
def host(request, box):
    """Each host in turn, with its program first on the agent's PATH."""
    folders = {"tmux-3.6a": tools.newer_tmux, "zellij": tools.zellij}
    if request.param in folders:
        programs = box.home / "bin"
        programs.mkdir()
        name = request.param.partition("-")[0]
        (programs / name).symlink_to(folders[request.param]() / name)
        box.env["PATH"] = f"{programs}{os.pathsep}{box.env['PATH']}"
    return request.param.partition("-")[0]


@pytest.fixture(params=[tools.CLAUDE, tools.OLDER_CLAUDE])
def version(request, box):
    box.env["TERMDRIVE_CLAUDE_PATH"] = tools.claude(request.param)
    return request.param


@pytest.fixture(params=["token", "subscriber"])
def account(request, box):
    """Most people are signed in, and their messages take another route."""
    if request.param == "subscriber":
        box.subscribe()
    return request.param


@pytest.fixture
def claude(box):
    return box.start(name="api", host="pty")


@pytest.fixture(params=SUBJECTS)
def start(request, box):
    """Starts each agent in each runtime in turn, with no TUI unless it needs one."""
    start = Start(subject_of(request.param), box)
    start.kind = request.param
    return start


@pytest.fixture
def terminal(box):
    """`terminal(*argv)`: a person running that command."""
    with ExitStack() as stack:
        yield lambda *argv, **options: stack.enter_context(
            Person(argv, box.env, cwd=box.project, **options)
        )


@pytest.fixture
def attach(box):
    with ExitStack() as stack:
        yield lambda session, **options: stack.enter_context(box.attach(session, **options))


@pytest.fixture
def cli(box):
    return box.cli


@pytest.fixture
def lossy(box):
    """Puts the real Claude behind a bad line, and returns the folder that takes its orders."""
    orders = box.home / "orders"
    orders.mkdir()
    script = Path(__file__).parent / "support/lossy.py"
    argv = [sys.executable, str(script), str(orders), box.env["TERMDRIVE_CLAUDE_PATH"]]
    wrapper = box.home / "lossy-claude"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
    wrapper.chmod(0o700)
    box.env["TERMDRIVE_CLAUDE_PATH"] = str(wrapper)
    return orders
