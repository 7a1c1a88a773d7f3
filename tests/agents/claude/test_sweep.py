"""After any key or built-in command of a person's, a message reaches the main conversation whole,
or is held until they have left that screen."""

import pytest

from termdrive.testing.waiting import until

CONTROL_KEYS = [chr(ord(letter) - 0x60) for letter in "abefklnopqrstuvwxy"]
KEYS = [
    *CONTROL_KEYS,
    *(f"\x1b{letter}" for letter in "moptvw"),
    "\t",
    "?",
    "!",
    "@",
    "/",
    "&",
    "#",
]
KEYS += ["\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[Z", "\x1b[5~", "\x1b\x1b"]
# Not those that leave, sign out, open a browser or start another program.
COMMANDS = """add-dir advisor agents autocompact branch btw cd color config context copy diff effort
export fast focus goal help hooks ide keybindings mcp memory model output-style permissions plan
plugin powerup release-notes rename resume rewind sandbox skills stats status tasks theme tui usage
workflows"""
LAYOUTS = {
    "fullscreen": ("1", (100, 30)),
    "inline": ("0", (100, 30)),
    "small fullscreen": ("1", (44, 12)),
    "small inline": ("0", (44, 12)),
}


def every(*names):
    return [
        name if name == "fullscreen" else pytest.param(name, marks=pytest.mark.full)
        for name in names
    ]


@pytest.mark.posix
@pytest.mark.timeout(900)
@pytest.mark.parametrize("layout", every(*LAYOUTS))
@pytest.mark.parametrize("what", ["keys", "commands"])
def test_no_screen_takes_a_message_for_itself(box, model, attach, rounds, layout, what):
    box.env["CLAUDE_CODE_NO_FLICKER"], size = LAYOUTS[layout]
    box.env["EDITOR"] = "true"
    session = box.start(host="pty")
    person = attach(session, size=size)
    session.ask("first", timeout=30)
    inputs = KEYS if what == "keys" else [f"/{name} " for name in COMMANDS.split()]
    for number, keys in list(enumerate(inputs))[:: rounds(4, 1)]:
        person.type(keys)
        if what == "commands":
            until(lambda: session.status().draft)
            person.type("\r")
            until(lambda: not (session.status().draft or "").startswith("/"))
        message = session.send(f"message {number}.")
        for _ in range(20):
            try:
                until(lambda: message.refresh().receipt.outcome or message.state == "unknown", 1.2)
                break
            except TimeoutError:
                status = session.status()
                assert status.state != "needs_input", (keys, status.dialog)
                if message.state == "held" and message.reason != "typing":
                    session.clear(status.draft) if status.draft else person.type("\x1b")
        assert message.receipt.outcome == "completed", (keys, message.receipt, session.screen())
        assert model.requests[-1].prompts[-1] == f"message {number}.", keys
