"""Removes the installed files on Linux and macOS. A file that the user saved among them stays."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

#: What the installer, or the Finder, makes beside the packages' own files.
OTHER_FILES = (
    "_conda",
    "**/.DS_Store",
    ".nonadmin",
    ".installer.info",
    "LICENSE.txt",
    "uninstall.*",
    "Menu/lmstudio.*",
    "installer/*.py",
    "conda-meta/*",
    "lib/python3.*/site-packages/PySide6/Qt/lib/libxcb-*",
)


def installed_files(prefix: Path) -> set[Path]:
    files = {path for pattern in OTHER_FILES for path in prefix.glob(pattern)}
    for record in prefix.glob("conda-meta/*.json"):
        files |= {prefix / name for name in json.loads(record.read_bytes())["files"]}
    for package in distributions(path=[sysconfig.get_path("purelib")]):
        files |= {Path(os.path.normpath(file.locate())) for file in package.files or ()}
    return files


def remove_files(prefix: Path) -> None:
    files = installed_files(prefix)
    for file in files:
        file.unlink(missing_ok=True)
    folders = {file.parent for file in files}
    folders |= {up for folder in folders for up in folder.parents if up.is_relative_to(prefix)}
    # The deepest first. One that still holds something is left.
    for folder in sorted(folders, reverse=True):
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        with contextlib.suppress(OSError):
            folder.rmdir()


if __name__ == "__main__":
    prefix = Path(sys.prefix)
    subprocess.run([sys.executable, "-I", prefix / "installer/shortcuts.py", "remove"], check=True)
    remove_files(prefix)
    print("Language Model Studio is removed.")
    if prefix.exists():
        print(f"{prefix} holds files that were not installed with it, and so is still there.")
