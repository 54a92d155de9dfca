import graphlib
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import lmstudio
from tests.needing_torch import needs_torch


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    grimp = pytest.importorskip("grimp", reason="it comes with import-linter")
    graph = grimp.build_graph("lmstudio", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # A circle raises an error that lists it.
    assert "lmstudio.gui.window" in list(graphlib.TopologicalSorter(imports).static_order())


def test_every_package_is_in_an_import_contract():
    root = Path(__file__).parents[1]
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
    layered = {
        f"{container}.{name}"
        for contract in project["tool"]["importlinter"]["contracts"]
        for container in contract.get("containers", ())
        for name in re.findall(r"\w+", " ".join(contract["layers"]))
    }
    folders = (path.parent.relative_to(root) for path in root.glob("lmstudio/*/**/__init__.py"))
    assert {".".join(folder.parts) for folder in folders} - layered == set()


IMPORTS_EVERYTHING = """
import gc, importlib, locale, logging, os, pkgutil, random, signal, sys, threading
import numpy, pyqtgraph, torch, transformers.masking_utils

def state():
    return {
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "threads": (torch.get_num_threads(), threading.active_count(), sys.getswitchinterval()),
        "torch": (
            torch.get_default_dtype(), torch.is_grad_enabled(),
            torch.are_deterministic_algorithms_enabled(), torch.get_float32_matmul_precision(),
        ),
        "tiny numbers": float(torch.tensor(1e-40) * 1),
        "random": (
            random.getstate(), numpy.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()
        ),
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "plots": dict(pyqtgraph.CONFIG_OPTIONS),
        "environment": dict(os.environ),
        "signals": (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
        "locale": locale.setlocale(locale.LC_ALL),
        "logging": (logging.root.level, list(logging.root.handlers)),
    }

before = state()
import lmstudio
from tests.needing_torch import needs_torch
for module in pkgutil.walk_packages(lmstudio.__path__, "lmstudio."):
    importlib.import_module(module.name)
    changed = [name for name, value in state().items() if value != before[name]]
    assert not changed, (module.name, changed)
print(*sys.modules)
"""


@needs_torch
def test_importing_a_module_changes_no_global_state():
    ran = subprocess.run([sys.executable, "-c", IMPORTS_EVERYTHING], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert {"lmstudio.models.training.device", "lmstudio.gui.launch"} <= set(ran.stdout.split())


def test_no_class_name_has_two_meanings():
    sources = (
        path.read_text(encoding="utf-8") for path in Path(lmstudio.__file__).parent.rglob("*.py")
    )
    names = Counter(name for source in sources for name in re.findall(r"(?m)^class (\w+)", source))
    assert [name for name, uses in names.items() if uses > 1] == []
