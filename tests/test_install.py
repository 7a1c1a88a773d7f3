"""Installed outside the checkout, it runs."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import termdrive
from support.clone import SOURCE, copy_of_the_source


def wheel_of(copy):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", copy.parent, copy], check=True)
    (wheel,) = copy.parent.glob("*.whl")
    return wheel


@pytest.mark.posix
@pytest.mark.timeout(400)
@pytest.mark.full_for("git")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_drives_claude_and_names_the_extra_that_it_lacks(source, tmp_path, box):
    def run(*argv, **options):
        return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **options).stdout

    copy = copy_of_the_source(tmp_path)
    if source == "wheel":
        package = wheel_of(copy)
    else:
        commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm all"
        run("sh", "-c", commit, cwd=copy, env=box.env)
        package = f"git+{copy.as_uri()}"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", package)
    shutil.rmtree(copy)
    program, there = tmp_path / "venv/bin/termdrive", {"env": box.env, "cwd": box.project}
    assert run(program, "run", "claude", "[[say hi]]\tthere", **there) == "hi\n"
    assert (
        b"server extra" in subprocess.run([program, "serve"], capture_output=True, **there).stderr
    )
    (installed,) = tmp_path.glob("venv/lib/*/site-packages/termdrive")
    assert (installed / "server/page/index.html").exists()


@pytest.mark.installs
@pytest.mark.parametrize("has_links", [True, False])
def test_the_wheel_holds_every_package_and_every_file_of_theirs(tmp_path, has_links):
    copy = copy_of_the_source(tmp_path, has_links)
    wanted = {
        Path("termdrive", *path.relative_to(copy).parts[top == "termdrive" :]).as_posix()
        for top in SOURCE
        for path in (copy / top).rglob("*")
        if path.is_file() and path.name not in SOURCE
    }
    with zipfile.ZipFile(wheel_of(copy)) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("termdrive/")} == wanted


@pytest.mark.parametrize("has_links", [True, False])
def test_python_finds_every_package_from_the_top_of_a_clone(tmp_path, has_links):
    copy = copy_of_the_source(tmp_path, has_links)
    code = "import termdrive.hosts.relay as a, termdrive.recognizers.claude; print(a.__file__)"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=copy, text=True)
    assert (copy / "hosts/relay.py").samefile(found.strip())


def test_a_managed_ban_on_plugins_is_named(box, cli):
    (box.home / ".claude/remote-settings.json").write_text('{"disableSideloadFlags": true}')
    assert "disableSideloadFlags in " in cli("start", "claude", code=1).stderr
    assert termdrive.ls() == []


@pytest.mark.posix
def test_claude_is_installed_without_node_and_a_failed_download_fails(box, cli):
    (curl := box.home / "curl").write_text('#!/bin/sh\necho "echo $2 > installed"\n')
    curl.chmod(0o700)
    box.env["PATH"] = f"{box.home}{os.pathsep}{box.env['PATH']}"
    cli("install", "claude", "--yes")
    assert (box.project / "installed").read_text() == "https://claude.ai/install.sh\n"
    curl.write_text("#!/bin/sh\nexit 22\n")
    cli("install", "claude", "--yes", code=22)


def test_the_pytest_plugin_loads_no_emulator_or_server_by_itself():
    code = "import sys, termdrive.testing.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert re.findall(r"\b(?:pyte|psutil|http\.server|termdrive\.hosts)\b", loaded) == []
