"""run.py's choices, and pyproject.toml's, on machines that are made up. Nothing is downloaded."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

import run

PINNED = next(line for line in run.read_constraints().splitlines() if line.startswith("torch=="))


class Recorder(run.Environment):
    """Notes each install, and fails those that have one of the `refused` arguments."""

    def __init__(self, folder, refused=()):
        super().__init__(folder)
        self.refused, self.installs, self.made = set(refused), [], 0

    def install(self, *arguments):
        self.installs.append(arguments)
        return not self.refused & set(arguments)

    def ask(self, *arguments):
        if "install" in arguments:
            return "" if self.install(*arguments[1:]) else None
        if not self.folder.exists():
            return None
        return sys.version if "sys.version" in arguments[-1] else ""

    def make(self):
        self.made += 1
        self.folder.mkdir(exist_ok=True)
        (self.folder / "pyvenv.cfg").write_text(f"command = python -m venv {self.folder}", "utf-8")
        self.receipt.write_text(run.UNFINISHED)

    def torch_installs(self):
        return [install for install in self.installs if run.is_torch(install[-1])]


@pytest.fixture
def machine(monkeypatch):
    def become(system, processor, gpu=None):
        own = {name: getattr(sys, name) for name in ("stderr", "version", "exit", "executable")}
        monkeypatch.setattr(run, "sys", SimpleNamespace(platform=system, **own))
        monkeypatch.setattr(run, "platform", SimpleNamespace(machine=lambda: processor))
        monkeypatch.setattr(run, "gpu_capability", lambda: gpu)

    become("linux", "x86_64")
    return become


@pytest.mark.parametrize(
    ("system", "processor", "gpu", "backend"),
    [
        ("linux", "x86_64", None, "cpu"),
        ("linux", "aarch64", None, "cpu"),
        ("linux", "x86_64", 8.6, "auto"),
        ("linux", "x86_64", 7.0, "cu126"),
        ("win32", "AMD64", 7.5, "auto"),
        ("win32", "AMD64", 6.1, "cu126"),
        ("win32", "AMD64", None, None),
        ("darwin", "arm64", None, None),
    ],
)
def test_torchs_build_suits_the_machine(machine, tmp_path, system, processor, gpu, backend):
    machine(system, processor, gpu)
    environment = Recorder(tmp_path, refused=[f"{PINNED}+cpu"])
    assert run.install_torch(environment)
    last = environment.installs[-1]
    assert last[0] == ("uv" if backend else "pip") and last[-1] == PINNED
    assert not backend or last[-3:-1] == ("--torch-backend", backend)


@pytest.mark.parametrize(
    ("printed", "capability"),
    [(b"8.6\r\n7.5\r\n", 8.6), (b"NVIDIA-SMI has failed", None), (b"", None)],
)
def test_the_drivers_answer_is_read(monkeypatch, printed, capability):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=printed))
    assert run.gpu_capability() == capability


def test_a_cpu_wheel_that_pip_has_is_taken_first(machine, tmp_path):
    environment = Recorder(tmp_path)
    assert run.install_torch(environment)
    assert environment.installs == [("pip", "install", f"{PINNED}+cpu")]


def test_a_system_that_the_pinned_torch_does_not_serve_gets_another(machine, tmp_path):
    machine("darwin", "arm64")
    environment = Recorder(tmp_path, refused=[PINNED])
    assert run.install_torch(environment)
    assert environment.installs[-1][-1].startswith("torch>=")


def test_an_intel_mac_gets_all_but_torch(machine, tmp_path, capsys):
    machine("darwin", "x86_64")
    environment = Recorder(tmp_path / "env")
    run.prepare(environment, "")
    asked = [argument for install in environment.installs for argument in install]
    assert "--editable" in asked and not any(map(run.is_torch, asked))
    assert "the count models work" in capsys.readouterr().err


def test_a_failed_torch_is_done_without_until_it_is_asked_for(machine, tmp_path):
    environment = Recorder(tmp_path / "env", refused=[f"{PINNED}+cpu", "--torch-backend"])
    run.prepare(environment, "test")
    # Linux with no GPU never falls back on the build with CUDA.
    assert all(i[0] == "uv" or i[-1].endswith("+cpu") for i in environment.torch_installs())
    environment.installs, environment.refused = [], set()
    run.prepare(environment, "")
    assert not environment.installs
    run.prepare(environment, "setup")
    assert environment.torch_installs() and environment.made == 1
    run.prepare(environment, "repair")
    assert environment.made == 2 and {"dev", "torch"} < set(environment.installed())


def test_a_half_made_environment_is_made_again(machine, tmp_path):
    environment = Recorder(tmp_path / "env", refused=["--editable"])
    with pytest.raises(SystemExit, match="The install failed"):
        run.prepare(environment, "")
    environment.refused = set()
    run.prepare(environment, "")
    assert environment.made == 2 and "torch" in environment.installed()


def test_failing_to_add_the_test_tools_leaves_the_app_working(machine, tmp_path):
    environment = Recorder(tmp_path / "env", refused=["pytest"])
    run.prepare(environment, "")
    with pytest.raises(SystemExit):
        run.prepare(environment, "test")
    environment.installs = []
    run.prepare(environment, "")
    assert not environment.installs and environment.made == 1


def test_only_an_environment_made_here_by_this_python_is_kept(machine, tmp_path, monkeypatch):
    environment = run.Environment(tmp_path / "env")
    assert not environment.can_be_kept()
    venv.create(environment.folder, symlinks=sys.platform != "win32")
    assert not environment.can_be_kept()
    # Enough of a pip, since the real one takes seconds to install.
    (next(environment.folder.glob("**/site-packages")) / "pip.py").touch()
    assert environment.can_be_kept()

    shutil.copytree(environment.folder, tmp_path / "copy", symlinks=True)
    assert not run.Environment(tmp_path / "copy").can_be_kept()
    monkeypatch.setattr(run.sys, "version", "3.99.0")
    assert not environment.can_be_kept()


@pytest.mark.parametrize("length", [20, 63, 64, 150])
def test_torchs_files_fit_within_windows_limit(machine, monkeypatch, length):
    machine("win32", "AMD64")
    monkeypatch.setenv("LOCALAPPDATA", r"C:\Users\a-name-of-20-letters\AppData\Local")
    clone = PureWindowsPath("C:\\" + "x" * (length - 3))
    folder = run.environment_folder(clone)
    assert (folder == clone / ".venv") == (length <= 63)
    assert len(str(PureWindowsPath(folder, "Lib", "site-packages", "x" * 171))) < 260
    assert folder != run.environment_folder(clone.with_name("y" * (length - 3)))


def requirements():
    return {r.name: r for r in map(Requirement, run.read_pyproject()["project"]["dependencies"])}


@pytest.mark.parametrize(
    ("system", "processor", "python", "left_out"),
    [
        ("linux", "x86_64", "3.11", set()),
        ("linux", "aarch64", "3.15", set()),
        ("darwin", "arm64", "3.14", set()),
        ("win32", "AMD64", "3.14", set()),
        ("win32", "AMD64", "3.15", {"sentencex"}),
        ("darwin", "x86_64", "3.12", {"torch"}),
        ("win32", "ARM64", "3.13", {"torch", "pyarrow", "sentencex"}),
        ("linux", "x86_64", "3.16", {"torch"}),
    ],
)
def test_pip_asks_for_nothing_that_has_no_wheel(system, processor, python, left_out):
    made_up = {"sys_platform": system, "platform_machine": processor, "python_version": python}
    marked = {name: r.marker for name, r in requirements().items() if r.marker}
    assert {name for name, marker in marked.items() if not marker.evaluate(made_up)} == left_out


@pytest.mark.parametrize(("name", "version"), [("chardet", "7.0.1"), ("typer", "0.17.4")])
def test_versions_that_crash_are_not_allowed(name, version):
    assert version not in requirements()[name].specifier


def test_there_is_an_entry_point_with_no_console():
    project = run.read_pyproject()["project"]
    assert list(project["gui-scripts"].values()) == [project["scripts"]["lmstudio"]]


def test_every_dependency_is_imported():
    modules = {"markdown-it-py": "markdown_it", "PySide6_Essentials": "PySide6"}
    source = "".join(p.read_text("utf-8") for p in Path(run.ROOT, "lmstudio").rglob("*.py"))
    for name in requirements():
        module = modules.get(name, name.replace("-", "_"))
        assert f"import {module}" in source or f"from {module}" in source, name
