"""How pi is started. All else is termdrive's."""

from pathlib import Path

from termdrive.driver.extended import ExtendedAgent
from termdrive.driver.ui import Pace, Ui
from termdrive_pi.screens import read
from termdrive_pi.transcripts import Sessions, write_seed


class Pi(ExtendedAgent):
    ui = Ui(
        read,
        editor_file="pi-editor-",
        paste_marker=r"\[paste #\d+ (?:\+(?P<lines>\d+) lines|(?P<chars>\d+) chars)\]",
        pace=Pace(frame=0.1),
    )
    transcripts = Sessions()
    extension = Path(__file__).with_name("extension.mjs")

    def arguments(self, conversation: tuple[str, Path] | None) -> list[str]:
        spec, context = self.spec, self.context
        file = conversation[1] if conversation else None
        if context.memory.seed and not file:
            file = write_seed(context.memory.seed, spec.cwd, context.env)
        ours = {
            "--extension": self.extension_folder / self.extension.name,
            "--session": file,
            "--model": spec.model,
            "--thinking": spec.effort,
        }
        words = [word for flag, value in ours.items() if value for word in (flag, str(value))]
        return [*words, *spec.args]
