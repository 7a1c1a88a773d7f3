"""What every agent does, as tests that a package runs on its own: see docs/adding-an-agent.md."""

import pytest

pytest.register_assert_rewrite(
    *(f"{__name__}.{part}" for part in ("controls", "conversations", "permissions", "terminals"))
)

from termdrive.testing.contract.controls import Controls  # noqa: E402
from termdrive.testing.contract.conversations import Conversations  # noqa: E402
from termdrive.testing.contract.permissions import Permissions  # noqa: E402
from termdrive.testing.contract.subject import Subject  # noqa: E402
from termdrive.testing.contract.terminals import Terminals  # noqa: E402

__all__ = ["Controls", "Conversations", "Permissions", "Subject", "Terminals"]
