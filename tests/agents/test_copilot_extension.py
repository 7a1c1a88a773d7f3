"""Orders of a steer, a dialog and a rejection that the real Copilot meets only by chance."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from termdrive.agents.copilot.agent import Copilot

STAND_IN = Path(__file__).parents[1] / "support/copilot_extension.mjs"
STEPS = {
    "steer": 'await runner.send({ text: "go left", steer: true })',
    "look": "await runner.mindSteers()",
    "take": 'await copilot.emit("user.message", { content: copilot.steering.shift() })',
    "drop": "copilot.steering = []",
    "idle": 'await copilot.emit("assistant.idle", { aborted: true })',
}


@pytest.mark.installs
@pytest.mark.parametrize(
    ("steps", "times"),
    [
        ("steer look drop idle", 1),
        ("steer look drop look idle", 1),
        ("steer look look drop idle idle", 1),
        ("steer look steer look drop look idle", 2),
        ("steer look take look idle", 0),
        ("steer look idle", 0),
        ("steer drop idle", 0),  # With no dialog, it is a person's Ctrl+C.
    ],
)
def test_only_a_steer_that_a_rejection_dropped_is_sent_again(tmp_path, steps, times):
    source = Copilot.extension.read_text()
    (tmp_path / "extension.mjs").write_text(
        source.replace("@github/copilot-sdk/extension", "./side_channel.mjs")
    )
    shutil.copy(STAND_IN, tmp_path / "side_channel.mjs")
    scene = [
        'import { connected, copilot, runner } from "./side_channel.mjs"',
        'import "./extension.mjs"',
        "await connected",
        *(STEPS[step] for step in steps.split()),
        "process.stdout.write(JSON.stringify(copilot.sent), () => process.exit())",
    ]
    (tmp_path / "scene.mjs").write_text(";\n".join(scene))
    sent = subprocess.check_output(["node", tmp_path / "scene.mjs"], timeout=30)
    assert json.loads(sent) == ["go left"] * times
