"""Installed outside the checkout, it runs."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ("termdrive", "hosts", "recognizers")


def copy_of_the_source(folder):
    copy = folder / "copy"
    for name in SOURCE:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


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
    termdrive, there = tmp_path / "venv/bin/termdrive", {"env": box.env, "cwd": box.project}
    assert run(termdrive, "run", "claude", "[[say hi]]\tthere", **there) == "hi\n"
    assert (
        b"server extra" in subprocess.run([termdrive, "serve"], capture_output=True, **there).stderr
    )
    (installed,) = tmp_path.glob("venv/lib/*/site-packages/termdrive")
    assert (installed / "server/page/index.html").exists()


@pytest.mark.installs
def test_the_wheel_holds_every_package_and_every_file_of_theirs(tmp_path):
    copy = copy_of_the_source(tmp_path)
    wanted = {
        Path("termdrive", *path.relative_to(copy).parts[top == "termdrive" :]).as_posix()
        for top in SOURCE
        for path in (copy / top).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel_of(copy)) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("termdrive/")} == wanted
