"""Whether the folders that the program writes in have room, can be written, and are whole."""

from __future__ import annotations

import getpass
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from lmstudio import error_log, hub, installation
from lmstudio.atomic import require_writable
from lmstudio.errors import InputError
from lmstudio.health import downloads
from lmstudio.health.diagnosis import Diagnosis
from lmstudio.health.downloads import Download, size_in_words
from lmstudio.text import library

#: Enough for the largest of the suggested models, and for saving a few networks.
WANTED_BYTES = 1_000_000_000


def folders() -> dict[str, Path]:
    return {
        "texts": library.download_folder(),
        "models": downloads.model_folder(),
        "unpacked weights": hub.unpacked_folder(),
        "unsaved work": platformdirs.user_data_path("lmstudio-lab", appauthor=False) / "autosave",
        "the error log": error_log.path().parent,
    }


def _nearest(folder: Path) -> Path:
    """A folder is made when it is first needed, inside this one."""
    return next(place for place in (folder, *folder.absolute().parents) if os.path.exists(place))


def check_disk(listed: Sequence[Download]) -> Diagnosis:
    places = [_nearest(folder) for folder in folders().values()]
    tightest = min(places, key=lambda place: shutil.disk_usage(place).free)
    free = shutil.disk_usage(tightest).free
    if free >= WANTED_BYTES:
        return Diagnosis("Disk", True, f"{size_in_words(free)} free.")
    detail = f"Only {size_in_words(free)} is free on the disk that holds {tightest}."
    disk = tightest.stat().st_dev
    removable = [one for one in listed if not one.shared and one.path.stat().st_dev == disk]
    advice = f"Make room for {size_in_words(WANTED_BYTES)}."
    if removable:
        advice += " These are the largest of this program's downloads."
    commands = (installation.own_command("doctor", "--remove", one.name) for one in removable[:3])
    return Diagnosis("Disk", False, detail, advice, tuple(commands))


def check_caches(listed: Sequence[Download]) -> list[Diagnosis]:
    # Folders that are not made yet may share the place that refuses them.
    places = {_nearest(folder): use for use, folder in folders().items()}
    problems = [_unwritable(place, use) for place, use in places.items() if not _can_write(place)]
    if damaged := _damaged_models():
        detail = f"Files are missing from {', '.join(folder.name for folder in damaged)}."
        advice = "Delete what is left, which other programs may share, and download it again."
        delete = ("Remove-Item", "-Recurse", "-LiteralPath") if _on_windows() else ("rm", "-r")
        commands = tuple(installation.command(*delete, folder) for folder in damaged)
        problems.append(Diagnosis("Caches", False, detail, advice, commands))
    total = size_in_words(sum(one.bytes for one in listed))
    held = f"They hold {total} of downloads." if listed else "Nothing is downloaded."
    return problems or [Diagnosis("Caches", True, f"All can be written. {held}")]


def _on_windows() -> bool:
    return sys.platform == "win32"


def _can_write(place: Path) -> bool:
    """Only writing tells, on Windows and on a network's disk."""
    try:
        require_writable(place / "trial")
    except InputError:
        return False
    return True


def _unwritable(place: Path, use: str) -> Diagnosis:
    detail, user = f"The folder for {use} cannot be written: {place}", getpass.getuser()
    if not place.is_dir():
        move = installation.command("mv", place, f"{place}.old")
        return Diagnosis("Caches", False, detail, "A file is in its place. Rename it.", (move,))
    if not place.is_relative_to(Path.home()):
        advice = "It is outside your home folder. Ask its owner for access"
        advice += ", or set HF_HOME to a folder of your own." if use == "models" else "."
        return Diagnosis("Caches", False, detail, advice)
    if _on_windows():
        commands = [installation.command("icacls", place, "/grant", f"{user}:(OI)(CI)M")]
    else:
        commands = [installation.command("chmod", "u+rwx", place)]
        if place.stat().st_uid != Path.home().stat().st_uid:
            # As after a run with sudo.
            commands.insert(0, installation.command("sudo", "chown", "-R", user, place))
    advice = "If its disk is not full, give yourself the right to write there."
    return Diagnosis("Caches", False, detail, advice, tuple(commands))


def _damaged_models() -> list[Path]:
    """Those that this program downloaded, and Hugging Face's library can no longer read."""
    cache = downloads.scan_models()
    whole = {repo.repo_path for repo in cache.repos} if cache else set()
    here = downloads.model_folder().resolve().glob("models--*") if cache else ()
    return sorted(folder for folder in here if folder not in whole and hub.fetched_here(folder))
