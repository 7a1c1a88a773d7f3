"""Claude Code's package, login and offline set-up."""

import json
import sys
from collections.abc import Mapping

from termdrive.agents.vendor import Ask, Offline, Vendor, said_by, update_json
from termdrive.config import Config

_INSTALLER = "https://claude.ai/install"


class _Anthropic(Vendor):
    npm_package, login = "@anthropic-ai/claude-code", ("auth", "login")
    other_model = "haiku"

    def installer(self, settings: Config) -> list[str]:
        """The native one, from Claude's page on setting up. It needs no Node."""
        if sys.platform == "win32":
            return ["powershell", "-NoProfile", "-Command", f"irm {_INSTALLER}.ps1 | iex"]
        return ["bash", "-o", "pipefail", "-c", f"curl -fsSL {_INSTALLER}.sh | bash"]

    def login_state(self, ask: Ask, env: Mapping[str, str]) -> tuple[bool, str]:
        done = ask(["auth", "status"])
        method = json.loads(done.stdout).get("authMethod") if done.stdout.startswith("{") else None
        return done.returncode == 0, f"method: {method}" if method else said_by(done)

    def go_offline(self, sandbox: Offline) -> dict[str, str]:
        (sandbox.home / ".claude").mkdir()
        trusted = {sandbox.project.as_posix(): {"hasTrustDialogAccepted": True}}
        state = {"hasCompletedOnboarding": True, "projects": trusted}
        update_json(sandbox.home / ".claude.json", state)
        return {
            "ANTHROPIC_BASE_URL": sandbox.model_url,
            "ANTHROPIC_AUTH_TOKEN": "fake",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
        }


VENDOR = _Anthropic()
