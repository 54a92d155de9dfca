import functools
import hashlib
import http.server
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from lmstudio.gui.importing.dataset_dialog import DatasetDialog
from lmstudio.text import library
from lmstudio.workspace import starter

INPUTS = Path(__file__).parent.parent / "text" / "inputs"
LAYOUTS = INPUTS.parent / "formats" / "inputs"
OLD = "old work stays"
#: 40 different sentences of 4 words, out of 43 words.
BOATS = "".join(f"the boat b{number} sails\n" for number in range(40))


@pytest.fixture(autouse=True)
def no_starter_network(monkeypatch):
    monkeypatch.setattr(starter, "MODELS", starter.MODELS[:3])


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def dialog_of(studio):
    """The open dialog, once its preview is complete."""

    def visible():
        return [d for d in studio.window.findChildren(DatasetDialog) if d.isVisible()]

    studio.wait_until(lambda: visible() and visible()[0].up_to_date)
    return visible()[0]


def drop(widget, *paths, text=None):
    data = QMimeData()
    if text is None:
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    else:
        data.setText(text)
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(widget, QDragEnterEvent(QPoint(5, 5), *how))
    QApplication.sendEvent(widget, QDropEvent(QPointF(5, 5), *how))


def opened_on(studio, *paths):
    drop(studio.window, *paths)
    return dialog_of(studio)


def shown(studio):
    return [list(row.tokens) for row in dialog_of(studio).preview.tokens.rows]


def choose(editor, text):
    editor.combo.setCurrentText(text)
    editor.combo.textActivated.emit(text)


def confirm(studio, button="confirm"):
    studio.click(getattr(dialog_of(studio), button))
    studio.settle()
    return studio.workspace.dataset


