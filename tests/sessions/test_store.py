import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from termdrive import TermdriveError
from termdrive.home import Home
from termdrive.memory import Memory
from termdrive.sessions.store import Store
from termdrive.spec import Spec


def test_many_first_uses_at_once_share_one_store(tmp_path):
    home = Home(tmp_path / "new", tmp_path / "config.toml")

    def create(number):
        with Store(home) as store:
            store.create(f"s{number}", Spec("claude", "terminal", "."), Memory())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(8)))
    with Store(home) as store:
        assert len(store.sessions()) == 8


def test_a_newer_or_broken_store_is_refused_and_left_as_it_is(tmp_path):
    home = Home(tmp_path, tmp_path / "config.toml")
    path = home.private / "store.db"
    with Store(home), closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(TermdriveError, match="upgrade"):
        Store(home)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(TermdriveError, match="not a database"):
        Store(home)
    assert path.read_bytes() == b"not a database" * 100


def test_a_runner_tells_nothing_to_a_client_without_its_key(claude, model):
    with Store(Home.find()) as store:
        run = store.named("api").run
    request = ["send", {"text": "hi", "when": "queue", "id": "m", "mode": None, "expire": None}]
    with socket.create_connection(("127.0.0.1", run.port)) as stranger:
        stranger.sendall(b"0" * len(run.keys[0]) + json.dumps(request).encode() + b"\n")
        assert stranger.recv(100) == b""
    assert claude.wait(5).pending == model.prompts == []
