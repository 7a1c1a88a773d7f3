"""pi, which a package of its own adds, on the pinned program."""

from dataclasses import replace

import pytest
import test_pi
from test_pi import test_a_recorded_screen_is_read_as_labelled  # noqa: F401

from support import tools
from termdrive.testing.waiting import throughout


class TestPi(test_pi.TestPi):
    @pytest.fixture
    def box(self, checked_box):
        return checked_box

    @pytest.fixture
    def subject(self):
        return replace(test_pi.SUBJECT, program=tools.pi())

    def test_a_late_frame_of_a_quick_turn_begins_no_other(self, start, rounds):
        session = start()
        for n in range(rounds(30, 300)):
            assert session.ask(f"[[say {n}]]", timeout=30).text == str(n)
            throughout(lambda: session.status().state == "idle", 0.03)


def test_it_is_a_command_and_is_refused_a_limit_that_it_cannot_keep(box, cli):
    box.env["TERMDRIVE_PI_PATH"] = tools.pi()
    assert "Work in pi as you would bare" in cli("--help").stdout
    assert tools.PI in "".join(cli("pi", "--version"))
    for limit in (["--permissions", "reject"], ["--mode", "plan"]):
        assert "cannot keep to the mode" in cli("run", "pi", "hi", *limit, code=1).stderr
    assert cli("run", "pi", "[[bash touch ran]] [[say done]]").stdout == "done\n"
    assert (box.project / "ran").exists()


def test_a_package_that_does_not_load_harms_only_its_own_agent(box, cli):
    (about := box.home / "broken-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: broken\nVersion: 1\n")
    points = "[termdrive.agents]\nbroken = nowhere:RECORD\nclaude = nowhere:RECORD\n"
    (about / "entry_points.txt").write_text(points)
    box.env["PYTHONPATH"] = str(box.home)
    assert "does not load from nowhere:RECORD" in cli("start", "broken", code=1).stderr
    findings = {finding["subject"]: finding for finding in cli("doctor", "--json").json}
    assert (findings["claude"]["level"], findings["broken"]["level"]) == ("ok", "note")
    assert "does not load" in findings["broken"]["text"]
