"""Installs every pinned program ahead of the tests, so that no download meets a time limit."""

import sys

from support import tools, windows

for version in (tools.CLAUDE, tools.OLDER_CLAUDE, "2.1.321"):
    tools.claude(version)
tools.opencode(tools.OPENCODE_V1)
tools.opencode(tools.OPENCODE_V2)
tools.codex()
tools.gemini()
tools.unpacked_copilot()
tools.pi()
if sys.platform != "win32":
    tools.newer_tmux()
    tools.zellij()
if sys.platform == "linux":
    tools.sshd()
    tools.powershell()
    windows.python()
    windows.prefix()