def test_a_file_is_chosen_previewed_and_opened(studio, write):
    path = write("boats.txt", BOATS)
    studio.run("open_text")
    dialog = dialog_of(studio)
    assert not dialog.confirm.isEnabled()
    studio.click(dialog.files.add_files)
    chooser = dialog.findChild(QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    chooser.accept()
    assert ["the", "boat", "b1", "sails"] in shown(studio)
    # 32 boats and 3 other words in training, with the end and the unknown word.
    figures = "160 tokens · V = 37 · 40 sentences: 32 training, 4 validation, 4 test"
    assert dialog.preview.figures.text() == figures
    assert studio.workspace.dataset is None
    confirm(studio)
    (card,) = studio.window.sidebar.dataset_cards.values()
    assert (card.name.text(), card.figures.text()) == ("boats", "160 tokens · V = 37")
    assert [entry.status for entry in studio.workspace.models] == ["ready"] * 3
    assert studio.selection.focus.sentence in BOATS.splitlines()


def test_the_preview_follows_every_setting(studio):
    drop(studio.window, text="The cat sat. The dog\nsat, too.")
    form = dialog_of(studio).form
    choose(form.text.editors["sentences"], "prose")
    assert shown(studio) == [["The", "cat", "sat", "."], ["The", "dog", "sat", ",", "too", "."]]
    choose(form.text.editors["sentences"], "lines")
    choose(form.kind, "split at spaces")
    form.text.editors["lowercase"].boxes["lower-case"].click()
    assert shown(studio) == [["the", "cat", "sat.", "the", "dog"], ["sat,", "too."]]
    studio.type(form.vocabulary.editors["min_count"].field, "2", enter=True)
    first = dialog_of(studio).preview.tokens.rows[0]
    assert first.unknown == [False, True, True, False, True]
    choose(form.kind, "characters")
    assert shown(studio)[1] == list("sat, too.")
    studio.type(form.vocabulary.editors["max_vocab"].field, "1", enter=True)
    assert list(confirm(studio).vocabulary.words) == ["t"]


def test_the_slider_sets_the_number_of_subwords(studio):
    drop(studio.window, text="abab abab abab")
    form = dialog_of(studio).form
    assert not form.subwords.isVisible()
    choose(form.kind, "subwords (BPE)")
    assert shown(studio) == [["▁abab"] * 3]
    studio.qtbot.keyClick(form.subwords.slider, Qt.Key.Key_Home)
    assert form.settings.tokens == "bpe:100"
    studio.type(form.subwords.field, "4", enter=True)
    assert shown(studio) == [["▁", "ab", "ab"] * 3]


def test_the_seed_and_the_shares_decide_the_split(studio, write):
    path, tests = write("boats.txt", BOATS), []
    for seed in "1", "2", "1":
        split = opened_on(studio, path).form.split.editors
        studio.type(split["test_share"].field, "0.25", enter=True)
        studio.type(split["seed"].field, seed, enter=True)
        tests.append(list(confirm(studio).test.texts))
    assert len(tests[0]) == 10
    assert tests[0] == tests[2] != tests[1]


def test_a_paste_replaces_the_text_under_the_models_and_can_be_undone(studio):
    (model,) = studio.start(OLD, "mle:order=1")
    QApplication.clipboard().setText("a b a")
    studio.run("paste_text")
    studio.qtbot.keyClick(dialog_of(studio).confirm, Qt.Key.Key_Return)
    studio.settle()
    assert [entry.id for entry in studio.workspace.models] == [model]
    # a a b </s>: (1/2 * 1/2 * 1/4 * 1/4) ** (-1/4).
    assert studio.workspace.entry(model).perplexity == pytest.approx(64**0.25)
    studio.run("undo")
    studio.settle()
    assert list(studio.workspace.dataset.train.texts) == [OLD]


def test_a_long_paste_is_kept_whole_but_not_laid_out(studio):
    drop(studio.window, text="replace me")
    editor = dialog_of(studio).paste.editor
    QApplication.clipboard().setText("one two three four\n" * 6000)
    editor.selectAll()
    editor.paste()
    assert len(editor.toPlainText()) < 10_000
    assert dialog_of(studio).preview.figures.text().startswith("24,000 tokens · V = 6 ")


def test_files_named_as_parts_stay_apart(studio, write):
    parts = {"latest.test.txt": "c\n", "latest.train.txt": "a a\nb\n", "latest.dev.txt": "b b\n"}
    dialog = opened_on(studio, *(write(*part) for part in parts.items()))
    assert dialog.source is dialog.parts and not dialog.form.split.isEnabled()
    dataset = confirm(studio)
    texts = [list(part.texts) for part in (dataset.train, dataset.valid, dataset.test)]
    assert texts == [["a a", "b"], ["b b"], ["c"]]


def test_typed_paths_and_the_warning_that_test_sentences_are_in_training(studio, write):
    studio.run("open_text")
    dialog = dialog_of(studio)
    dialog.tabs.setCurrentIndex(3)
    dialog.parts.fields["train"].setText(str(write("one.txt", "a b\nc d\n")))
    assert not dialog_of(studio).preview.warning.isVisible()
    dialog.parts.fields["test"].setText(f'"{write("two.txt", "a b" + chr(10) + "e f")}" ')
    warning = dialog_of(studio).preview.warning
    assert warning.isVisible()
    assert warning.text().startswith(
        "1 of 2 test sentences also occurs in the training text (50.0%"
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.txt", " \n\n", "empty.txt is empty"),
        ("photo.txt", bytes(range(256)) * 4, "photo.txt is binary"),
        ("missing.txt", None, "missing.txt does not exist"),
        ("cut.zip", "PK", "cut.zip is damaged"),
    ],
    ids=["empty", "binary", "missing", "damaged"],
)
def test_a_bad_file_names_the_cause_and_the_work_stays(
    studio, write, tmp_path, name, content, cause
):
    studio.start(OLD, "mle")
    plan = studio.workspace.plan
    path = tmp_path / name if content is None else write(name, content)
    dialog = opened_on(studio, path)
    assert cause in dialog.preview.message.text()
    assert not dialog.confirm.isEnabled() and not dialog.add.isEnabled()
    studio.qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    studio.window.files.open_paths([path], preview=False)
    studio.settle()
    assert cause in studio.window.notice.text()
    assert studio.workspace.plan == plan and studio.workspace.shown


def test_an_unreadable_file_can_be_tried_again(studio, write, monkeypatch):
    def refuse(path, *mode):
        raise PermissionError(13, "Permission denied", str(path))

    path = write("locked.txt", "a b")
    # File modes stop neither an administrator nor Windows.
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        dialog = opened_on(studio, path)
    assert dialog.preview.message.text() == f"Cannot read {path}: permission denied."
    studio.click(dialog.preview.retry)
    assert shown(studio) == [["a", "b"]]


