"""Codex's package, login and offline set-up."""

import json
from collections.abc import Mapping

from termdrive.agents.vendor import Ask, Offline, Vendor, said_by

_OFFLINE = """\
model = "alpha"
model_provider = "scripted"
check_for_update_on_startup = false
disable_paste_burst = true  # Or Enter straight after a test's typing would be a line break.
analytics.enabled = false
features.plugins = false
features.apps = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"

[projects.{project}]
trust_level = "trusted"
"""


class _OpenAi(Vendor):
    npm_package, login = "@openai/codex", ("login",)

    def login_state(self, ask: Ask, env: Mapping[str, str]) -> tuple[bool, str]:
        done = ask(["login", "status"])
        return done.returncode == 0, said_by(done)

    def go_offline(self, sandbox: Offline) -> dict[str, str]:
        (folder := sandbox.home / ".codex").mkdir()
        config = _OFFLINE.format(url=sandbox.model_url, project=json.dumps(str(sandbox.project)))
        (folder / "config.toml").write_text(config, encoding="utf-8")
        return {"SCRIPTED_API_KEY": "fake"}


VENDOR = _OpenAi()
