"""Every built-in agent keeps the contract, in every runtime."""

import pytest

from support.subjects import SUBJECTS, subject_of
from termdrive.testing.contract import Controls, Conversations, Permissions, Terminals

IN_A_TERMINAL = ["claude", "gemini", "copilot"]


class Checked:
    @pytest.fixture
    def box(self, checked_box):
        return checked_box


@pytest.mark.full_for("acp-v1")
class TestWithAProtocol(Checked, Conversations, Permissions, Controls):
    @pytest.fixture(params=[kind for kind in SUBJECTS if kind not in IN_A_TERMINAL])
    def subject(self, request):
        return subject_of(request.param)


class TestInATerminal(Checked, Conversations, Permissions, Controls, Terminals):
    @pytest.fixture(params=IN_A_TERMINAL)
    def subject(self, request):
        return subject_of(request.param)
