"""How this copy of the program was installed, and the commands that change it."""

from __future__ import annotations

import platform
import re
import shlex
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

Origin = Literal["installer", "clone", "pip"]
#: As uv names them. "auto" suits the NVIDIA driver, and "cu126" still has code for older GPUs.
TorchBuild = Literal["cpu", "auto", "cu126"]
RUN_THE_INSTALLER = (
    "Run the installer again: on Linux with -u, and elsewhere after uninstalling. "
    "Your work is not touched."
)


def origin() -> Origin:
    if Path(sys.prefix, "Menu", "lmstudio.json").exists():
        return "installer"
    # run.py leaves this receipt in the environment that it makes.
    return "clone" if Path(sys.prefix, "installed.txt").exists() else "pip"


def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("lmstudio-lab")
    except metadata.PackageNotFoundError:
        return "from source"


def python() -> str:
    """The Python that runs this program, in the form that prints to a console."""
    return _with_console(sys.executable)


def _with_console(executable: str) -> str:
    return re.sub(r"(?i)pythonw\.exe$", "python.exe", executable)


def terminal() -> str:
    """Where the user types what `command` gives."""
    return "PowerShell" if sys.platform == "win32" else "a terminal"


def command(*words: str | Path) -> str:
    """Quoted for this platform's shell."""
    return _for_powershell(*words) if sys.platform == "win32" else shlex.join(map(str, words))


def _for_powershell(*words: str | Path) -> str:
    def quoted(word: str) -> str:
        if re.fullmatch(r"[\w\\/:.-]+", word):
            return word
        # PowerShell ends a string at a curly quote too. Doubling any of them keeps it.
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"

    line = " ".join(quoted(str(word)) for word in words)
    # Without the call operator, a quoted program is only a string.
    return f"& {line}" if line.startswith("'") else line


def own_command(*arguments: str) -> str:
    """`lmstudio`, which is seldom on the PATH."""
    return command(python(), "-m", "lmstudio", *arguments)


def pip_install(*arguments: str) -> str:
    if _has_pip():
        return command(python(), "-m", "pip", "install", *arguments)
    return command("uv", "pip", "install", "--python", python(), *arguments)


def _has_pip() -> bool:
    """An environment that uv made has none."""
    return find_spec("pip") is not None


def repair_clone() -> str:
    """It makes the environment again, so it runs on the Python that the environment is made of."""
    base = _with_console(getattr(sys, "_base_executable", sys.executable))
    return command(base, Path(__file__).resolve().parents[1] / "run.py", "repair")


def install_torch(build: TorchBuild) -> tuple[str, ...]:
    """The commands that put this build in the place of whatever torch there is."""
    if origin() == "clone":
        # It chooses the build by itself.
        return (repair_clone(),)
    if sys.platform == "darwin":
        return (pip_install("--force-reinstall", "--no-deps", "torch"), pip_install("torch"))
    # uv knows where each build is kept, and pip does not.
    choice = "--reinstall-package", "torch", "--torch-backend", build, "torch"
    if not _has_pip():
        return (pip_install(*choice),)
    uv = python(), "-m", "uv", "pip", "install", "--python", python()
    return pip_install("uv"), command(*uv, *choice)


def why_torch_has_no_build() -> str:
    """What this computer is, if torch is not made for it. Else empty."""
    if sysconfig.get_platform() == "win-arm64":
        return "Windows on Arm"
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        return "a Mac with an Intel processor, or an Intel Python"
    if sys.platform == "darwin" and int(platform.mac_ver()[0].split(".")[0]) < 14:
        return "macOS 13 or older"
    return ""
