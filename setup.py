"""Puts docs/ into the wheel as the manual that Help shows. All else is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithManual(build_py):
    def run(self) -> None:
        super().run()
        self.copy_tree("docs", str(Path(self.build_lib, "lmstudio", "resources", "manual")))


setup(cmdclass={"build_py": BuildWithManual})
