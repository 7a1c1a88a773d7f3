"""The real agents, walked through their states at several sizes and depths of colour."""

import os
import time
from pathlib import Path

import pytest

from support import tools
from termdrive import recordings
from termdrive.recognizers.reading import squash

KEEP_IN = os.environ.get("TERMDRIVE_KEEP_SCREENS")
LOOKS = {
    "narrow": ((52, 20), {"COLORTERM": "truecolor"}),
    "plain": ((66, 34), {"NO_COLOR": "1"}),
    "shaded": ((84, 26), {}),
    "wide": ((150, 45), {"COLORTERM": "truecolor"}),
}
ARGUMENTS = {"codex": ["-a", "on-request", "-s", "read-only"]}
SIGNS = {"gemini": "Type your", "copilot": "anual", "codex": "alpha default", "pi": "0.0%"}
IDLE = {"composer": "empty", "generating": False, "queued": False, "dialog": None}
WRAPS = "rename total to subtotal in the cart, then update each caller and all of the tests " * 2
QUOTE = (
    "Allow execution?\\n\\n● 1. Allow once\\n\\n❯ 1. Yes\\n\\n› 1. Yes, proceed (y)\\n\\n---\\n\\n"
    "⠴ Thinking... (esc to cancel, 2s)\\n\\nQueued (1)\\n\\nenter to select · esc to cancel. Fin"
)


class Walk:
    def __init__(self, agent, person, name):
        self.agent, self.person, self.name, self.wrong, self.count = agent, person, name, [], 0

    def keys(self, *bursts):
        for burst in bursts:
            self.person.type(burst)
            time.sleep(0.4)

    def say(self, text):
        self.keys(f"\x1b[200~{text}\x1b[201~", "\r")

    def check(self, state, sign=None, **expected):
        """The screen is as labelled once `sign` shows and it has had time to be drawn."""
        if sign:
            self.person.sees(sign)
        time.sleep(0.8)
        saved = recordings.serialise(self.agent, self.person.screen)
        found, expected = saved["sidecar"]["expect"], IDLE | expected
        seen = found | {"draft": squash(found["draft"] or ""), "options": found["options"][:2]}
        wanted = expected | ({"draft": squash(expected["draft"])} if "draft" in expected else {})
        self.count += 1
        if misread := {key: seen[key] for key in wanted if seen[key] != wanted[key]}:
            self.wrong.append(f"{state}: {misread}\n{self.person.screen.text}")
        if KEEP_IN:
            saved["sidecar"]["expect"] = {key: found[key] for key in expected}
            (folder := Path(KEEP_IN, self.agent)).mkdir(exist_ok=True)
            recordings.save(folder / f"{state}_{self.name}.ansi", saved)


@pytest.mark.full
@pytest.mark.timeout(600)
@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("agent", SIGNS)
def test_each_state_is_read_rightly(agent, look, box, terminal, model):
    size, colours = LOOKS[look]
    box.env |= colours
    person = terminal(getattr(tools, agent)(), *ARGUMENTS.get(agent, ()), size=size)
    walk, draft = Walk(agent, person, f"{look}_{size[0]}"), {"composer": "draft"}
    person.sees(SIGNS[agent])
    time.sleep(3)
    walk.check("idle")
    walk.keys("fix 日本語 it")
    walk.check("draft", "fix", **draft, draft="fix 日本語 it")
    walk.keys("\x01")
    walk.check("draft_home", **draft, draft="fix 日本語 it")
    walk.keys("\x0b", WRAPS)
    walk.check("draft_wrapped", **draft, draft=WRAPS)
    walk.keys("\x03", "!")
    walk.check("shell_empty", **draft)
    walk.keys("\x1b" if agent == "gemini" else "\x7f", "/")
    walk.check("completions", **draft)
    walk.keys("\x7f")
    model.on("quote", f"[[say {QUOTE}]]")
    walk.say("quote")
    walk.check("trap", "Fin")
    model.on("work", "[[lines 70]] [[hold]]")
    walk.say("work")
    model.wait_for("work")
    walk.check("busy", generating=True)
    walk.keys("next")
    walk.check("busy_draft", **draft, draft="next", generating=True)
    walk.keys("\t" if agent == "codex" else "\r")
    walk.check("busy_queued", generating=True, queued=True)
    model.release()
    model.wait_for("next")
    walk.check("after_reply", "Noted.")
    walk.keys("\x1b[O")
    walk.check("unfocused")
    walk.keys("\x1b[I")
    if agent != "pi":
        asking = {"composer": "absent", "selected": 0}
        model.on("run it", f"[[bash touch {'a' * 30} {'b' * 60}]]")
        walk.say("run it")
        walk.check("perm_bash", "1. ", **asking, dialog="permission")
        walk.keys("\x1b[B")
        walk.check("perm_moved", **asking | {"selected": 1}, dialog="permission")
        walk.keys("\x1b", *["\x1b[Z"] * (agent == "codex"))
        walk.check("rejected")
        model.on("ask me", "[[ask Which of them?|Up|Down || And then?|Left|Right]]")
        walk.say("ask me")
        walk.check("question", "Down", **asking, dialog="question", options=["Up", "Down"])
        walk.keys("\x1b[B", "\x1b[B")
        walk.check("question_words", composer="absent", dialog="question")
        walk.keys("\x1b", "", *["\x1b", ""] * (agent == "copilot"))
    walk.keys("/model", "\r")
    walk.check("model_picker", composer="absent", dialog="picker")
    print(f"{walk.count - len(walk.wrong)} of {walk.count} right")
    assert not walk.wrong, "\n".join(walk.wrong)
