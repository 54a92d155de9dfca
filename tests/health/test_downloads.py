import os
import shutil
from collections import namedtuple

import pytest
from huggingface_hub import hf_hub_download

from lmstudio import hub, installation
from lmstudio.errors import InputError
from lmstudio.health import folders
from lmstudio.health.downloads import list_downloads, model_folder, remove, remove_by_name
from lmstudio.text import library


def named(name):
    return next(one for one in list_downloads() if one.name == name)


def test_downloads_are_listed_with_their_sizes(downloads):
    listed = [(one.kind, one.bytes, one.shared) for one in list_downloads()]
    assert listed == [
        ("model", 5000, False),
        ("unpacked", 3000, False),
        ("text", 2000, False),
        ("tokens", 1000, True),
    ]


def test_removing_takes_one_download_and_leaves_the_rest(downloads):
    for one in list_downloads():
        if not one.shared:
            assert remove_by_name(one.name) == one
    assert [one.name for one in list_downloads()] == ["tiny/theirs"]
    assert [path.name for path in library.download_folder().iterdir()] == ["my notes.txt"]
    assert (model_folder() / "models--tiny--pictures").exists()
    with pytest.raises(hub.NotDownloaded):
        hub.find("tiny/ours")
    assert (hub.download("tiny/ours") / hub.WEIGHTS).stat().st_size == 4000


def test_a_model_with_any_file_of_another_program_is_not_removed_unasked(downloads):
    hf_hub_download("tiny/ours", "README.md")
    hub.download("tiny/theirs")
    for name in ("tiny/ours", "tiny/theirs"):
        with pytest.raises(InputError, match="Another program downloaded"):
            remove_by_name(name)
        assert hub.find(name)
    for name in ("tiny/pictures", "../texts", "my notes"):
        with pytest.raises(InputError, match="No download is called"):
            remove_by_name(name)


def test_a_removal_that_fails_says_so(downloads, monkeypatch):
    def in_use(*_, **__):
        raise PermissionError

    with monkeypatch.context() as patch, pytest.raises(InputError, match="it is in use"):
        patch.setattr(shutil, "rmtree", in_use)
        remove(named("tiny/ours"))


def test_a_full_disk_is_mended_with_our_own_downloads_only(downloads, monkeypatch):
    usage = namedtuple("usage", "free")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage(2_500_000_000))
    assert folders.check_disk([]).detail == "2.5 GB free."
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage(40_000_000))
    disk = folders.check_disk([named("tiny/theirs"), named("names")])
    assert not disk.passed and "Only 40.0 MB" in disk.detail
    assert disk.commands == (installation.own_command("doctor", "--remove", "names"),)


@pytest.mark.skipif(os.name == "nt", reason="runs the commands in a POSIX shell")
def test_the_commands_mend_a_damaged_model_and_a_blocked_folder(downloads):
    assert [check.passed for check in folders.check_caches([])] == [True]
    (hub.find("tiny/ours") / hub.WEIGHTS).resolve().unlink()
    shutil.rmtree(library.download_folder())
    library.download_folder().write_text("in the way")
    blocked, damaged = folders.check_caches([])
    assert "folder for texts" in blocked.detail and "models--tiny--ours" in damaged.detail
    assert [os.system(line) for line in (*blocked.commands, *damaged.commands)] == [0, 0]
    assert [check.passed for check in folders.check_caches([])] == [True]
