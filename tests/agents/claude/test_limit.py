"""The usage limit needs a signed-in account, so a stand-in draws this screen."""

import sys

import pytest

from termdrive.testing.waiting import dialog_of, throughout

STAND_IN = """
import os, sys, tty
tty.setraw(0)
rows = [
    "● Three ways:", "  1. Cache it", "  2. Batch it", "  3. Drop it", "",
    "─" * os.get_terminal_size().columns, "  What do you want to do?", "",
    "  ❯ 1. Stop and wait for limit to reset", "    2. Upgrade your plan", "",
    "  Enter to confirm · Esc to cancel",
]
print("\\x1b[?25l" + "\\r\\n".join(rows), end="", flush=True)
keys = os.read(0, 100)
open("keys", "wb").write(keys)
"""


@pytest.mark.posix
def test_only_the_panels_options_are_reported_and_nothing_is_chosen(box):
    program = box.home / "stand-in"
    program.write_text(f"#!{sys.executable}\n{STAND_IN}")
    program.chmod(0o700)
    box.env["TERMDRIVE_CLAUDE_PATH"] = str(program)
    session = box.start(host="pty", permissions="allow", trust="accept")
    options = dialog_of(session, "limit").options
    assert options == ["Stop and wait for limit to reset", "Upgrade your plan"]
    assert session.send("hello").reason == "dialog"
    throughout(lambda: not (box.project / "keys").exists(), 1)
