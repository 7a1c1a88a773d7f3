"""`termdrive demo`: a message waits behind a draft, in the real Claude Code."""

from collections.abc import Callable

from termdrive import Session
from termdrive.testing.sandbox import scratch
from termdrive.testing.waiting import until

_DRAFT, _REST, _MESSAGE = "check the lo", "gs for errors", "The build is done. Run the tests."
_KEY_SECONDS = 0.06


def show(say: Callable[[str], None]) -> None:
    def look(session: Session) -> None:
        rows = [row for row in session.screen().splitlines() if row]
        say("".join(f"\n    │ {row}" for row in rows) + "\n")

    with scratch() as (sandbox, model):
        sandbox.require("claude")
        say("This is the real Claude Code. Its model is scripted, so no account is used.")
        model.on("logs", "[[say The logs show no errors.]]")
        model.on("build", "[[say All 42 tests pass.]]")
        session = sandbox.start(name="demo", host="pty")
        with sandbox.attach(session, size=(72, 24)) as person:
            say(f"\n1. A person starts typing: {_DRAFT}")
            person.type(_DRAFT, _KEY_SECONDS)
            until(lambda: session.status().draft == _DRAFT)
            look(session)
            say(f'2. A script runs: termdrive send demo "{_MESSAGE}"')
            message = session.send(_MESSAGE)
            say(f"   {message.state}: {message.explanation}")
            say("\n3. The person finishes, and presses Enter. The message then goes by itself.")
            person.type(f"{_REST}\r", _KEY_SECONDS)
            message.wait(60)
            look(session)
        say("The model received each once, as written:")
        for prompt in model.prompts:
            say(f"  {prompt}")
