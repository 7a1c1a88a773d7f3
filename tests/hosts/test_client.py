"""zellij's client may deny, by chance, that a live session exists."""

import shlex

import pytest

from support import tools
from termdrive.testing.person import TERMDRIVE

pytestmark = pytest.mark.posix

DENIAL = "No session with the name 'termdrive' found!"


def start_with_denials(box, count):
    """Before the real zellij stands a script, which denies that many attaches."""
    (folder := box.home / "bin").mkdir()
    tries, real = shlex.quote(str(box.home / "tries")), shlex.quote(str(tools.zellij() / "zellij"))
    (script := folder / "zellij").write_text(f"""#!/bin/sh
if [ "$*" = "attach termdrive" ] && echo >> {tries} && [ $(wc -l < {tries}) -le {count} ]; then
    echo "{DENIAL}" >&2; exit 1
fi
exec {real} "$@"
""")
    script.chmod(0o700)
    box.env["PATH"] = f"{folder}:{box.env['PATH']}"
    return box.start(host="zellij")


def test_a_passing_denial_is_never_seen(box, attach):
    person = attach(session := start_with_denials(box, 2))
    person.drafts(session, "here")
    assert DENIAL.encode() not in person.output


def test_a_lasting_one_is_shown_once(box, terminal):
    person = terminal(*TERMDRIVE, "attach", start_with_denials(box, 100).name)
    person.leaves()
    assert person.output.count(DENIAL.encode()) == 1
