"""The bodies of HTTP requests. The Python API checks their values."""

from typing import Any, cast

from pydantic import BaseModel, ConfigDict, create_model

from termdrive import LaunchOptions


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


# A request cannot choose the agent's environment.
_FLAGS: dict[str, Any] = {
    name: (kind, None) for name, kind in LaunchOptions.__annotations__.items() if name != "env"
}
_Flags: Any = create_model("LaunchFlags", __base__=Body, **_FLAGS)


class Launch(_Flags):  # type: ignore[misc]
    @property
    def options(self) -> LaunchOptions:
        return cast(LaunchOptions, {name: getattr(self, name) for name in _FLAGS})


class Start(Launch):
    agent: str


class Run(Start):
    text: str
    timeout: float | None = None
    command: bool = False


class Fork(Launch):
    at: str | None = None
    strategy: str = "auto"
    agent: str | None = None
    summary: bool = False
    draft: bool = True


class Adopt(Body):
    pane: str
    socket: str | None = None
    name: str | None = None
    take_over: bool = False
    timeout: float | None = None


class Send(Body):
    text: str
    when: str = "queue"
    wait: bool = False
    timeout: float | None = None
    keep: bool = False
    id: str | None = None
    mode: str | None = None
    expire: float | None = None


class Edit(Body):
    text: str


class WaitAny(Body):
    names: list[str]
    timeout: float | None = None


class Answer(Body):
    options: list[str | int] = []
    text: str | None = None
    dialog: str | None = None
    remember: bool = False


class Settings(Body):
    model: str | None = None
    effort: str | None = None
    mode: str | None = None
    force: bool = False


class Command(Body):
    name: str
    arguments: str = ""
    wait: bool = False
    timeout: float | None = None


class Clear(Body):
    draft: str
    """As `status` showed it. That is the confirmation: a draft that has changed since is kept."""


class Rollback(Body):
    before: str
    files: bool = False


class Handoff(Body):
    to: str
    cwd: str | None = None
