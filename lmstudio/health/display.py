"""Whether Qt loads, and can open a window with text in it."""

from __future__ import annotations

import os
import sys

from lmstudio import installation
from lmstudio.health import system_packages
from lmstudio.health.diagnosis import Diagnosis
from lmstudio.health.trial import run_trial
from lmstudio.progress import Progress

NO_DISPLAY = (
    "There is no display to open the window on. Run this in a desktop session or through ssh -X, "
    "or install xvfb and use xvfb-run. The commands in lmstudio --help need no display."
)


def has_display() -> bool:
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(map(os.environ.get, displays))


def check_display(progress: Progress) -> list[Diagnosis]:
    offscreen = {} if has_display() else {"QT_QPA_PLATFORM": "offscreen"}
    trial = run_trial("lmstudio.gui.display_trial", progress, offscreen)
    facts = trial.facts
    if "screen" not in facts and (missing := system_packages.missing_for_qt()):
        detail = f"It lacks system libraries: {', '.join(missing)}."
        commands = system_packages.install_libraries(missing)
        return [Diagnosis("Qt", False, detail, "Install their packages.", commands)]
    if "qt" not in facts:
        return [Diagnosis("Qt", False, f"It cannot be loaded: {trial.failure}.", *_reinstall())]
    qt = Diagnosis("Qt", True, f"Version {facts['qt']}.")
    if "screen" not in facts:
        return [qt, _unreachable(trial.failure)]
    if not facts["fonts"]:
        commands = system_packages.install_font()
        qt = Diagnosis("Qt", False, "It finds no font.", "Install one.", commands)
    if not has_display():
        detail, _, advice = NO_DISPLAY.partition(". ")
        return [qt, Diagnosis("Display", False, f"{detail}.", advice)]
    return [qt, Diagnosis("Display", True, f"{facts['screen']}.")]


def _unreachable(failure: str) -> Diagnosis:
    detail = f"No window can be opened: {failure}."
    # Other programs set these for a Qt of their own.
    names = ("QT_QPA_PLATFORM", "QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH")
    if overrides := [name for name in names if name in os.environ]:
        if sys.platform == "win32":
            commands = tuple(f"Remove-Item Env:{name}" for name in overrides)
        else:
            commands = (installation.command("unset", *overrides),)
        advice = f"Start the program without {' and '.join(overrides)} set."
        return Diagnosis("Display", False, detail, advice, commands)
    if sys.platform == "linux":
        advice = "Run this in a desktop session, or connect again with ssh -X."
        return Diagnosis("Display", False, detail, advice)
    return Diagnosis("Display", False, detail, *_reinstall())


def _reinstall() -> tuple[str, tuple[str, ...]]:
    if installation.origin() == "installer":
        return installation.RUN_THE_INSTALLER, ()
    if installation.origin() == "clone":
        return "Make the environment again.", (installation.repair_clone(),)
    return "Install it again.", (
        installation.pip_install("--force-reinstall", "PySide6_Essentials"),
    )
