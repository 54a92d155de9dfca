"""The installer's last step, run by the Python that it has just installed."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

HERE = Path(__file__).parent
PREFIX = Path(sys.prefix)
PACKAGES = Path(sysconfig.get_path("purelib"))
X11_LIBRARIES = ("cursor", "icccm", "image", "keysyms", "render-util", "util")
#: Compiled now, so that the first start is as quick as the next. The rest is compiled when used.
COMPILED = ("lmstudio", "numpy", "pyqtgraph", "torch")


def python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-I", "-m", *arguments], check=True)


def install_wheels() -> None:
    folder = HERE / "wheels"
    offline = ("--no-index", "--no-deps", "--no-cache-dir", "--disable-pip-version-check")
    quietly = ("--quiet", "--no-warn-script-location", "--root-user-action=ignore")
    options = (*offline, *quietly, "--force-reinstall", "--no-compile", "--no-user")
    python("pip", "--isolated", "install", *options, *sorted(folder.glob("*.whl")))
    # conda must forget the wheels as they go, or installing again would not bring them back.
    for record in PREFIX.glob("conda-meta/lmstudio-wheels-*.json"):
        record.unlink()
    shutil.rmtree(folder)
    folders = [PACKAGES / name for name in COMPILED if (PACKAGES / name).exists()]
    # The files left out are for newer Pythons, or for torch's own tests.
    python("compileall", "-qq", "-j", "0", "-x", r"torch[/\\]testing[/\\]_internal", *folders)


def give_qt_its_x11_libraries() -> None:
    """Qt looks in its own folder and in the system's, but not in conda's."""
    for name in X11_LIBRARIES:
        for library in (PREFIX / "lib").glob(f"libxcb-{name}.so.?"):
            shutil.copy(library, PACKAGES / "PySide6" / "Qt" / "lib")


if __name__ == "__main__":
    print("Installing the app and its libraries. This takes a minute or two.", flush=True)
    install_wheels()
    if sys.platform == "linux":
        give_qt_its_x11_libraries()
    if sys.platform != "win32":
        next(PREFIX.glob("uninstall.*")).chmod(0o755)
    subprocess.run([sys.executable, "-I", HERE / "shortcuts.py", "add"], check=True)
