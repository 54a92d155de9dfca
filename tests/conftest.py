import functools
import os
from pathlib import Path

import pytest
from hypothesis import settings

from lmstudio.models import registry
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.reading import read_parts
from tests import needing_torch
from tests.toy_kinds import ORACLE, WALK, Oracle, Walk

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    if not needing_torch.torch_is_installed():
        config.pluginmanager.register(needing_torch)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data: it holds data/, reference/ and inputs/."""
    folder = os.environ.get("LMSTUDIO_REFERENCE")
    if not folder or not Path(folder, "reference").is_dir():
        pytest.skip("set LMSTUDIO_REFERENCE to the folder that holds data/ and reference/")
    return Path(folder)


@pytest.fixture(scope="session")
def ptb(shared):
    files = {part: shared / "data" / "ptb" / f"{part}.txt" for part in ("train", "valid", "test")}
    return build_dataset(read_parts(files), DatasetSettings(tokens="space"))


@pytest.fixture
def toy_kinds(monkeypatch):
    """Registers the kinds `oracle` and `walk`, for one test."""
    monkeypatch.setattr(registry, "_registered", {})
    registry.register(ORACLE)
    registry.register(WALK)
    Oracle.loads = Walk.fresh_runs = 0
    Oracle.awake.set()
    yield
    Oracle.awake.set()


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """Gives the folder of a pretrained model of an architecture, with random weights."""

    @functools.cache
    def folder_of(architecture="gpt2"):
        from tests.models.pretrained.tiny import save_tiny_model

        return save_tiny_model(
            tmp_path_factory.mktemp("models") / f"tiny-{architecture}", architecture
        )

    return folder_of


@pytest.fixture
def mock_hub(tiny_folder, tmp_path, monkeypatch):
    """Stands in for Hugging Face, with empty caches. It has the model `tiny/gpt2`."""
    from tests.models.pretrained.mock_hub import serving

    with serving(tmp_path / "caches", monkeypatch) as server:
        server.models["tiny/gpt2"] = tiny_folder()
        yield server


@pytest.fixture
def plugin_file(tmp_path, monkeypatch):
    """Writes a student's file. The kinds that a test loads are forgotten after it."""
    monkeypatch.setattr(registry, "_registered", {})

    def write(source, name="mine.py"):
        (tmp_path / name).write_text(source, encoding="utf-8")
        return tmp_path / name

    return write
