"""Adds or removes the menu entry and the .lmstudio file type: `shortcuts.py add|remove`.

menuinst does this on macOS and Windows. On Linux it would put the name of a double-clicked file
inside `bash -c '...'`, where spaces split it and `$(...)` is run, so the two files that a Linux
desktop reads are written here.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PREFIX = Path(sys.prefix)
MENU = PREFIX / "Menu" / "lmstudio.json"
DATA = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
ENTRY = DATA / "applications" / "lmstudio-lab.desktop"
FILE_TYPE = DATA / "mime" / "packages" / "lmstudio-lab.xml"
MIME_TYPE = "application/x-lmstudio-workspace"


def quoted(path: Path) -> str:
    """An argument of Exec, by the Desktop Entry Specification, which escapes twice."""
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", str(path))
    return '"' + escaped.replace("\\", "\\\\").replace("%", "%%") + '"'


def desktop_entry() -> str:
    item = json.loads(MENU.read_text(encoding="utf-8"))["menu_items"][0]
    return f"""[Desktop Entry]
Type=Application
Name={item["name"]}
Comment={item["description"]}
Exec={quoted(PREFIX / "bin" / "python")} -I {quoted(PREFIX / "installer" / "start.py")} %f
Icon={MENU.with_suffix(".svg")}
Terminal=false
Categories=Education;
MimeType={MIME_TYPE};
StartupWMClass={item["name"]}
"""


def file_type() -> str:
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{MIME_TYPE}">
    <comment>Language Model Studio workspace</comment>
    <glob pattern="*.lmstudio"/>
  </mime-type>
</mime-info>
"""


def tell_the_desktop() -> None:
    for tool, folder in (("mime", DATA / "mime"), ("desktop", ENTRY.parent)):
        if command := shutil.which(f"update-{tool}-database"):
            subprocess.run([command, folder], capture_output=True)


def add() -> None:
    if sys.platform == "linux":
        for path, text in ((ENTRY, desktop_entry()), (FILE_TYPE, file_type())):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        tell_the_desktop()
    else:
        from menuinst.api import install

        if sys.platform == "darwin":
            remove()  # menuinst does not replace an app that is there.
        install(str(MENU), target_prefix=sys.prefix, base_prefix=sys.prefix)


def remove() -> None:
    if sys.platform != "linux":
        from menuinst.api import remove as remove_menu

        remove_menu(str(MENU), target_prefix=sys.prefix, base_prefix=sys.prefix)
    # A later installation in another folder has taken the entry over, and keeps it.
    elif ENTRY.exists() and f"Icon={MENU.with_suffix('.svg')}\n" in ENTRY.read_text("utf-8"):
        ENTRY.unlink()
        FILE_TYPE.unlink(missing_ok=True)
        tell_the_desktop()


if __name__ == "__main__":
    {"add": add, "remove": remove}[sys.argv[1]]()