def test_removing_a_bad_file_mends_the_list(studio, write):
    dialog = opened_on(studio, write("good.txt", "a b"))
    drop(dialog, write("empty.txt", ""))
    assert not dialog_of(studio).confirm.isEnabled()
    studio.click(dialog.files.remove)
    assert shown(studio) == [["a", "b"]]


def test_an_ambiguous_table_asks_for_its_column(studio, write):
    rows = "q,a\nwhere is the boat,it is in port\nwho sails it now,a crew of five\n"
    dialog = opened_on(studio, write("pairs.csv", rows))
    assert "Its columns: 1 q, 2 a" in dialog.preview.cause.text()
    studio.type(dialog.reading.editors["text_column"].field, "a", enter=True)
    assert shown(studio)[0] == ["it", "is", "in", "port"]


def pick(studio, what, title):
    """Click a column or a piece in the file, and then an item of its menu."""
    view = dialog_of(studio).preview.file
    view.repaint()
    mark = next(mark for mark in view.marks if mark.target.what == what)
    corner = mark.area.topLeft().toPoint() + QPoint(3, 3)
    studio.qtbot.mouseClick(view, Qt.MouseButton.LeftButton, pos=corner)
    (item,) = (action for action in view.menu.actions() if title in action.text())
    place = view.menu.actionGeometry(item).center()
    studio.qtbot.mouseClick(view.menu, Qt.MouseButton.LeftButton, pos=place)


def test_a_column_is_picked_in_the_file(studio):
    dialog = opened_on(studio, LAYOUTS / "pairs.txt")
    assert not dialog.confirm.isEnabled() and len(dialog.preview.offers) == 3
    assert dialog.preview.file.sample.grid.rows[0] == ["Wait.", "Oota."]
    pick(studio, 1, "text")
    assert shown(studio)[0] == ["Oota", "."]
    pick(studio, 0, "labels")
    assert confirm(studio).train.labels[0] == "Wait."


def test_pieces_are_dropped_made_labels_and_kept_by_clicks(studio):
    dialog = opened_on(studio, LAYOUTS / "chat.txt")
    pick(studio, "time", "Drop")
    assert shown(studio)[0] == ["A", ":", "are", "you", "up"]
    pick(studio, "prefix", "labels")
    assert shown(studio)[0] == ["are", "you", "up"]
    assert dialog.preview.tokens.rows[0].title == "A" and not dialog.preview.offers
    pick(studio, "last", "Drop")
    assert shown(studio)[0] == ["are", "you"]
    pick(studio, "last", "Keep")
    assert shown(studio)[0] == ["are", "you", "up"]
    studio.click(dialog.reading.keep)
    assert shown(studio)[0][0] == "["


def test_one_button_after_another_reads_it_right(studio, write):
    preview = opened_on(studio, write("sst.txt", "3 ||| It 's warm .\n0 ||| No .\n" * 2)).preview
    studio.click(preview.offers[0])
    assert shown(studio)[0] == ["It", "'", "s", "warm", "."]
    studio.click(preview.offers[0])
    assert shown(studio)[0] == ["It", "'s", "warm", "."] and not preview.offers
    assert confirm(studio).labels == ("0", "3")


def test_conllu_keeps_its_tokens(studio):
    opened_on(studio, LAYOUTS / "tiny.conllu")
    assert confirm(studio).settings.tokens == "space"


def test_a_note_about_a_file_stays_on_the_card(studio):
    opened_on(studio, LAYOUTS / "spill-over.csv")
    confirm(studio)
    (card,) = studio.window.sidebar.dataset_cards.values()
    assert card.notes.isVisible() and card.notes.text().startswith("spill-over.csv: in 1 of")


def test_the_preview_says_what_is_held_out(studio, write):
    dialog = opened_on(studio, write("boats.csv", "text\n" + BOATS))
    assert "Held out: whole documents." in dialog.preview.notes.text()
    choose(dialog.form.split.editors["split"], "random")
    assert "Held out: random sentences." in dialog_of(studio).preview.notes.text()


