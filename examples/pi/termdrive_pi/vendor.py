"""pi's package, login and offline set-up."""

from collections.abc import Mapping
from pathlib import Path

from termdrive.agents.vendor import Ask, Offline, Vendor, said_by, update_json
from termdrive.home import home_in


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("PI_CODING_AGENT_DIR") or home_in(env) / ".pi/agent")


class _Pi(Vendor):
    npm_package = "@mariozechner/pi-coding-agent"

    def login_state(self, ask: Ask, env: Mapping[str, str]) -> tuple[bool, str]:
        """It lists only the models that it has a key for, under a heading."""
        heading, *models = said_by(ask(["--list-models"])).splitlines() or [""]
        providers = sorted({row.split()[0] for row in models if row.strip()})
        has_any = heading.startswith("provider")
        return has_any, f"providers: {', '.join(providers)}" if has_any else heading

    def go_offline(self, sandbox: Offline) -> dict[str, str]:
        provider = {
            "baseUrl": f"{sandbox.model_url}/v1",
            "api": "openai-completions",
            "apiKey": "fake",
            "models": [{"id": "alpha"}, {"id": "beta"}],
        }
        folder = sandbox.home / ".pi/agent"
        update_json(folder / "models.json", {"providers": {"scripted": provider}})
        update_json(
            folder / "settings.json", {"defaultProvider": "scripted", "defaultModel": "alpha"}
        )
        return {"PI_OFFLINE": "1"}


VENDOR = _Pi()
