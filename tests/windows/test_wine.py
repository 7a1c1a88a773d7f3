"""The Windows plumbing, on real Windows Python under Wine, in a clone that has no links."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import windows
from support.bridge import bridge
from support.clone import copy_of_the_source

HERE = Path(__file__).parent
SCENARIOS = [
    "a_session_starts_takes_long_text_and_stops_with_its_whole_tree",
    "a_message_waits_behind_an_attached_draft",
    "output_comes_whole_and_ctrl_c_breaks_a_wait",
    "multiplexers_are_refused_and_no_file_of_the_project_is_run",
]

pytestmark = [pytest.mark.installs, pytest.mark.linux]


def run_on_windows(scenarios, folder, *more_paths, **variables):
    clone = copy_of_the_source(folder / "a clöne", has_links=False)
    shutil.copytree(windows.prefix(), folder / "wine", symlinks=True)
    paths = ";".join(f"Z:{path}" for path in (clone, *more_paths))
    env = windows.environment(folder / "wine") | {"PYTHONPATH": paths, **variables}
    try:
        done = subprocess.run(
            ["wine", windows.python(), f"Z:{HERE / 'inside.py'}", *scenarios],
            env=env,
            cwd=folder,
            input=b"",
            capture_output=True,
            timeout=300,
        )
    finally:
        subprocess.run(["wineserver", "--kill"], env=env)
        shutil.rmtree(folder / "wine")
    logs = b"".join(log.read_bytes() for log in folder.glob("**/*.log"))
    print((done.stdout + done.stderr + logs).decode(errors="replace"))
    assert done.stdout.endswith(b"passed\r\n")
    assert b"Traceback" not in logs


@pytest.mark.timeout(400)
def test_on_windows(tmp_path):
    run_on_windows(SCENARIOS, tmp_path)  # In one Wine, which is slow to start.


def test_the_windows_runner_drives_the_real_claude(box, model, tmp_path):
    farewell = {"type": "command", "command": "touch farewell"}
    box.claude_settings(hooks={"SessionEnd": [{"hooks": [farewell]}]})
    with bridge(box.env["TERMDRIVE_CLAUDE_PATH"], box.env) as port:
        given = {"BRIDGE_PORT": str(port), "PROJECT": f"Z:{box.project}"}
        run_on_windows(["the_real_claude_is_driven"], tmp_path, HERE / "bridged", **given)
    assert model.prompts == ["[[say héllo ─]]", "a\ttab\nand a line", "[[bash touch ran]]", "again"]
    assert model.requests[-1].prompts == model.prompts
    assert {"ran", "farewell"} <= {file.name for file in box.project.iterdir()}
