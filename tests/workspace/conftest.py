import pytest

import lmstudio
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.workspace import Workspace


@pytest.fixture
def workspaces():
    made = []

    def make(path=None):
        made.append(Workspace())
        if path:
            storage.restore(made[-1], storage.read(path))
            made[-1].jobs.wait()
        return made[-1]

    yield make
    for workspace in made:
        workspace.close()


@pytest.fixture
def saved(tmp_path):
    data = lmstudio.dataset(toy="owls hunt\nowls sleep\nbats hunt")
    lmstudio.save(lmstudio.train(data, "addk:order=2,k=1"), tmp_path / "owls.lmstudio")
    return tmp_path / "owls.lmstudio"
