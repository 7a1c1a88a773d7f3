"""pi, which a package of its own adds, on the pinned program."""

from dataclasses import replace

import pytest
import test_pi
from test_pi import test_a_recorded_screen_is_read_as_labelled  # noqa: F401

from support import tools


class TestPi(test_pi.TestPi):
    @pytest.fixture
    def box(self, checked_box):
        return checked_box

    @pytest.fixture
    def subject(self):
        return replace(test_pi.SUBJECT, program=tools.pi())
