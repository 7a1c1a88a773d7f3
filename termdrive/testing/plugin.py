"""The pytest fixtures. They start nothing until a test asks for one."""

from collections.abc import Iterator

import pytest

from termdrive import Session
from termdrive.testing import Sandbox, ScriptedModel


@pytest.fixture
def scripted_model() -> Iterator[ScriptedModel]:
    """A model on loopback that follows `[[directives]]`, and keeps every request."""
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def agent_sandbox(
    tmp_path_factory: pytest.TempPathFactory, scripted_model: ScriptedModel
) -> Iterator[Sandbox]:
    """A scratch home and project on the scripted model. Its sessions stop with the test."""
    with Sandbox(tmp_path_factory.mktemp("td"), scripted_model.url).active() as sandbox:
        yield sandbox


@pytest.fixture
def claude_session(agent_sandbox: Sandbox) -> Session:
    """The real Claude Code, ready for a prompt."""
    return agent_sandbox.start("claude")
