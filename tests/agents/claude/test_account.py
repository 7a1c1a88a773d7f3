"""When the account stops the agent, the queue waits."""

import pytest

import termdrive
from support import tools
from support.day import both_runtimes
from termdrive.testing.waiting import said, throughout, until


@both_runtimes
def test_a_usage_limit_holds_the_queue_until_its_reset(start, box, model, cli):
    box.subscribe()
    box.claude_settings(autoContinueAtUsageLimit=False)
    session = start(name="api")
    first, *rest = [session.send(text) for text in ("[[limit 8]] one", "two", "three", "four")]
    with pytest.raises(termdrive.TurnFailed, match="limit"):
        first.wait(30)
    until(lambda: rest[0].refresh().reason == "usage_limit")
    status = cli("status", "api", "--json").json
    assert (status["blocked"]["reason"], status["blocked"]["until"]) == (
        "usage_limit",
        model.limited_until,
    )
    assert [message["reason"] for message in status["pending"]] == ["usage_limit"] * 3
    assert "usage_limit" in cli("ls").stdout
    assert [message.wait(60).text for message in rest] == ["Noted."] * 3
    assert [text.strip() for text in model.requests[-1].prompts] == [
        "[[limit 8]] one",
        "two",
        "three",
        "four",
    ]
    assert session.status().blocked is None


def test_an_older_claude_gives_the_reset_only_in_words(box, model):
    box.env["TERMDRIVE_CLAUDE_PATH"] = tools.claude(tools.OLDER_CLAUDE)
    box.subscribe()
    session = box.start(host="pty")
    session.send("[[limit 7200]]")
    blocked = until(lambda: session.status().blocked)
    assert 0 <= blocked.until - model.limited_until <= 60


@pytest.mark.parametrize("runtime", ["terminal", "sdk"])
def test_run_fails_at_once_on_a_usage_limit(box, cli, runtime):
    box.subscribe()
    assert "limit" in cli("run", "claude", "[[limit 3600]]", "--runtime", runtime, code=5).stderr


@both_runtimes
@pytest.mark.parametrize("status", [401, 404])
def test_a_failure_that_would_meet_the_next_message_holds_it(start, model, cli, status):
    session = start(name="api")
    model.on("first", f"[[wait 0.5]] [[fatal {status}]]")
    first, second = session.send("first"), session.send("[[say second]]")
    with pytest.raises(termdrive.TurnFailed):
        first.wait(60)
    with pytest.raises(termdrive.TurnFailed, match=f"termdrive retry api {second.id}"):
        second.wait(30)
    throughout(lambda: second.refresh().reason == "account", 1)
    assert session.status().blocked.reason == "account"
    cli("wait", "api", code=5)
    assert second.retry().wait(30).text == "second"
    assert said(session) == ["first", "[[say second]]"]
