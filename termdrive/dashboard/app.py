"""Hands each change of any session to the screens, and guards their input."""

import os
import traceback

from termdrive import Status, TermdriveError, aio
from termdrive.dashboard import drawing
from termdrive.dashboard.forms import Sheet
from termdrive.dashboard.keyboard import Input, OrderlyApp
from termdrive.dashboard.overview import Overview


class Dashboard(OrderlyApp):
    TITLE = "termdrive"
    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self) -> None:
        # In its own colours, Textual would meet NO_COLOR with shades of grey.
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)

    def get_default_screen(self) -> Overview:
        return Overview()

    def on_mount(self) -> None:
        self.animation_level = "none"
        self.run_worker(self._listen())

    async def _listen(self) -> None:
        statuses: dict[str, Status] = {}
        try:
            async for changes in aio.watch():
                statuses = {name: s for name, s in (statuses | changes).items() if s}
                for screen in self.screen_stack:
                    if isinstance(screen, Overview | Sheet):
                        screen.hear(statuses)
        except TermdriveError as error:
            self.exit(return_code=error.exit_code, message=drawing.plain(str(error)))

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print every local variable, and a runner's keys are among those."""
        cause = getattr(error, "error", error)  # A worker's comes wrapped.
        self.exit(return_code=1, message=drawing.plain("".join(traceback.format_exception(cause))))

    def withholds(self, event: Input) -> bool:
        return isinstance(self.screen, Sheet) and self.screen.withholds(event)
