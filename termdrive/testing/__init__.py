"""Run real agents offline against a scripted model. Also a pytest plugin: see docs/testing.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from termdrive.testing.model import ScriptedModel
    from termdrive.testing.person import Person
    from termdrive.testing.sandbox import Sandbox, scratch
    from termdrive.testing.script import Request
    from termdrive.testing.waiting import dialog_of, until

__all__ = ["Person", "Request", "Sandbox", "ScriptedModel", "dialog_of", "scratch", "until"]

_MODULES = ("waiting", "script", "model", "person", "sandbox")


def __getattr__(name: str) -> Any:
    """At first use, because pytest loads the plugin in every project on the machine."""
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
