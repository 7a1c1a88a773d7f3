"""Gemini CLI's package, login and offline set-up."""

from collections.abc import Mapping

from termdrive.agents.gemini.settings import Settings, config_folder
from termdrive.agents.vendor import Ask, Offline, Vendor, update_json

_PROOF = {
    "oauth-personal": ((), ("oauth_creds.json", "google_accounts.json")),
    "gemini-api-key": (("GEMINI_API_KEY",), ("gemini-credentials.json",)),
    "vertex-ai": (("GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"), ()),
}
"""For each method: the variables and the files of which one must be there."""


class _Google(Vendor):
    npm_package = "@google/gemini-cli"
    other_model = "gemini-2.5-pro-probe"

    def login_state(self, ask: Ask, env: Mapping[str, str]) -> tuple[bool, str]:
        """It has no command that tells."""
        method = Settings(env, ".").get("security", "auth", "selectedType")
        if not isinstance(method, str):
            return False, "No method is chosen; Gemini asks for one when it starts."
        variables, files = _PROOF.get(method, ((), ()))
        found = [name for name in variables if env.get(name)]
        found += [name for name in files if (config_folder(env) / name).exists()]
        return bool(found) or method not in _PROOF, ", with ".join(
            [f"method: {method}", *found[:1]]
        )

    def go_offline(self, sandbox: Offline) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        folder = sandbox.home / ".gemini"
        update_json(folder / "settings.json", settings)
        update_json(folder / "trustedFolders.json", {str(sandbox.project): "TRUST_FOLDER"})
        return {
            "GEMINI_API_KEY": "fake",
            "GOOGLE_GEMINI_BASE_URL": sandbox.model_url,
            "GEMINI_MODEL": "gemini-2.5-pro",
        }


VENDOR = _Google()