def test_the_encoding_and_gutenbergs_header_can_be_chosen(studio, write):
    book = "Terms\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\nÕun öö\n".encode("windows-1257")
    editors = opened_on(studio, write("book.txt", book)).reading.editors
    choose(editors["encoding"], "utf-8")
    assert "not valid utf-8" in dialog_of(studio).preview.message.text()
    choose(editors["encoding"], "windows-1257")
    assert shown(studio) == [["Õun", "öö"]]
    next(iter(editors["strip_gutenberg"].boxes.values())).click()
    assert shown(studio)[0][0] == "Terms"


def test_each_label_of_an_archive_is_previewed(studio, tmp_path):
    with zipfile.ZipFile(tmp_path / "mail.zip", "w") as archive:
        archive.writestr("ham/1.txt", BOATS * 2)
        archive.writestr("spam/1.txt", "win now\n" * 9)
        archive.writestr("spam/logo.png", bytes(9))
    preview = opened_on(studio, tmp_path / "mail.zip").preview
    assert [row.title for row in preview.tokens.rows if row.title] == ["ham", "spam"]
    assert "logo.png" in preview.notes.text()
    assert confirm(studio).labels == ("ham", "spam")


def test_markup_is_shown_as_typed(studio):
    choose(opened_on(studio, INPUTS / "markup.txt").form.kind, "split at spaces")
    typed = (INPUTS / "markup.txt").read_text(encoding="utf-8").split()
    assert [token for row in shown(studio) for token in row] == typed


def test_arabic_runs_right_to_left_and_chinese_is_cut_into_characters(studio):
    drop(studio.window, text="البحر هادئ اليوم\n海很平静。")
    assert shown(studio) == [["البحر", "هادئ", "اليوم"], ["海", "很", "平", "静", "。"]]
    tokens = dialog_of(studio).preview.tokens
    arabic, chinese = ([box.left() for box in boxes] for _, boxes in tokens.places)
    assert arabic == sorted(arabic, reverse=True) and arabic[-1] > tokens.width() / 2
    assert chinese == sorted(chinese) and chinese[-1] < tokens.width() / 2


def test_a_workspace_holds_several_datasets(studio):
    (first,) = studio.start(OLD, "mle")
    drop(studio.window, text="a b a")
    assert list(confirm(studio, "add").train.texts) == ["a b a"]
    workspace, zipf = studio.workspace, studio.panel("zipf")
    old, new = studio.window.sidebar.dataset_cards.values()
    assert [entry.dataset_id for entry in workspace.shown] == [old.id, new.id]
    assert "1 of 2 distinct" in zipf.caption.text()
    studio.click(old)
    studio.settle()
    assert "3 of 3 distinct" in zipf.caption.text()
    new.choose.trigger()
    assert workspace.active.id == new.id
    new.more.menu().actions()[-1].trigger()
    studio.settle()
    assert [entry.id for entry in workspace.models] == [first]
    assert list(studio.window.sidebar.dataset_cards) == [old.id]


def test_the_settings_of_an_open_text_are_changed_or_left_alone(studio):
    studio.start("ab ab", "mle")
    before = studio.workspace.dataset
    studio.run("edit_dataset")
    assert confirm(studio) is before
    studio.run("edit_dataset")
    choose(dialog_of(studio).form.kind, "characters")
    assert confirm(studio).token_counts == {"a": 2, "b": 2, " ": 1}
    assert studio.workspace.shown[0].dataset is studio.workspace.dataset


def test_an_import_is_cancelled_from_the_sidebar(studio, write):
    studio.start(OLD, "mle")
    plan, dialog = studio.workspace.plan, opened_on(studio, write("boats.txt", BOATS))
    held = threading.Event()
    studio.workspace.jobs.submit("slow disk", "files", lambda _: held.wait(60), id, id)
    choose(dialog.form.kind, "characters")
    studio.click(dialog.confirm)
    loading = studio.window.sidebar.loading
    studio.wait_until(loading.isVisible)
    studio.click(loading.cancel)
    held.set()
    studio.settle()
    assert studio.workspace.plan == plan


