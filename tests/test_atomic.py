import os
import stat
import sys

import pytest

from lmstudio import atomic
from lmstudio.errors import InputError

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and folders")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_replacement_is_never_more_readable_than_the_old_file(tmp_path, mode):
    path = tmp_path / "diary"
    path.write_text("old")
    path.chmod(mode)
    with atomic.replacing(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        file.write(b"new")
    assert stat.S_IMODE(path.stat().st_mode) == mode and path.read_text() == "new"


@posix
def test_a_new_file_has_the_usual_permissions_and_its_folder_is_synced(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    with atomic.replacing(tmp_path / "new"):
        pass
    (tmp_path / "plain").touch()
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert synced == [(tmp_path / "new").stat().st_ino, tmp_path.stat().st_ino]


@pytest.mark.parametrize(("refusals", "text"), [(2, "new"), (99, "old")])
def test_windows_may_refuse_for_a_moment(tmp_path, monkeypatch, refusals, text):
    path, replace, tries = tmp_path / "file", os.replace, iter(range(100))
    path.write_text("old")

    def scanned(new, old):
        if next(tries) < refusals:
            raise PermissionError(13, "Access is denied")
        replace(new, old)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "replace", scanned)
        patch.setattr("time.sleep", lambda _: None)
        try:
            with atomic.replacing(path) as file:
                file.write(b"new")
        except InputError as error:
            assert "access is denied" in str(error)
    assert path.read_text() == text and list(tmp_path.iterdir()) == [path]


def test_a_file_that_cannot_be_written_is_refused_beforehand(tmp_path):
    atomic.require_writable(tmp_path / "fine")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="Cannot write"):
        atomic.require_writable(tmp_path / "no folder" / "file")


def test_a_finished_folder_is_put_in_place_despite_a_scanner(tmp_path, monkeypatch):
    (tmp_path / "draft").mkdir()
    replace, refusals = os.replace, [PermissionError(13, "Access is denied")]

    def scanned(new, old):
        if refusals:
            raise refusals.pop()
        replace(new, old)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "replace", scanned)
        atomic.put_in_place(tmp_path / "draft", tmp_path / "done")
    assert [path.name for path in tmp_path.iterdir()] == ["done"]
