"""Builds the installer for this system into dist/: `python installer/build.py`.

It needs micromamba, mamba or conda, and a network. Its tools and work are kept in build/installer.
"""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "installer"
TOOLS, STAGE = WORK / "tools", WORK / "stage"
PACKAGE, CHANNEL = STAGE / "package", STAGE / "channel"
WHEELS = PACKAGE / "installer" / "wheels"
#: The wheels are chosen by the tools' Python, so it is the one in construct.yaml.
TOOL_SPECS = ("python=3.11", "pip", "constructor=3.14", "conda-libmamba-solver", "uv")
ICON_SPECS = ("pillow", "resvg")
SOURCES = ("pyproject.toml", "setup.py", "README.md", "LICENSE")
SYSTEMS = {"linux": "Linux", "darwin": "macOS", "win32": "Windows"}


def run(*command: str | Path) -> None:
    if subprocess.call(command, cwd=WORK):
        sys.exit(f"This step failed: {' '.join(map(str, command))}")


def start_again_with_the_tools() -> None:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        sys.exit("Building the installer needs micromamba, mamba or conda on the PATH.")
    if not any(TOOLS.glob("conda-meta/constructor-*")):
        channel = ("--override-channels", "--channel", "conda-forge")
        run(conda, "create", "--yes", "--prefix", TOOLS, *channel, *TOOL_SPECS, *ICON_SPECS)
    run(conda, "run", "--prefix", TOOLS, "python", Path(__file__).resolve())


def collect_cpu_torch(pinned: str) -> None:
    """On Linux, pip's usual torch brings gigabytes of CUDA."""
    download = (sys.executable, "-m", "pip", "download", "--no-deps", "--dest", WHEELS)
    # A mirror or a folder of wheels in pip's own settings may have the CPU build.
    if subprocess.run([*download, f"{pinned}+cpu"], capture_output=True).returncode == 0:
        return
    # uv knows where PyTorch publishes it. It downloads no wheel, but its lock file has the address.
    (WORK / "torch.in").write_text(pinned)
    run("uv", "pip", "compile", "torch.in", "--no-deps", "--torch-backend=cpu", "-o", "pylock.toml")
    (package,) = tomllib.loads((WORK / "pylock.toml").read_text())["packages"]
    ours = re.compile(rf"cp311-cp311-manylinux\w*_{platform.machine()}\.whl")
    run(*download, next(wheel["url"] for wheel in package["wheels"] if ours.search(wheel["url"])))


def collect_wheels() -> None:
    """The app's wheel and all that it needs."""
    # A copy, since a build beside the source would pick up the files of earlier builds.
    source = STAGE / "source"
    for name in ("lmstudio", "docs"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in SOURCES:
        shutil.copy(ROOT / name, source)
    constraints = ROOT / "constraints.txt"
    WHEELS.mkdir(parents=True)
    if sys.platform == "linux":
        pins = constraints.read_text(encoding="utf-8").splitlines()
        collect_cpu_torch(next(pin for pin in pins if pin.startswith("torch==")))
    options = ("--quiet", "--prefer-binary", "--constraint", constraints, "--wheel-dir", WHEELS)
    run(sys.executable, "-m", "pip", "wheel", *options, source, *WHEELS.glob("torch-*.whl"))


def wrap_wheels(version: str) -> None:
    """Make them one conda package, in a channel of its own.

    constructor would put them through bzip2 as extra files, which slows every install.
    """
    from conda_package_handling.api import create

    def files() -> list[str]:
        found = (path for path in PACKAGE.rglob("*") if path.is_file())
        return sorted(path.relative_to(PACKAGE).as_posix() for path in found)

    record = {"name": "lmstudio-wheels", "version": version, "build": "0", "build_number": 0}
    record |= {"depends": [], "subdir": "noarch", "noarch": "generic"}
    wheels = "\n".join(files())
    (PACKAGE / "info").mkdir()
    (PACKAGE / "info" / "files").write_text(wheels)
    (PACKAGE / "info" / "index.json").write_text(json.dumps(record))
    archive = CHANNEL / "noarch" / f"lmstudio-wheels-{version}-0.conda"
    archive.parent.mkdir(parents=True)
    create(str(PACKAGE), files(), archive.name, str(archive.parent), compression_level=1)
    content = archive.read_bytes()
    record |= {name: hashlib.new(name, content).hexdigest() for name in ("md5", "sha256")}
    index = {"packages.conda": {archive.name: record | {"size": len(content)}}}
    archive.with_name("repodata.json").write_text(json.dumps(index))
    # constructor's cache may hold the last build's, under the same name.
    for cached in (WORK / "packages").glob("*/lmstudio-wheels-*"):
        shutil.rmtree(cached) if cached.is_dir() else cached.unlink()


def draw_icons() -> None:
    from PIL import Image

    shutil.copy(ROOT / "lmstudio" / "resources" / "icon.svg", STAGE)
    run("resvg", "--width", "1024", STAGE / "icon.svg", STAGE / "icon.png")
    for name in ("icon.ico", "icon.icns"):
        Image.open(STAGE / "icon.png").save(STAGE / name)


def build() -> None:
    shutil.rmtree(STAGE, ignore_errors=True)
    shutil.copytree(ROOT / "installer", STAGE)
    shutil.copy(ROOT / "LICENSE", STAGE)
    draw_icons()
    collect_wheels()
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    wrap_wheels(version)
    name = f"LanguageModelStudio-{version}-{SYSTEMS[sys.platform]}-{platform.machine()}"
    os.environ.update(LMSTUDIO_VERSION=version, LMSTUDIO_INSTALLER=name)
    os.environ.update(LMSTUDIO_CHANNEL=CHANNEL.as_uri())
    run("constructor", STAGE, "--output-dir", ROOT / "dist", "--cache-dir", WORK / "packages")
    for installer in (ROOT / "dist").glob(f"{name}.*"):
        print(f"Built {installer}: {installer.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    if Path(sys.prefix).resolve() == TOOLS.resolve():
        build()
    else:
        start_again_with_the_tools()
