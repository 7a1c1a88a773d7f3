"""The pytest fixtures. They load and start nothing until a test asks for one."""

from collections.abc import Generator, Iterator

import pytest

from termdrive import Session, testing

_HAS_SANDBOX = pytest.StashKey[bool]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown" and _HAS_SANDBOX in item.stash:
        from termdrive.testing import post_mortem

        report.sections += post_mortem.sections()
    return report


@pytest.fixture
def scripted_model() -> Iterator["testing.ScriptedModel"]:
    """A model on loopback that follows `[[directives]]`, and keeps every request."""
    with testing.ScriptedModel() as model:
        yield model


@pytest.fixture
def agent_sandbox(
    request: pytest.FixtureRequest,
    tmp_path_factory: pytest.TempPathFactory,
    scripted_model: "testing.ScriptedModel",
) -> Iterator["testing.Sandbox"]:
    """A scratch home and project on the scripted model. Its sessions stop with the test."""
    with testing.Sandbox(tmp_path_factory.mktemp("td"), scripted_model.url).active() as sandbox:
        request.node.stash[_HAS_SANDBOX] = True
        yield sandbox


@pytest.fixture
def claude_session(agent_sandbox: "testing.Sandbox") -> Session:
    """The real Claude Code, ready for a prompt."""
    return agent_sandbox.start("claude")
