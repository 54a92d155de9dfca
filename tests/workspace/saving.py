"""Saving a workspace, and changing what is inside its file."""

import json
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from lmstudio.workspace.storage import file as storage

INPUTS = Path(__file__).parent / "inputs"
ASKED = ["w1 w2 w3", "w0 never w1 w1 w5", "w0"]


def save(workspace, path):
    workspace.jobs.wait()
    storage.write(storage.snapshot(workspace), path)
    return path


def scores(workspace, texts=ASKED):
    return {
        e.name: e.model.log_probs(e.model.encode(texts)).tolist()
        for e in workspace.models
        if e.fitted
    }


def figures_of(name):
    """What a file of `INPUTS` gave in the release that wrote it."""
    return json.loads((INPUTS / f"{name}.json").read_text())


def assert_scores(workspace, sentences, expected):
    found = scores(workspace, sentences)
    for name, figures in expected.items():
        assert found[name] == pytest.approx(figures, abs=1e-4), name


def rewrite(path, name, change):
    """Put `change(contents)` in place of one member, or leave it out if that is None."""
    with zipfile.ZipFile(path) as packed:
        members = {member: packed.read(member) for member in packed.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as packed:
        for member, data in members.items():
            if data is not None:
                packed.writestr(member, data)


def manifest_of(path):
    with zipfile.ZipFile(path) as packed:
        return json.loads(packed.read("manifest.json"))


@contextmanager
def edited_manifest(path):
    manifest = manifest_of(path)
    yield manifest
    rewrite(path, "manifest.json", lambda _: json.dumps(manifest))
