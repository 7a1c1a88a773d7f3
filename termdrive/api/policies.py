"""`answer --remember`: the policy that an answer stands for."""

from termdrive import config
from termdrive.agents.choices import require_one, require_option
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.spec import POLICIES
from termdrive.values import Dialog


def policy_for(dialog: Dialog | None, choices: list[str]) -> tuple[str, str]:
    if dialog is None or dialog.kind not in POLICIES:
        raise TermdriveError("Only an open trust or large-resume dialog has a policy to remember.")
    key, labels = POLICIES[dialog.kind]
    choice = require_one(choices)
    if choice.lower() in labels:
        return key, choice.lower()
    label = dialog.options[require_option(choice, dialog.options)]
    for value, start in labels.items():
        if label.startswith(start):
            return key, value
    raise TermdriveError(f"No policy stands for {label!r}; answer without --remember.")


def record_policy(home: Home, key: str, value: str) -> None:
    config.load(home.config)  # A file that we cannot read is not ours to rewrite.
    config.remember(home.config, key, value)
