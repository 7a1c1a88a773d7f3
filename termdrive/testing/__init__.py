"""Run real agents offline against a scripted model. Also a pytest plugin: see docs/testing.md."""

from termdrive.testing.model import ScriptedModel
from termdrive.testing.sandbox import Sandbox
from termdrive.testing.script import Request

__all__ = ["Request", "Sandbox", "ScriptedModel"]
