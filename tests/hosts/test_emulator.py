"""The emulator shows what tmux shows for the same bytes, and no bytes can break it."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import tools
from termdrive.hosts.emulator import Emulator, screen_from_capture
from termdrive.recognizers.screen import Cursor
from termdrive.testing.waiting import until

SIZE = (100, 30)
GAPS_IN_PYTE = {
    "strings": "a\x1b_Gi=31,s=1\x1b\\b\x1b]8;;x\x07c\x1b]8;;\x07\x1bP+q544e\x1b\\d",
    "dim and colons": "\x1b[2mdim\x1b[22m \x1b[38:2::1:2:3mrgb\x1b[0m \x1b[38;5;240mgrey",
    "alternate": "main\x1b[?1049hother\x1b[?1049l!",
    "repeat and scroll": "x\x1b[9b\r\ny\r\nz\x1b[1S\x1b[2T\x1b[s\x1b[9;9H\x1b[u!",
    "private": "\x1b[>4;2ma\x1b[<ub\x1b[=1;1uc\x1b[?4md\x1b[>1ue",
    "graphemes": "e\u0301 日本 👩\u200d💻 👍🏽 end",
    "regions": "1\r\n2\r\n3\r\n4\x1b[2;3r\x1b[3;1H\n\x1b[2;1H\x1bM\x1b[r\x1b[1;1H\x1b[L\x1b[2@",
    "wrapping": "w" * 99 + "日" + "x" * 98 + "\r\nnext\x1b[2D\x1b[K\tT",
}
FRAGMENTS = [
    *(text.encode() for text in GAPS_IN_PYTE.values()),
    *(bytes([byte]) for byte in b"\x1b[];?0123456789\r\n\b\t\x07\xff\xe2HJKLMPSTXbmrhl@"),
    b"\x1b[99999999999",
]
streams = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=8), max_size=40).map(b"".join)


def glyphs(screen):
    return [[cell for cell in row.cells if cell.data.strip()] for row in screen.rows]


def assert_same_as_tmux(data, folder):
    (folder / "bytes").write_bytes(data)
    tmux = [tools.newer_tmux() / "tmux", "-u", "-f", "/dev/null", "-S", folder / "s"]
    script = "stty raw -echo; cat bytes; printf '\\033]2;done\\007'; sleep 60"
    subprocess.run(
        [*tmux, "new", "-d", "-x", "100", "-y", "30", script],
        check=True,
        cwd=folder,
        env={"LANG": "C.UTF-8", "PATH": "/usr/bin:/bin"},
    )
    try:
        until(lambda: subprocess.check_output([*tmux, "display", "-p", "#T"]) == b"done\n")
        capture = subprocess.check_output([*tmux, "capture-pane", "-p", "-e"]).decode()
    finally:
        subprocess.run([*tmux, "kill-server"])
    emulator = Emulator(*SIZE)
    emulator.feed(data)
    ours, theirs = emulator.snapshot(), screen_from_capture(capture, *SIZE, Cursor())
    assert ours.text == theirs.text
    assert glyphs(ours) == glyphs(theirs)


@pytest.mark.posix
@pytest.mark.parametrize("name", GAPS_IN_PYTE)
def test_each_of_pytes_gaps_is_closed(name, tmp_path_factory):
    assert_same_as_tmux(GAPS_IN_PYTE[name].encode(), tmp_path_factory.mktemp("t"))


@pytest.mark.posix
def test_real_claudes_output_gives_tmuxs_screen(box, version, terminal, tmp_path_factory):
    person = terminal(box.env["TERMDRIVE_CLAUDE_PATH"], "--permission-mode=default")
    person.sees("❯")
    for prompt, sign in (("日本 🎉 [[lines 50]]", "Line 50"), ("[[bash touch x]]", "proceed?")):
        person.type(f"\x1b[200~{prompt}\x1b[201~")
        person.sees(prompt[-6:])
        person.type("\r")
        person.sees(sign)
        assert_same_as_tmux(bytes(person.output), tmp_path_factory.mktemp("t"))


@given(streams, st.integers(1, 9), st.tuples(st.integers(2, 30), st.integers(2, 8)))
def test_any_chunking_of_any_bytes_gives_the_same_screen(data, step, size):
    whole, chunked = Emulator(*size), Emulator(*size)
    whole.feed(data)
    for start in range(0, len(data), step):
        chunked.feed(data[start : start + step])
    assert whole.snapshot() == chunked.snapshot()
    whole.resize(*size[::-1])
    whole.feed(data)
    assert len(whole.snapshot().rows) == size[0]


@pytest.mark.timeout(20)
@pytest.mark.parametrize("final", "@ABCDEFGHJKLMPSTXbdr")
def test_a_huge_count_costs_no_more_than_the_screen(final):
    emulator = Emulator(*SIZE)
    emulator.feed(f"x\x1b[99999999999{final}".encode() * 200)
    assert len(emulator.snapshot().rows) == SIZE[1]
