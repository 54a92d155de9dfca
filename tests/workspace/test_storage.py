import errno
import math
import os
import subprocess
import sys

import pytest

import lmstudio
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.notation import Notation
from lmstudio.errors import Cancelled, InputError
from lmstudio.models.arpa import read_arpa
from lmstudio.models.registry import all_kinds, kind_named
from lmstudio.models.training import presets
from lmstudio.progress import Progress
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.workspace.panel_tree import Tabs
from lmstudio.workspace.selection import View
from lmstudio.workspace.storage import archive
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.work import Work
from tests.datasets import contents
from tests.models.making import INPUTS as ARPA_INPUTS
from tests.models.making import dataset_of, zipfian
from tests.workspace.saving import ASKED, edited_manifest, manifest_of, rewrite, save, scores


def test_every_kind_reopens_with_identical_scores(workspaces, tmp_path, tiny_folder):
    first = workspaces()
    first.put_dataset(dataset_of(zipfian(0, 80, 9), zipfian(1, 10, 9), zipfian(2, 10, 9)))
    for name in (kind.name for kind in all_kinds()):
        spec = name + ":epochs=2" * kind_named(name).trains_in_steps
        first.add_model(f"{name}:name={tiny_folder()}" if name == "pretrained" else spec)
        first.jobs.wait()
    first.add_imported(read_arpa(ARPA_INPUTS / "clean.arpa"), "From elsewhere")
    first.set_model(first.models[1].id, name="Mine", visible=False)
    path = save(first, tmp_path / "all.lmstudio")
    again = workspaces(path)

    assert len(scores(first)) == len(all_kinds()) + 1
    assert scores(again) == scores(first)
    for old, new in zip(first.models, again.models, strict=True):
        for name in ("color", "visible", "bases", "spec", "status", "history", "evaluation"):
            assert getattr(new, name) == getattr(old, name), (old.name, name)
    assert again.revision[1] == 0, "no network was trained again"
    for model in lmstudio.load(path):
        rows = lmstudio.score(model, ASKED)["models"][0]["sentences"]
        nats = [figure * math.log(10) for row in rows for figure in row["log10"]]
        assert nats == pytest.approx(scores(first)[model.name], rel=1e-6)


@pytest.mark.parametrize("tokens", ["word", "char", "bpe:40"])
def test_a_text_keeps_its_documents_labels_and_tokens(workspaces, tmp_path, tokens):
    documents = (
        Document("a\nb.txt", "Сова охотится.\r\nOwls hunt mice. " * 12, "öö"),
        Document("", "蝙蝠 sleep \U0001f987.\n\nBats hunt moths. " * 12),
    )
    corpus = Corpus("Night", documents, credit="Ours", notes=("One was empty.",))
    old = build_dataset(corpus, DatasetSettings(tokens, lowercase=True, seed=4))
    first = workspaces()
    first.put_dataset(old)
    new = workspaces(save(first, tmp_path / "night.lmstudio")).dataset
    assert vars(new.corpus) == vars(corpus)
    assert (contents(new), new.tokenizer) == (contents(old), old.tokenizer)
    assert (new.settings, new.token_counts) == (old.settings, old.token_counts)
    assert list(new.test.texts) == list(old.test.texts)
    assert list(new.train.labels) == list(old.train.labels)


def test_the_view_and_added_texts_travel(workspaces, tmp_path):
    first = workspaces()
    first.selection.select_page(("owls hunt", "bats sleep"))
    first.selection.select_word("moths", ("bats",))
    unknown = {"future.state": [{"title": "Größe <b> \ud83d", "note": "one\ntwo", "k": 0.1}]}
    trees = {"Neural": Tabs(("loss", "future"), "future"), "Future": Tabs(("why",), "why")}
    texts = {"Mine \ud83d": "owls\nbats"}
    first.selection.set(
        layout="Neural", conceal=True, arrangements=trees, panel_state=unknown, added_texts=texts
    )
    again = workspaces(save(first, tmp_path / "view.lmstudio")).selection
    assert (again.view, again.added_texts) == (first.selection.view, texts)


def test_a_value_that_makes_no_sense_falls_back_alone(saved, workspaces):
    tile = {"type": "tabs", "panels": ["why"], "current": "why"}
    twice = {"type": "split", "direction": "row", "parts": [tile, tile], "sizes": [1, 1]}
    with edited_manifest(saved) as manifest:
        manifest["view"] = {
            "layout": "Gone",
            "conceal": "yes",
            "show_test": True,
            "model_id": 2**70,
            "focus": {"sentence": "owls", "position": -3, "probe": 3, "page": ["bats"]},
            "notation": {"unit": "nats", "start": "\ud83d"},
            "arrangements": {"Corpus": twice, "Neural": tile, "Evaluate": tile | {"current": "x"}},
        }
    workspace = workspaces(saved)
    assert workspace.selection.view == View(
        show_test=True,
        focus=Focus("owls"),
        notation=Notation(unit="nats"),
        arrangements={"Neural": Tabs(("why",), "why")},
    )
    assert len(workspace.shown) == 1


