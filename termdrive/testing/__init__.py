"""Run real agents offline against a scripted model. Also a pytest plugin: see docs/testing.md."""

from termdrive.testing.model import ScriptedModel
from termdrive.testing.person import Person
from termdrive.testing.sandbox import Sandbox, scratch
from termdrive.testing.script import Request
from termdrive.testing.waiting import dialog_of, until

__all__ = ["Person", "Request", "Sandbox", "ScriptedModel", "dialog_of", "scratch", "until"]
