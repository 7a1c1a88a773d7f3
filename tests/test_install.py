"""Installed outside the checkout, it runs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.posix
@pytest.mark.timeout(400)
@pytest.mark.full_for("git")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_drives_claude_and_names_the_extra_that_it_lacks(source, tmp_path, box):
    def run(*argv, **options):
        return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **options).stdout

    copy = tmp_path / "copy"
    for name in ("termdrive", "hosts", "recognizers"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, copy)
        (package,) = tmp_path.glob("*.whl")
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
