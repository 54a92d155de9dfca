"""Runs Language Model Studio from a clone, in an environment of its own (.venv).

python run.py                  open the window
python run.py test [ARGS]      run the tests; ARGS go to pytest
python run.py setup            only install, development tools included
python run.py ARGS             anything that the lmstudio command takes

It needs only Python, and installs again when the dependencies change.
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
#: Says what was last installed in full, so that an interrupted install is tried again.
RECEIPT = ENVIRONMENT / "installed.txt"
OLDEST_PYTHON = (3, 11)
QT_LIBRARIES = "libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0"


def wanted() -> str:
    """A digest of all that decides what is installed."""
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    constraints = (ROOT / "constraints.txt").read_text(encoding="utf-8")
    decisive = (project["project"], project["tool"]["setuptools"], constraints, str(ROOT))
    return hashlib.sha256(repr(decisive).encode()).hexdigest()


def works(*arguments: str) -> bool:
    """Whether the environment's Python runs these arguments."""
    try:
        return subprocess.run([PYTHON, *arguments], capture_output=True).returncode == 0
    except OSError:
        return False


def install(for_development: bool) -> None:
    digest = wanted()
    receipt = RECEIPT.read_text().split() if RECEIPT.exists() and PYTHON.exists() else []
    if digest in receipt and ("dev" in receipt or not for_development):
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr)
    create = [sys.executable, "-m", "venv", "--clear", str(ENVIRONMENT)]
    if not works("-m", "pip", "--version") and subprocess.call(create, stdout=sys.stderr):
        sys.exit("Could not make the environment. On Debian or Ubuntu: apt install python3-venv")
    RECEIPT.unlink(missing_ok=True)
    pip = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check"]
    pip += ["--constraint", "constraints.txt", "--editable", ".[dev]" if for_development else "."]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The install failed: pip says why above. Running this again goes on from there.")
    RECEIPT.write_text(f"{digest} {'dev' if for_development else ''}")


def test(arguments: list[str]) -> int:
    if sys.platform == "linux" and not works("-c", "import PySide6.QtWidgets"):
        sys.exit(
            "The tests need system libraries for Qt. On Debian or Ubuntu:\n"
            f"  sudo apt install {QT_LIBRARIES} fonts-dejavu-core"
        )
    return subprocess.call([PYTHON, "-m", "pytest", *arguments], cwd=ROOT)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Language Model Studio needs Python 3.11 or newer, not {sys.version.split()[0]}.")
    command = arguments[0] if arguments else ""
    install(for_development=command in ("test", "setup"))
    if command == "setup":
        return 0
    if command == "test":
        return test(arguments[1:])
    return subprocess.call([PYTHON, ROOT / "main.py", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
