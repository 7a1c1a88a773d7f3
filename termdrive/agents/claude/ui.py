"""Claude's labels, and what the session's policies choose in the dialogs that only it has."""

from termdrive.agents import policy
from termdrive.core.tools import ADMITTED
from termdrive.driver.dialogs import HOOK_SECONDS, is_keyed
from termdrive.driver.shown import Shown
from termdrive.driver.ui import Labels, Ui
from termdrive.recognizers.claude import read
from termdrive.recognizers.reading import DialogKind
from termdrive.spec import POLICIES, Spec

UI = Ui(
    read,
    editor_file="claude-prompt-",
    labels=Labels(
        distrust="No, exit",
        own_words=("Type something", "Tell Claude what", "Type here to"),
        asks_why="No, and tell Claude",
        submit="Submit answers",
    ),
)


def choice_in(shown: Shown, spec: Spec, mode: str | None, first_run: bool) -> str | None:
    panel, tool = shown.panel, shown.tool
    if panel.kind in POLICIES:
        return None
    if is_keyed(panel):  # Staying changes nothing.
        return panel.labels[0] if spec.unattended or spec.permissions != "ask" else None
    # Where auto mode could not judge a tool, Claude asks without calling our hook.
    if panel.kind is DialogKind.PERMISSION and tool and tool.stage is ADMITTED:
        return policy.permission(spec, mode, tool.name) if shown.age >= HOOK_SECONDS else None
    if not (spec.unattended and first_run) or panel.selected is None:
        return None
    if panel.title.startswith("Choose the text style") or panel.labels == ["Continue"]:
        return panel.labels[panel.selected]
    return "Yes" if "API key" in panel.title and "Yes" in panel.labels else None
