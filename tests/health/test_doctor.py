import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

import lmstudio
from lmstudio import cli, installation
from lmstudio.health import checkup, display, networks, system_packages, trial
from lmstudio.health.trial import TrialOutcome
from lmstudio.progress import SILENT
from tests.needing_torch import needs_torch

PYTHON = "/home/ann lee/env/bin/python"


@pytest.fixture(autouse=True)
def with_pip(monkeypatch):
    monkeypatch.setattr(installation, "find_spec", lambda name: name)


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """Puts a package in front of the real one, for the processes that the doctor starts."""
    path = os.pathsep.join(filter(None, [str(tmp_path / "path"), os.environ.get("PYTHONPATH")]))
    monkeypatch.setenv("PYTHONPATH", path)
    monkeypatch.setattr(networks, "torch_is_installed", lambda: True)

    def put(name, source):
        (tmp_path / "path" / name).mkdir(parents=True)
        (tmp_path / "path" / name / "__init__.py").write_text(source)

    return put


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Makes this a Linux installation of some origin, with a space in its path."""

    def make(origin):
        mark = {"installer": "Menu/lmstudio.json", "clone": "installed.txt", "pip": "other"}[origin]
        (tmp_path / "Menu").mkdir()
        (tmp_path / mark).touch()
        for name, value in {"prefix": str(tmp_path), "executable": PYTHON}.items():
            monkeypatch.setattr(sys, name, value)
        monkeypatch.setattr(sys, "_base_executable", "/usr/bin/python3.12")
        monkeypatch.setattr(sys, "platform", "linux")

    return make


def found(monkeypatch, module, facts, failure=""):
    monkeypatch.setattr(module, "run_trial", lambda *_: TrialOutcome(facts, failure))
    monkeypatch.setattr(networks, "torch_is_installed", lambda: True)


@needs_torch
def test_a_sound_installation_passes_qt_and_torch(downloads, capsys):
    status = cli.run(["doctor", "--json", "--remove", "names"])
    result = json.loads(capsys.readouterr().out)
    checks = {check["name"]: check for check in result["checks"]}
    assert list(checks) == ["Qt", "Display", "PyTorch", "GPU", "Disk", "Caches"]
    assert checks["PyTorch"]["passed"] and checks["Display"]["passed"]
    assert status == (0 if all(check["passed"] for check in checks.values()) else 1)
    assert [one["bytes"] for one in result["downloads"]] == [5000, 3000, 1000]
    assert result["notes"] == ["Removed names (2 kB)."]


def test_it_survives_libraries_that_crash_or_refuse(downloads, broken):
    broken("torch", "import os; os.abort()")
    broken("PySide6", "raise ImportError('no such symbol')")
    result = lmstudio.doctor()
    qt, torch, *_ = result["checks"]
    assert not result["passed"] and "ImportError: no such symbol" in qt["detail"]
    assert torch["detail"].startswith("It cannot be loaded: it ")
    text = "\n".join(checkup.as_text(result))
    assert "PROBLEM  PyTorch" in text and all(line in text for line in torch["commands"])
    assert "1 kB  tiny/theirs (a model's tokens, from another program)" in text


def test_a_library_that_hangs_is_given_up_on(broken, monkeypatch):
    broken("torch", "import time; time.sleep(100)")
    monkeypatch.setattr(trial, "PATIENCE", 0.2)
    assert "did not answer" in networks.check_networks(SILENT)[0].detail


def test_a_wrong_qt_platform_is_named(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "nothing")
    monkeypatch.setattr(system_packages, "missing_for_qt", list)
    qt, screen = display.check_display(SILENT)
    assert qt.passed and not screen.passed and '"nothing"' in screen.detail
    assert "QT_QPA_PLATFORM" in screen.commands[0]


@pytest.mark.parametrize(
    ("release", "commands"),
    [
        (
            {"ID": "linuxmint", "ID_LIKE": "ubuntu"},
            ("sudo apt install libdbus-1-3 libegl1 libglib2.0-0 libxcb-cursor0",),
        ),
        (
            {"ID": "fedora"},
            (
                "sudo dnf install 'libEGL.so.1()(64bit)' 'libdbus-1.so.3()(64bit)' "
                "'libglib-2.0.so.0()(64bit)' 'libxcb-cursor.so.0()(64bit)'",
            ),
        ),
        ({"ID": "nixos"}, ()),
    ],
)
def test_missing_system_libraries_become_packages(release, commands, installed, monkeypatch):
    names = "libxcb-cursor.so.0", "libEGL.so.1", "libdbus-1.so.3", "libglib-2.0.so.0"
    listing = "".join(f"\t{name} => not found\n\tlibc.so.6 => /lib/libc.so.6\n" for name in names)
    ldd = subprocess.CompletedProcess([], 0, listing)
    installed("pip")
    found(monkeypatch, display, {"qt": "6.8"}, "no plugin")
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: ldd)
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
    (qt,) = display.check_display(SILENT)
    assert all(name in qt.detail for name in names) and qt.commands == commands


def uv(build):
    return (
        f"'{PYTHON}' -m pip install uv",
        f"'{PYTHON}' -m uv pip install --python '{PYTHON}' "
        f"--reinstall-package torch --torch-backend {build} torch",
    )


@pytest.mark.parametrize(
    ("origin", "condition", "capability", "commands"),
    [
        ("pip", "torch without CUDA", None, uv("auto")),
        ("installer", "torch without CUDA", None, uv("auto")),
        ("pip", "no kernels", [6, 1], uv("cu126")),
        ("pip", "no kernels", [12, 0], uv("auto")),
        ("pip", "no kernels", [3, 5], ()),
    ],
)
def test_a_gpu_gets_its_build(origin, condition, capability, commands, installed, monkeypatch):
    installed(origin)
    state = {"kind": "cuda", "condition": condition, "cause": "why.", "name": "", "is_faulty": True}
    found(monkeypatch, networks, {"torch": "2", "gpu": state | {"capability": capability}})
    torch, gpu = networks.check_networks(SILENT)
    assert torch.passed and not gpu.passed and gpu.commands == commands


def test_an_environment_without_pip_is_mended_by_uv(installed, monkeypatch):
    installed("pip")
    monkeypatch.setattr(installation, "find_spec", lambda _: None)
    assert installation.install_torch("cpu") == (
        f"uv pip install --python '{PYTHON}' --reinstall-package torch --torch-backend cpu torch",
    )


def test_a_crash_on_the_gpu_is_not_blamed_on_torch(monkeypatch):
    found(monkeypatch, networks, {"torch": "2"}, "it crashed")
    assert [check.passed for check in networks.check_networks(SILENT)] == [True, False]


def test_a_clone_is_mended_by_its_own_script(installed, monkeypatch):
    installed("clone")
    found(monkeypatch, networks, {}, "OSError")
    script = Path(lmstudio.__file__).resolve().parents[1] / "run.py"
    commands = (installation.command("/usr/bin/python3.12", script, "repair"),)
    assert networks.check_networks(SILENT)[0].commands == commands


def test_an_intel_mac_is_sent_on_no_errand(monkeypatch):
    found(monkeypatch, networks, {}, "OSError")
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    (torch,) = networks.check_networks(SILENT)
    assert "Intel" in torch.advice and not torch.commands


@pytest.mark.parametrize(
    ("executable", "line"),
    [
        (r"C:\env\pythonw.exe", r"C:\env\python.exe -m pip install uv"),
        (r"C:\O'Neil $x\python.exe", r"& 'C:\O''Neil $x\python.exe' -m pip install uv"),
    ],
)
def test_commands_are_quoted_for_powershell(executable, line, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", executable)
    assert installation.pip_install("uv") == line
