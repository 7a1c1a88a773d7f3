import os

import pytest

from termdrive import TermdriveError, agents, config

CLEAN = 'host = "pty"  # mine\n[profiles.work]\nagent = "claude"\nargs = ["--verbose"]\n'


def load(tmp_path, content):
    path = tmp_path / "config.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return config.load(path)


@pytest.mark.parametrize(
    "text", [CLEAN.replace("\n", "\r\n"), f"\ufeff{CLEAN}", CLEAN.replace("pty", "PTY")]
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    assert load(tmp_path, text) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("[profiles.work]\nmodle = 'x'", "profiles.work.modle"),
        ("\nhost = ", "document|line 2"),
        ("live_controls = 'no'", "live_controls"),
        ("trust = 'maybe'", "ask, accept, reject"),
        ("[profiles.work.mcp.x]", "command"),
        (CLEAN.encode("utf-16"), "utf-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, named):
    with pytest.raises(TermdriveError, match=named):
        load(tmp_path, content)


def test_remembering_a_policy_keeps_the_rest_as_written(tmp_path):
    load(tmp_path, CLEAN)
    config.remember(tmp_path / "config.toml", "trust", "accept")
    assert config.load(tmp_path / "config.toml").trust == "accept"
    assert "# mine" in (tmp_path / "config.toml").read_text()


def test_a_profile_sets_the_launch_and_a_session_keeps_its_runtime(box, model):
    box.state.mkdir(exist_ok=True)
    profile = '[profiles.work]\nmodel = "haiku"\nenv = { ANTHROPIC_AUTH_TOKEN = "${WORK_TOKEN}" }\n'
    (box.state / "config.toml").write_text(f'host = "pty"\n{profile}')
    with pytest.raises(TermdriveError, match="WORK_TOKEN"):
        box.start(profile="work")
    box.env["WORK_TOKEN"] = box.env.pop("ANTHROPIC_AUTH_TOKEN")
    session = box.start(profile="work")
    session.stop()
    (box.state / "config.toml").write_text(f'runtime = "sdk"\n{profile}')
    assert session.resume(box.env).runtime == "terminal"
    session.ask("hello", timeout=30)
    assert "haiku" in model.requests[0].model


@pytest.mark.posix
@pytest.mark.parametrize(
    ("setting", "there", "chosen"),
    [
        ("auto", ["opencode", "opencode2"], "opencode"),
        ("auto", ["opencode2"], "opencode2"),
        ("v2", ["opencode", "opencode2"], "opencode2"),
        ("v2", ["opencode"], "opencode"),
    ],
)
def test_the_opencode_setting_chooses_the_binary(tmp_path, setting, there, chosen):
    for name in there:
        (tmp_path / name).touch(mode=0o700)
    settings = config.Config(opencode=setting)
    found = agents.find_program("opencode", {"PATH": str(tmp_path)}, settings, config.Profile())
    assert os.path.basename(found) == chosen