def test_later_presets_and_tokenizers_change_no_number(workspaces, tmp_path, monkeypatch):
    first = workspaces()
    first.put_dataset(dataset_of(zipfian(0, 20, 6), zipfian(1, 5, 6)))
    first.add_model("kn")
    first.add_model("ffnn:epochs=2")
    path = save(first, tmp_path / "old.lmstudio")
    for record in manifest_of(path)["scene"]["models"]:
        assert record["settings"].keys() == kind_named(record["kind"]).settings.described().keys()
    monkeypatch.setattr(presets, "TOY", presets.TOY._replace(order=5, hidden=(3,)))
    monkeypatch.setattr("lmstudio.text.dataset._sentences_of", None)
    again = workspaces(path)
    assert scores(again) == scores(first)
    assert again.models[1].spec.settings.hidden == (8,)


def test_a_file_cut_short_anywhere_says_so(saved):
    whole = saved.read_bytes()
    for length in (50, len(whole) // 2, len(whole) - 30, len(whole) - 1):
        saved.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"owls\.lmstudio is damaged or cut short"):
            lmstudio.load(saved)


def test_a_changed_byte_is_refused_or_harmless(saved):
    whole, expected = saved.read_bytes(), contents(storage.read(saved).scene.datasets[2])
    refused = 0
    for place in range(0, len(whole), 61):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert contents(storage.read(saved).scene.datasets[2]) == expected
        except InputError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("lmstudio.json", b'"version": 4', b'"version": 5', "newer version.*format 5"),
        (
            "manifest.json",
            b'"visible": true',
            b'"visible": 1',
            r"models.0..visible is missing or wrong",
        ),
        ("manifest.json", b'"order": 2', b'"order": 900', "order must be"),
        ("manifest.json", b'"dataset": 2', b'"dataset": 7', "dataset is missing or wrong"),
        ("manifest.json", b'"bases": []', b'"bases": [1]', "bases is missing or wrong"),
        ("datasets/0/vocabulary.txt", b"owls\n", b"", "damaged"),
        ("datasets/0/train/arrays.0.safetensors", None, None, "arrays.0.safetensors is missing"),
    ],
)
def test_what_is_wrong_is_named(saved, name, old, new, message):
    rewrite(saved, name, lambda data: old and data.replace(old, new))
    with pytest.raises(InputError, match=message):
        storage.read(saved)


@pytest.mark.parametrize("data", [b"", b"owls hunt\n", b"PK\x05\x06" + bytes(18)])
def test_another_kind_of_file(saved, data):
    saved.write_bytes(data)
    with pytest.raises(InputError, match="not a Language Model Studio workspace"):
        storage.read(saved)


def test_a_renamed_file_is_known_by_its_beginning(saved):
    assert lmstudio.load(saved.rename(saved.with_suffix(".zip")))[0].spec == "addk:order=2"


def test_past_the_limit_nothing_is_read_or_replaced(saved, monkeypatch):
    whole, work = saved.read_bytes(), storage.read(saved)
    monkeypatch.setattr(archive, "MAX_BYTES", 500)
    with pytest.raises(InputError, match="too large to open: the limit is"):
        storage.read(saved)
    with pytest.raises(InputError, match="the limit is"):
        storage.write(work, saved)
    assert saved.read_bytes() == whole


def test_a_save_that_is_killed_midway_leaves_the_old_file(saved):
    whole = saved.read_bytes()
    script = """if True:
        import sys, lmstudio
        def stall(fraction, message):
            if fraction >= 0.7:
                print("midway", flush=True)
                sys.stdin.read()
        data = lmstudio.dataset(toy="\\n".join(f"line {n}" for n in range(9000)))
        lmstudio.save(lmstudio.train(data, "kn"), sys.argv[1], progress=stall)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, saved], **pipes) as process:
        assert process.stdout.readline() == "midway\n"
        process.kill()
    (unfinished,) = saved.parent.glob(".*.part")
    assert unfinished.stat().st_size > 10_000
    assert saved.read_bytes() == whole


def test_a_full_disk_leaves_the_old_file_and_no_litter(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    whole = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"Cannot write .*: no space left on device"):
        storage.write(Work(), saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [whole]


def test_room_that_runs_out_midway_leaves_the_old_file(saved):
    pytest.importorskip("resource")
    whole = saved.read_bytes()
    script = """if True:
        import resource, sys, lmstudio
        data = lmstudio.dataset(toy="\\n".join(f"line {n}" for n in range(9000)))
        model, save = lmstudio.train(data, "kn"), lmstudio.save
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
        save(model, sys.argv[1])
    """
    failed = subprocess.run([sys.executable, "-c", script, saved], capture_output=True, text=True)
    assert "InputError: Cannot write" in failed.stderr
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [whole]


def test_a_cancelled_save_leaves_the_old_file_and_no_litter(saved):
    whole, progress = saved.read_bytes(), Progress(lambda *_: progress.cancelled.set())
    with pytest.raises(Cancelled):
        storage.write(storage.read(saved), saved, progress)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [whole]
