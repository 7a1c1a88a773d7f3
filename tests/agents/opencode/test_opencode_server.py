"""OpenCode's managed server, in both dialects."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

import termdrive
from support.processes import command_lines
from termdrive.testing.waiting import answer, dialog_of, said, until

pytestmark = pytest.mark.parametrize("start", ["opencode-v1", "opencode-v2"], indirect=True)


def listening(pid):
    tree = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    ends = [c.laddr for p in tree for c in p.net_connections() if c.status == "LISTEN"]
    return [f"http://{end.ip}:{end.port}" for end in ends]


def test_sessions_share_a_locked_server_and_see_nothing_of_each_other(start, box, running):
    one, two = start(), start()
    pid = one.status().pid
    assert two.status().pid == pid
    one.send("secret of one [[bash touch ran]]")
    dialog_of(one, "permission")
    assert two.ask("[[say two]]", timeout=60).text == "two"
    assert two.status().dialog is None
    assert "secret" not in json.dumps(list(two.events()))
    (url,) = listening(pid)
    assert httpx.get(f"{url}/api/session", trust_env=False).status_code == 401
    (file,) = box.state.glob("state/servers/*/password")
    assert file.stat().st_mode & 0o077 == 0
    assert not any(file.read_text() in line for line in command_lines(running()))
    assert file.read_text() not in file.with_name("server.log").read_text()
    other = start(env=box.env | {"OPENCODE_SERVER_PASSWORD": "mine"})
    assert other.status().pid != pid
    other.stop()
    one.stop()
    assert two.ask("[[say still here]]", timeout=60).text == "still here"
    psutil.Process(two.status().runner_pid).kill()
    two.stop()
    assert running() == []


def test_killing_the_server_mid_turn_loses_and_doubles_nothing(start, model):
    session = start()
    first = session.send("[[slow 30]]")
    model.wait_for("slow 30")
    steer, later = session.send("steered", when="steer"), session.send("[[say later]]")
    psutil.Process(session.status().pid).kill()
    assert later.wait(90).text == "later"
    assert first.refresh().receipt.outcome and steer.refresh().receipt.outcome
    assert said(session) == ["[[slow 30]]", "steered", "[[say later]]"]
    assert model.requests[-1].prompts == said(session)


def test_the_users_own_server_is_used_with_their_password_and_left_running(start, box, cli):
    env = box.env | {"OPENCODE_SERVER_PASSWORD": "theirs"}
    argv = [env["TERMDRIVE_OPENCODE_PATH"], "serve", "--port=0"]
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, text=True, cwd=box.home) as server:
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            with pytest.raises(termdrive.SessionExited, match="refused us"):
                start(server_url=url)
            session = start(server_url=f"{url}/", env=env)
            session.ask("one", timeout=60)
            session.stop()
            assert session.resume(env).pid is None
            session.ask("two", timeout=60)
            assert said(session) == ["one", "two"]
            with httpx.Client(auth=("opencode", "theirs"), trust_env=False) as http:
                session.stop()
                path = f"{url}/session/{session.status().conversation}"
                if start.kind == "opencode-v1":
                    http.delete(f"{path}/message/{session.transcript()[-1].id}").raise_for_status()
                    session.resume(env)
                    assert "may be incomplete" in said(session, "notice")[-1]
                    session.stop()
            assert server.poll() is None
        finally:
            server.terminate()


def test_modes_are_rulesets_that_never_lift_the_users_denials(start, box):
    config = json.loads(box.env["OPENCODE_CONFIG_CONTENT"])
    config["permission"] = {"bash": {"*": "allow", "touch never": "deny"}}
    box.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    session = start()
    session.ask("[[bash touch by-its-own-policy]]", timeout=60)
    session.set(mode="default")
    session.send(f"[[write {box.project / 'asked'}]]")
    assert dialog_of(session, "permission").input["file_path"].endswith("asked")
    answer(session, "reject")
    session.wait(30)
    session.set(mode="acceptEdits")
    session.ask(f"[[write {box.project / 'edited'}]]", timeout=30)
    session.set(mode="bypassPermissions")
    session.ask("[[bash touch never]] [[bash touch bypassed]]", timeout=30)
    made = {path.name for path in box.project.iterdir()}
    assert made == {"by-its-own-policy", "edited", "bypassed"}
    assert session.set(model="scripted/nosuch")[0].choices == ["scripted/alpha", "scripted/beta"]


def test_commands_diff_and_a_subagents_permission(start, box, model, cli):
    config = json.loads(box.env["OPENCODE_CONFIG_CONTENT"])
    config["command"] = {"greet": {"template": "say hello to $ARGUMENTS"}}
    box.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    git = "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m start"
    subprocess.run(git, shell=True, cwd=box.project, env=box.env, check=True)
    session = start(name="api")
    session.command("greet", "Ada")
    session.wait(60)
    assert model.prompts == ["say hello to Ada"]
    assert "greet" in cli("command", "api", "nosuch", code=1).stderr
    session.ask(f"[[write {box.project / 'new.txt'}]]", timeout=30)
    session.ask("one more turn", timeout=30)
    assert cli("diff", "api").stdout.count("+first line") == 1
    tool = "task" if "task" in model.requests[-1].tools else "subagent"
    job = {
        "description": "job",
        "prompt": "subtask",
        "subagent_type": "general",
        "agent": "general",
    }
    model.on("subtask", "[[bash touch below]]")
    model.on("delegate", f"[[tool {tool} {json.dumps(job)}]]")
    message = session.send("delegate")
    assert dialog_of(session, "permission").input["command"] == "touch below"
    answer(session, "once")
    message.wait(30)
    assert (box.project / "below").exists()


def test_a_profiles_mcp_server_is_this_sessions_alone_and_leaves_with_it(
    start, box, model, running
):
    script = str(Path(__file__).parents[2] / "support/mcp_server.py")
    box.state.mkdir(exist_ok=True)
    (box.state / "config.toml").write_text(
        f"[profiles.tools.mcp.greeter]\ncommand = {json.dumps([sys.executable, script])}\n"
        'env = { WHO = "Ada" }\n'
    )
    other, session = start(), start(profile="tools")
    session.ask("hello", timeout=60)
    (tool,) = [name for name in model.requests[-1].tools if "greet" in name]
    session.ask(f"[[tool {tool}]]", timeout=30)
    assert [(e.tool, e.output) for e in session.transcript() if e.tool] == [
        ("greeter_greet", "hello Ada")
    ]
    other.ask("hello", timeout=60)
    assert tool not in model.requests[-1].tools
    session.stop()
    until(lambda: not any(script in line for line in command_lines(running())))


def test_acp_leaves_no_port_open_without_a_password(start):
    session = start(runtime="acp")
    urls = listening(session.status().pid)
    assert urls
    for url in urls:
        assert httpx.get(f"{url}/api/session", trust_env=False).status_code == 401


@pytest.mark.full_for(("acp", "opencode-v1"))
@pytest.mark.parametrize("runtime", ["server", "acp"])
@pytest.mark.parametrize("mode", ["bypassPermissions", "dontAsk", "acceptEdits"])
def test_a_mode_grants_no_more_than_it_and_the_config_both_allow(start, box, runtime, mode):
    config = json.loads(box.env["OPENCODE_CONFIG_CONTENT"])
    del config["permission"]
    box.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    own = {"bash": {"touch never": "deny", "touch maybe": "allow"}}
    (box.project / "opencode.json").write_text(json.dumps({"permission": own}))
    session = start(runtime=runtime, mode=mode, permissions="reject")
    for script in ("bash touch never", "bash touch maybe", f"write {box.home / 'outside'}"):
        session.send(f"[[{script}]]")
    session.wait(60)
    made = [(box.project / "never").exists(), (box.project / "maybe").exists()]
    bypassing = mode == "bypassPermissions"
    assert [*made, (box.home / "outside").exists()] == [False, bypassing, bypassing]


def test_only_the_plan_agents_own_files_are_exempt_from_a_mode(start, box):
    own = {"edit": {"*.lock": "deny", "*planets*": "allow"}}
    (box.project / "opencode.json").write_text(json.dumps({"permission": own}))
    session = start(mode="plan", permissions="allow")
    folder = ".local/share/opencode/plans" if start.kind == "opencode-v1" else ".opencode/plan"
    files = [box.project / "planets.txt", box.home / folder / "steps.md"]
    for file in files:
        session.send(f"[[write {file}]]")
    session.wait(60)
    assert [file.exists() for file in files] == [False, True]


def test_stopping_a_crashed_session_ends_its_turn_on_the_shared_server(start, box, model):
    other, session = start(), start(mode="bypassPermissions")
    session.send("[[hold]] [[bash touch ran]]")
    model.wait_for("hold")
    psutil.Process(session.status().runner_pid).kill()
    session.stop()
    model.release()
    other.ask("[[wait 3]]", timeout=60)
    assert not (box.project / "ran").exists()
