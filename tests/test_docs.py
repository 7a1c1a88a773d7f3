"""Each page's examples run, in order, against the real Claude."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import capabilities
from termdrive import config
from termdrive.agents import registry
from termdrive.cli.commands import build

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    if page.name == "fleets.md":  # Its recipes need more agents: see fleet/test_recipe.py.
        return []
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.posix
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_its_examples_run(page, box):
    box.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{box.env['PATH']}"
    for language, code in examples(page):
        file = box.home / "test_example.py"
        file.write_text(code, encoding="utf-8")
        if language == "toml":
            assert config.load(file) != config.Config()
            continue
        python = [sys.executable, *(["-m", "pytest"] if code.startswith("def test") else [])]
        argv = ["sh", "-e"] if language == "sh" else python
        assert subprocess.run([*argv, file], env=box.env, cwd=box.project).returncode == 0, code


def test_links_lead_somewhere_and_every_command_is_listed():
    for page in PAGES:
        for link, anchor in re.findall(
            r'(?:\]\(|src=")(?!https:)([\w./-]*)#?([\w-]*)', page.read_text("utf-8")
        ):
            target = page.parent / (link or page.name)
            assert target.exists(), (page.name, link)
            assert (
                not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text("utf-8").lower()
            )
    listed = (ROOT / "docs/cli.md").read_text("utf-8")
    for command in build().registered_commands:
        is_added = command.name in set(registry.names()) - set(registry.BUILT_IN)
        assert command.hidden or is_added or f"`{command.name}" in listed


def test_the_table_of_capabilities_is_the_registrys():
    page = capabilities.PAGE.read_text("utf-8")
    assert "-->\n\n|" in page
    assert page == capabilities.page_as_it_should_be(), "Run scripts/capabilities."
