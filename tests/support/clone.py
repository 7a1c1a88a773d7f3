import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ("termdrive", "hosts", "recognizers")


def copy_of_the_source(folder, has_links=True):
    """Without links it is as git checks it out on Windows."""
    copy, ignored = folder / "copy", shutil.ignore_patterns("__pycache__", *SOURCE)
    for name in SOURCE:
        shutil.copytree(ROOT / name, copy / name, ignore=ignored)
    for name in SOURCE[1:]:
        if has_links and sys.platform != "win32":
            (copy / "termdrive" / name).symlink_to(f"../{name}")
        else:
            (copy / "termdrive" / name).write_text(f"../{name}")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy
