"""Copilot CLI's package, login and offline set-up."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from termdrive.agents.vendor import Ask, Offline, Vendor, update_json
from termdrive.home import home_in

_VARIABLES = ("COPILOT_PROVIDER_BASE_URL", "COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("COPILOT_HOME") or home_in(env) / ".copilot")


class _GitHub(Vendor):
    npm_package, login = "@github/copilot", ("login",)

    def login_state(self, ask: Ask, env: Mapping[str, str]) -> tuple[bool, str]:
        """It has no command that tells."""
        import json5  # The file begins with a comment.

        if variable := next(filter(env.get, _VARIABLES), None):
            return True, f"method: {variable}"
        with suppress(OSError, ValueError, LookupError, TypeError):
            config = json5.loads((config_folder(env) / "config.json").read_text("utf-8-sig"))
            return True, f"user: {config['loggedInUsers'][0]['login']}"
        return False, "It has no user and no token. It may still borrow the login of `gh`."

    def go_offline(self, sandbox: Offline) -> dict[str, str]:
        trusted = {"trustedFolders": [str(sandbox.project)]}
        update_json(sandbox.home / ".copilot/config.json", trusted)
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{sandbox.model_url}/v1",
            "COPILOT_MODEL": "alpha",
        }


VENDOR = _GitHub()
