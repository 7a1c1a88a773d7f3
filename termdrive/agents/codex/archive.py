"""What can be done with a Codex thread while no runner has it."""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from termdrive.agents.codex.items import STEER
from termdrive.agents.command_line import LATEST
from termdrive.agents.protocol import Archive
from termdrive.home import home_in
from termdrive.values import Entry

_LATEST = "cwd = ?1 AND source IN ('cli', 'vscode') AND preview != ''"
"""As Codex lists them. Its `first_user_message` sometimes stays empty for good."""


class Threads(Archive):
    def find(self, wanted: str, cwd: str, env: Mapping[str, str]) -> list[str]:
        """From Codex's own index of them. A thread's name serves as well as its id."""
        home = Path(env.get("CODEX_HOME") or home_in(env) / ".codex")
        where = _LATEST if wanted == LATEST else "id = ?1 OR name = ?1"
        query = (
            f"SELECT id FROM threads WHERE ({where}) AND NOT archived ORDER BY updated_at_ms DESC"
        )
        for index in sorted(home.absolute().glob("state_*.sqlite"), key=os.path.getmtime)[-1:]:
            with (
                suppress(sqlite3.Error),
                closing(sqlite3.connect(f"{index.as_uri()}?mode=ro", uri=True)) as db,
            ):
                return [id for (id,) in db.execute(query, [wanted or os.path.realpath(cwd)])]
        return []

    def can_fork(self, last: Entry, following: Entry | None) -> bool:
        return following is None or (following.role == "user" and STEER not in following.id)
