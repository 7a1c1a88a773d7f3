"""The Windows plumbing, on real Windows Python and pywinpty under Wine, with a stand-in agent."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import windows

ROOT = Path(__file__).parents[2]
SCENARIOS = [
    "a_session_starts_takes_long_text_and_stops_with_its_whole_tree",
    "a_message_waits_behind_an_attached_draft",
    "multiplexers_are_refused_with_the_reason",
]


@pytest.mark.installs
@pytest.mark.linux
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_on_windows(scenario, tmp_path):
    site = tmp_path / "site packages"
    shutil.copytree(ROOT / "termdrive", site / "termdrive")
    for package in ("hosts", "recognizers"):
        shutil.copytree(ROOT / package, site / "termdrive" / package)
    shutil.copytree(windows.prefix(), tmp_path / "wine", symlinks=True)
    env = windows.environment(tmp_path / "wine") | {"PYTHONPATH": f"Z:{site};Z:{ROOT / 'tests'}"}
    script = f"Z:{Path(__file__).with_name('inside.py')}"
    try:
        done = subprocess.run(
            ["wine", windows.python(), script, scenario],
            env=env,
            cwd=tmp_path,
            input=b"",
            capture_output=True,
            timeout=150,
        )
    finally:
        subprocess.run(["wineserver", "--kill"], env=env)
        shutil.rmtree(tmp_path / "wine")
    logs = b"".join(log.read_bytes() for log in tmp_path.glob("**/*.log"))
    print((done.stdout + done.stderr + logs).decode())
    assert done.stdout.endswith(b"passed\r\n")
