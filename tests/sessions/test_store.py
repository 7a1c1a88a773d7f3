import json
import os
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from termdrive import TermdriveError, Usage
from termdrive.home import Home
from termdrive.hosts import processes
from termdrive.memory import Memory
from termdrive.sessions import tallies
from termdrive.sessions.store import Store
from termdrive.spec import Spec
from termdrive.testing.waiting import said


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
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(TermdriveError, match="upgrade"):
        Store(home)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(TermdriveError, match=r"not a database.*damaged"):
        Store(home)
    assert path.read_bytes() == b"not a database" * 100


def test_a_store_of_version_2_gets_the_sum_of_its_tallies(tmp_path):
    home = Home(tmp_path, tmp_path / "config.toml")
    with Store(home) as store:
        key = store.create("api", Spec("claude", "terminal", "."), Memory()).key
        for id, used in (("a", Usage(1, 2)), ("b", Usage(cost_usd=0.5)), ("a", Usage(3, 4, 5, 6))):
            tallies.add(store, key, id, None, used)
        assert tallies.total(store, key) == Usage(3, 4, 5, 6, 0.5)
        store.query("DROP TABLE totals")
        store.query("PRAGMA user_version = 2")
    with Store(home) as store:
        assert tallies.total(store, key) == Usage(3, 4, 5, 6, 0.5)


def test_a_runner_tells_nothing_to_a_client_without_its_key(claude, model):
    with Store(Home.find()) as store:
        run = store.named("api").run
    request = ["send", {"text": "hi", "when": "queue", "id": "m", "mode": None, "expire": None}]
    with socket.create_connection(("127.0.0.1", run.port)) as stranger:
        stranger.sendall(b"0" * len(run.keys[0]) + json.dumps(request).encode() + b"\n")
        assert stranger.recv(100) == b""
    assert claude.wait(5).pending == model.prompts == []


def change(box, sql):
    with closing(sqlite3.connect(box.state / "state/store.db")) as db, db:
        db.execute(sql)


def test_a_persons_keys_echo_while_another_process_has_the_stores_lock(claude, attach, box):
    person = attach(claude)
    with closing(sqlite3.connect(box.state / "state/store.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        person.type("[[say through the lock]]\r", pause=0.01)
        person.sees("● through the lock")
        assert claude.status().name == "api"
        with pytest.raises(TermdriveError, match="lock"):
            claude.send("refused")
    claude.ask("afterwards", timeout=30)
    assert said(claude) == ["[[say through the lock]]", "afterwards"]


@pytest.mark.parametrize(
    "damage", ["sessions SET spec", "sessions SET memory", "messages SET progress"]
)
def test_one_damaged_row_is_named_and_spares_the_other_sessions(box, cli, damage):
    broken, other = (box.start(name=name, host="pty") for name in ("broken", "other"))
    broken.send("[[hold]]")
    broken.send("pending")
    broken.stop()
    change(
        box, f"UPDATE {damage} = '{{oops' WHERE {'key' if 'sessions' in damage else 'session'} = 1"
    )
    assert "exited (error)" in cli("ls").stdout
    assert "damaged" in cli("status", "broken").stdout
    assert "damaged" in cli("resume", "broken", code=1).stderr
    cli("rm", "broken", "--force")
    assert other.ask("hello", timeout=30).text == "Noted."


def test_another_releases_runner_is_listed_and_stopped_and_asks_for_a_restart(claude, box, cli):
    change(box, "UPDATE sessions SET run = json_set(run, '$.wire', 99, '$.newer_key', 1)")
    assert cli("ls", "--json").json[0]["state"] == "idle"
    assert "termdrive resume api" in cli("send", "api", "hello", code=1).stderr
    cli("stop", "api")
    cli("resume", "api")
    assert claude.ask("hello", timeout=30).text == "Noted."


@pytest.mark.linux
def test_a_process_is_still_found_after_the_clock_has_stepped(monkeypatch):
    """Linux dates a process from the boot time, which moves with the clock."""
    known, dated = processes.identify(os.getpid()), psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: dated(process) + 5)
    assert processes.find(*known).pid == os.getpid()
    assert processes.find(os.getpid(), known[1] + 60) is None
