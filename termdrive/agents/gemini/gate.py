"""Tells which of the calls of one response Gemini is asking about. It saves them all at once."""

from termdrive.core.tools import ASKING, Tool
from termdrive.driver.gate import Gate, ends_of, subject_of
from termdrive.recognizers.reading import DialogKind, Panel, squash

_TITLES = {"Shell": "Bash", "WriteFile": "Write", "Edit": "Edit", "WebFetch": "WebFetch"}


class Calls(Gate):
    def candidates_for(self, panel: Panel) -> list[Tool]:
        """A file's content can quote another call, so each is looked for only in its own place."""
        if panel.kind is not DialogKind.PERMISSION:
            name = "AskUserQuestion" if panel.kind is DialogKind.QUESTION else "ExitPlanMode"
            return [tool for tool in self.tools.at(ASKING) if tool.name == name][:1]
        title, body = squash(panel.title), squash(panel.body)
        named = next((ours for its, ours in _TITLES.items() if title.startswith(its)), None)
        of_its_kind = [tool for tool in self.tools.at(ASKING) if named in (None, tool.name)]
        place = body if named == "Bash" else title
        if len(of_its_kind) == 1:
            return of_its_kind
        whole = [t for t in of_its_kind if body.startswith(f"{subject_of(t)}Allowexecution")]
        return whole or [t for t in of_its_kind if any(e in place for e in ends_of(subject_of(t)))]
