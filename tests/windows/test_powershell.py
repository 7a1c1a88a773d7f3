"""Claude's shell tool on Windows is PowerShell. On Linux it can be asked for."""

import os

import pytest

from support import tools
from termdrive.testing.waiting import until


@pytest.mark.linux
def test_a_steer_goes_while_a_powershell_command_runs(box, model):
    box.env |= {
        "CLAUDE_CODE_USE_POWERSHELL_TOOL": "1",
        "ENABLE_TOOL_SEARCH": "false",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "DOTNET_ROOT": str(tools.powershell().with_name("lib") / "dotnet"),
        "PATH": f"{box.env['PATH']}{os.pathsep}{tools.powershell()}",
    }
    session = box.start(host="pty", permissions="allow", args=["--disallowedTools=Bash"])
    session.send("[[bash mkdir begun; while (!(Test-Path go)) { Start-Sleep 0.1 }]]")
    until((box.project / "begun").exists, timeout=60)
    steer = session.send("[[say steered]]", "steer")
    until(lambda: steer.refresh().state == "queued")
    (box.project / "go").touch()
    assert steer.wait(30).text == "steered"
    assert session.transcript()[1].tool == "PowerShell"
