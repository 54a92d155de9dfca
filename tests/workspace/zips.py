"""Changing what is inside a saved file."""

import json
import zipfile
from contextlib import contextmanager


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
