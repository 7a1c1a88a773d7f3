"""The record that termdrive finds by this package's entry point. It imports nothing slow."""

from termdrive.agents.registry import Record, Runtime, capabilities

RECORD = Record(
    name="pi",
    title="pi",
    runtimes={
        "terminal": Runtime(
            adapter="termdrive_pi.agent:Pi",
            archive="termdrive_pi.transcripts:Sessions",
            # It asks for no permission, and a live change of model would write its settings.
            capabilities=capabilities("compact tui"),
        )
    },
    vendor="termdrive_pi.vendor:VENDOR",
    arguments="termdrive_pi.arguments",
    recognizer="termdrive_pi.screens:read",
    modes=("bypassPermissions",),
    efforts=("off", "minimal", "low", "medium", "high", "xhigh"),
)
