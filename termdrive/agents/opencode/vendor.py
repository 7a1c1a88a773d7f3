"""OpenCode's packages, login and offline set-up."""

import json
import re
from collections.abc import Mapping

from termdrive.agents.vendor import Ask, Offline, Vendor, said_by
from termdrive.config import Config

_PROGRAMS = {
    "auto": ("opencode", "opencode2"),
    "stable": ("opencode",),
    "v2": ("opencode2", "opencode"),
}


class _OpenCode(Vendor):
    npm_package = "opencode-ai"

    def package(self, settings: Config) -> str:
        return "@opencode/cli" if settings.opencode == "v2" else self.npm_package

    def programs(self, name: str, settings: Config) -> tuple[str, ...]:
        return _PROGRAMS[settings.opencode]

    def login_arguments(self, ask: Ask) -> list[str]:
        return _alone(ask, "auth", "login")

    def login_state(self, ask: Ask, env: Mapping[str, str]) -> tuple[bool, str]:
        """Its list succeeds when it is empty too."""
        said = said_by(done := ask(_alone(ask, "auth", "list")))
        counts = re.findall(r"(\d+) (?:credential|environment variable)", said)
        has_any = any(map(int, counts)) if counts else not said.startswith("No ")
        return done.returncode == 0 and has_any, said

    def go_offline(self, sandbox: Offline) -> dict[str, str]:
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{sandbox.model_url}/v1", "apiKey": "fake"},
            "models": {"alpha": {"variants": {"high": {"effort": "high"}}}, "beta": {}},
        }
        config = {
            "model": "scripted/alpha",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
            "permission": {"bash": "ask"},
        }
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
        }


def _alone(ask: Ask, *command: str) -> list[str]:
    """Otherwise V2 would leave a background service running."""
    return [*command, *["--standalone"] * ("--standalone" in ask([*command, "--help"]).stdout)]


VENDOR = _OpenCode()
