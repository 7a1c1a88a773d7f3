"""Sorting keys, choosing a host, unwrapping shims and installing zellij."""

import asyncio
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termdrive import TermdriveError
from termdrive.agents.claude.launch import program_for_the_sdk
from termdrive.hosts import shims, zellij_install
from termdrive.hosts.choose import choose, require_multiplexers
from termdrive.hosts.host import HostError
from termdrive.hosts.keys import Input, KeyStream, PasteMender
from termdrive.hosts.windows.opening import Opening

INPUTS = [
    *(
        (Input.TYPED, key)
        for key in (b"a", b"\x1b[A", b"\x1b[<0;3;4M", b"\x1b[200~\x1c\x1b[I\x1b[201~")
    ),
    *(
        (Input.PASSIVE, key)
        for key in (b"\x1b[I", b"\x1b[?62;4c", b"\x1b[<35;1;1M", b"\x1bP>|t\x1b\\")
    ),
    *((Input.DETACH, key) for key in (b"\x1c", b"\x1b[92;5u")),
    *((Input.SUSPEND, key) for key in (b"\x1a", b"\x1b[122;5u")),
]


@given(st.lists(st.sampled_from(INPUTS)), st.integers(1, 7))
def test_replies_and_motion_are_not_typing_however_the_reads_cut_them(inputs, step):
    async def sort(data):
        keys = KeyStream(lambda kind, keys: found.extend((kind, byte) for byte in keys))
        for start in range(0, len(data), step):
            keys.feed(data[start : start + step])

    found = []
    asyncio.run(sort(b"".join(keys for _, keys in inputs)))
    assert found == [(kind, byte) for kind, keys in inputs for byte in keys]


def test_a_paste_that_lost_its_brackets_stays_one_draft():
    mender = PasteMender()
    assert mender.mend(b"one\rtwo\rthree") == b"\x1b[200~one\rtwo\rthree\x1b[201~"
    assert mender.mend(b"typed\r") == b"typed\r"


def test_an_npm_shim_is_run_without_cmd_and_another_takes_no_special_signs(tmp_path):
    shim = tmp_path / "claude.CMD"
    shim.write_text('@ECHO off\r\n"%dp0%\\node_modules\\c\\bin\\claude.exe"   %*\r\n')
    program = str(tmp_path / "node_modules/c/bin/claude.exe")
    assert shims.unwrap([str(shim), "a&b"], {}) == [program, "a&b"]
    (tmp_path / "node.exe").touch()
    shim.write_text('SET "_prog=node"\r\n"%_prog%"  "%dp0%\\cli.js" %*\r\n')
    assert shims.unwrap([str(shim)], {}) == [str(tmp_path / "node.exe"), str(tmp_path / "cli.js")]
    shim.write_text("other.exe %*")
    with pytest.raises(OSError, match="safely"):
        shims.unwrap([str(shim), "a&b"], {})


def test_the_sdk_gets_the_program_behind_npms_shim(tmp_path):
    (shim := tmp_path / "claude.cmd").write_text('"%dp0%\\bin\\claude.exe"   %*\r\n')
    assert program_for_the_sdk(str(shim), {}) == str(tmp_path / "bin/claude.exe")
    shim.write_text("other.exe %*")
    with pytest.raises(TermdriveError, match="install claude"):
        program_for_the_sdk(str(shim), {})


@given(st.integers(1, 30))
def test_a_pseudo_consoles_own_question_is_answered_and_a_programs_is_passed_on(step):
    # As conhost opens, by its source: it cannot run under Wine.
    data = b"\x1b[1t\x1b[c\x1b[?1004h\x1b[?9001h" + "─".encode() * 9 + b"\x1b[c"
    opening = Opening()
    taken = [opening.take(data[start : start + step]) for start in range(0, len(data), step)]
    shown, answered = map(b"".join, zip(*taken, strict=True))
    assert shown == b"\x1b[1t\x1b[?1004h" + "─".encode() * 9 + b"\x1b[c"
    assert answered == b"\x1b[?61c"


@pytest.mark.posix
def test_auto_takes_tmux_then_zellij_then_the_pty_and_zellij_falls_back(tmp_path, monkeypatch):
    monkeypatch.setattr(zellij_install, "find_spec", lambda _: None)  # As without the extra.
    warnings = []

    def chosen(name, *programs):
        for program in ("tmux", "zellij"):
            (tmp_path / program).unlink(missing_ok=True)
        for program in programs:
            (tmp_path / program).touch(mode=0o700)
        return choose(name, {"PATH": str(tmp_path)}, tmp_path, warnings.append).name

    assert chosen("auto", "tmux", "zellij") == "tmux"
    assert (chosen("auto", "zellij"), chosen("auto"), warnings) == ("zellij", "pty", [])
    assert chosen("zellij", "tmux") == "tmux"
    assert "Using tmux instead" in warnings[0]


def test_windows_on_arm_is_told_that_zellij_has_no_build(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(platform, "machine", lambda: "ARM64")
    with pytest.raises(HostError, match=r"no build.*WSL2"):
        require_multiplexers("zellij")


@pytest.mark.linux
@pytest.mark.installs
def test_zellij_installs_once_for_two_at_a_time_after_an_interrupted_try(tmp_path):
    leftover = tmp_path / f"state/tools/zellij-{zellij_install.VERSION}/bin/zellij"
    leftover.parent.mkdir(parents=True)
    leftover.write_text("half a file")
    argv, env = (
        [sys.executable, "-m", "termdrive", "install", "zellij"],
        {"TERMDRIVE_HOME": str(tmp_path)},
    )
    with ThreadPoolExecutor() as pool:
        runs = list(
            pool.map(
                lambda _: subprocess.run(argv, env=os.environ | env, capture_output=True), "ab"
            )
        )
    assert [run.stdout.decode().strip() for run in runs] == [str(leftover)] * 2
    assert sum(b"Installing" in run.stderr for run in runs) == 1
    assert zellij_install.VERSION.encode() in subprocess.check_output([leftover, "--version"])


@pytest.mark.linux
def test_a_package_with_another_hash_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(zellij_install._PINS, "linux-64", {"libgcc-16.2.0-ha9f2e26_7": "0" * 64})
    with pytest.raises(HostError, match="could not be installed"):
        zellij_install.provide(tmp_path)
    assert zellij_install.installed(tmp_path) is None
