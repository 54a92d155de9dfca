"""The libraries that Qt takes from a Linux system, and the packages that hold them."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from lmstudio.installation import command

#: By the family that /etc/os-release names.
_INSTALL = {
    "debian": ("sudo", "apt", "install"),
    "fedora": ("sudo", "dnf", "install"),
    "suse": ("sudo", "zypper", "install"),
    "arch": ("sudo", "pacman", "-S", "--needed"),
}
_FONT = {
    "debian": "fonts-dejavu-core",
    "fedora": "dejavu-sans-fonts",
    "suse": "dejavu-fonts",
    "arch": "ttf-dejavu",
}
#: Debian names a package after its library, but for these.
_DEBIAN = {"libglib-2.0.so.0": "libglib2.0-0", "libgthread-2.0.so.0": "libglib2.0-0"}
#: Arch's names follow no rule. These hold all that Qt needs.
_ARCH = (
    *("dbus", "fontconfig", "glib2", "libglvnd", "libxkbcommon-x11", "wayland", "xcb-util-cursor"),
    *("xcb-util-image", "xcb-util-keysyms", "xcb-util-renderutil", "xcb-util-wm"),
)


def missing_for_qt() -> list[str]:
    """Such as libxcb-cursor.so.0. Qt names only the first, and often not even that."""
    found = find_spec("PySide6")
    if sys.platform != "linux" or not (found and found.origin and shutil.which("ldd")):
        return []
    qt = Path(found.origin).parent / "Qt"
    only_wayland = os.environ.get("WAYLAND_DISPLAY") and not os.environ.get("DISPLAY")
    plugin = "libqwayland*.so" if only_wayland else "libqxcb.so"
    files = [*qt.glob("lib/libQt6Widgets.so.6"), *qt.glob(f"plugins/platforms/{plugin}")]
    listing = subprocess.run(
        ["ldd", *files], capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}
    )
    missing = set(re.findall(r"(\S+) => not found", listing.stdout))
    # Those that come with Qt are no package of the system's.
    return sorted(name for name in missing if not name.startswith(("libQt6", "libicu")))


def install_libraries(libraries: Sequence[str]) -> tuple[str, ...]:
    """The command, or none on a system whose packages are not known here."""
    if not (family := _family()):
        return ()
    if family == "debian":
        packages: Sequence[str] = sorted(set(map(_debian_package, libraries)))
    elif family == "arch":
        packages = _ARCH
    else:
        # RPM finds the package that provides a library.
        packages = [f"{library}()(64bit)" for library in libraries]
    return (command(*_INSTALL[family], *packages),)


def install_font() -> tuple[str, ...]:
    return (command(*_INSTALL[family], _FONT[family]),) if (family := _family()) else ()


def _debian_package(library: str) -> str:
    """libEGL.so.1 is in libegl1, and libdbus-1.so.3 in libdbus-1-3."""
    name, _, version = library.lower().partition(".so.")
    usual = f"{name}-{version}" if name[-1].isdigit() else f"{name}{version}"
    return _DEBIAN.get(library, usual)


def _family() -> str:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return ""
    names = f"{release['ID']} {release.get('ID_LIKE', '')}".replace("ubuntu", "debian").split()
    return next((family for family in _INSTALL if family in names), "")