def test_a_toy_corpus_is_edited_in_place(studio):
    studio.run("toy")
    sparsity = studio.panel("sparsity")
    model = studio.workspace.add_model("mle:order=1")
    (card,) = studio.window.sidebar.dataset_cards.values()
    studio.type(card.editor, "")
    studio.settle()
    assert "no sentences" in card.error.text()
    # With the end, a is 1 of 2; a a is 2 and 1 of 3; a a b is 2, 1 and 1 of 4.
    for keys, distinct, perplexity in ("a", 2, 2), (" a", 2, 6.75 ** (1 / 3)), (" b", 3, 64**0.25):
        studio.qtbot.keyClicks(card.editor, keys)
        studio.settle()
        assert sparsity.orders.table.rows[0][2].value == distinct
        assert studio.workspace.entry(model).perplexity == pytest.approx(perplexity)
    assert not card.error.isVisible()
    assert card.shares.text() == "used whole for training"
    assert studio.window.sidebar.measure.text() == "training perplexity"
    next(iter(card.switches.editors["unknown_word"].boxes.values())).click()
    studio.settle()
    assert card.figures.text() == "3 tokens · V = 3"


def test_a_book_is_not_pasted_into_a_toy_corpus(studio):
    studio.start(OLD)
    (card,) = studio.window.sidebar.dataset_cards.values()
    QApplication.clipboard().setText("word " * 30_000)
    card.editor.paste()
    studio.settle()
    assert card.editor.toPlainText() == OLD
    assert "too long for a toy corpus" in studio.window.notice.text()


def test_cancelling_a_rebuild_goes_back_to_what_was_built(studio):
    (model,) = studio.start(OLD, "mle")
    workspace, held = studio.workspace, threading.Event()
    workspace.jobs.submit("slow", "fit", lambda _: held.wait(60), id, id)
    workspace.edit_dataset(workspace.active.id, tokens="char")
    workspace.set_model(model, name="kept")
    (card,) = studio.window.sidebar.dataset_cards.values()
    studio.wait_until(lambda: studio.window.up_to_date)
    card.progress.cancel.click()
    held.set()
    studio.settle()
    assert (workspace.active.settings.tokens, workspace.entry(model).name) == ("word", "kept")


def test_the_library_opens_a_built_in_text(studio):
    studio.run("library")
    source = dialog_of(studio).library
    source.list.setCurrentRow(library.names().index("harbour"))
    assert not source.download.isVisible()
    assert confirm(studio).corpus.typed


@pytest.fixture
def server(tmp_path, write, monkeypatch):
    """A web server on this machine, and a library whose one text is on it."""
    data = write("served/boats.txt", BOATS).read_bytes()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    entry = library.Entry("boats", "Boats", "", "MIT", "A test.", 160, "char", size=len(data))
    url = f"http://127.0.0.1:{server.server_port}/boats.txt"
    entry = replace(entry, url=url, sha256=hashlib.sha256(data).hexdigest())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(library, "catalogue", lambda: {"boats": entry})
    monkeypatch.setattr(library, "download_folder", lambda: tmp_path / "downloads")
    yield server
    server.shutdown()
    server.server_close()
    thread.join()


def test_a_text_is_downloaded_only_when_asked_for(studio, server, tmp_path):
    studio.run("library")
    dialog = dialog_of(studio)
    assert dialog.library.credit.text() == "MIT. A test."
    assert not dialog.confirm.isEnabled() and not (tmp_path / "downloads").exists()
    studio.click(dialog.library.download)
    assert list("the boat b1 sails") in shown(studio)
    assert not dialog.library.download.isVisible()
    assert confirm(studio).corpus.credit == "MIT. A test."


def test_a_download_with_another_checksum_is_refused(studio, server, write):
    write("served/boats.txt", "something else")
    studio.run("library")
    studio.click(dialog_of(studio).library.download)
    assert "does not match its checksum" in dialog_of(studio).preview.message.text()
    write("served/boats.txt", BOATS)
    studio.click(dialog_of(studio).preview.retry)
    assert dialog_of(studio).confirm.isEnabled()


def test_offline_the_library_says_so(studio, server):
    server.shutdown()
    server.server_close()
    studio.run("library")
    studio.click(dialog_of(studio).library.download)
    dialog = dialog_of(studio)
    assert "the server cannot be reached" in dialog.preview.message.text()
    assert not dialog.confirm.isEnabled()
