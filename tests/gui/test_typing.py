"""The sentence bar, its suggestions, and the samples of Generated text."""

import threading
from concurrent import futures
from itertools import pairwise

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from lmstudio.gui import suggester, theme
from lmstudio.workspace.entries import ModelEntry

Key = Qt.Key
PETS = "the cat sat down\nthe cat sat down\nthe cat ran\nthe dog barked at us"
BIGRAM = "mle:order=2"


class Typist:
    def __init__(self, studio):
        self.studio, self.bar = studio, studio.window.sentence_bar
        self.field, self.list = self.bar.field, self.bar.suggester.list

    def type(self, text):
        self.studio.qtbot.keyClicks(self.field, text)
        self.studio.settle()

    def press(self, *keys, modifier=Qt.KeyboardModifier.NoModifier):
        for key in keys:
            self.studio.qtbot.keyClick(self.field, key, modifier)
            self.studio.settle()

    def paste(self, text):
        QApplication.clipboard().setText(text)
        self.press(Key.Key_V, modifier=Qt.KeyboardModifier.ControlModifier)

    @property
    def offered(self):
        assert self.list.isVisible()
        return [[suggestion.word for suggestion in column.words] for column in self.list.columns]

    @property
    def sentence(self):
        return self.studio.selection.focus.sentence


@pytest.fixture
def typist(studio):
    return Typist(studio)


def test_typing_replaces_a_sentence_until_the_caret_is_placed_in_it(studio, typist):
    studio.start(PETS, BIGRAM, sentence="We must protect")
    typist.type("I love")
    assert typist.sentence == "I love"
    studio.run("draw")
    studio.settle()
    typist.type("a")
    assert typist.sentence == "a"
    for key, result in ((Key.Key_End, "the cats"), (Key.Key_Home, "sthe cat")):
        studio.selection.select_sentence("the cat")
        studio.settle()
        typist.press(key)
        typist.type("s")
        assert typist.sentence == result


def test_quick_models_words_come_ahead_of_the_panels(studio, typist, monkeypatch):
    monkeypatch.setattr(suggester, "_SHORT_WAIT", 60)
    studio.start(PETS, BIGRAM)
    typist.field.setText("the ")
    # The event loop takes no turn between here and the check.
    typist.bar.suggester.open()
    assert typist.offered == [["cat", "dog"]]


def test_a_space_brings_each_models_words_and_a_letter_sends_them_away(studio, typist):
    studio.start(PETS, BIGRAM, "mle:order=1")
    typist.type("the ")
    assert typist.offered[0] == ["cat", "dog"] and typist.offered[1][:3] == ["the", "</s>", "cat"]
    assert [s.p for s in typist.list.columns[0].words] == pytest.approx([3 / 4, 1 / 4])
    assert studio.window.rect().contains(typist.list.geometry())
    typist.press(Key.Key_Return)
    typist.type("ox")
    assert typist.sentence == "the ox" and not typist.list.isVisible()
    typist.type(" ")
    assert typist.offered[0] == []
    typist.press(Key.Key_Tab)
    assert typist.sentence == "the ox the "
    typist.press(Key.Key_Escape)
    assert not typist.list.isVisible()


def test_keys_and_clicks_take_words_and_undo_takes_them_back(studio, typist):
    studio.start(PETS, BIGRAM, "mle:order=3")
    typist.type("the ")
    typist.press(Key.Key_Tab)
    assert typist.sentence == "the cat " and typist.offered[0] == ["sat", "ran"]
    typist.press(Key.Key_Down, Key.Key_Right, Key.Key_Return)
    assert typist.sentence == "the cat ran " and typist.list.chosen == (1, 0)
    typist.press(Key.Key_Z, modifier=Qt.KeyboardModifier.ControlModifier)
    assert typist.sentence == "the cat "
    studio.type(typist.field, "the ")
    studio.settle()
    studio.click_mark(typist.list, lambda mark: "\ndog:" in mark.tip)
    studio.settle()
    assert typist.sentence == "the dog "
    studio.click_mark(typist.list, lambda mark: "finish the sentence" in mark.tip)
    studio.settle()
    assert typist.sentence == "the dog barked at us" and not typist.list.isVisible()


def test_a_word_is_taken_at_the_caret_and_the_rest_stays(studio, typist):
    studio.start(PETS, BIGRAM)
    studio.selection.select_sentence("😀 the sat")
    studio.settle()
    typist.press(Key.Key_End, Key.Key_Left, Key.Key_Left, Key.Key_Left, Key.Key_Down, Key.Key_Tab)
    assert typist.sentence == "😀 the cat sat"
    typist.press(Key.Key_Left)
    assert not typist.list.isVisible()


def test_hidden_values_are_not_given_away(studio, typist):
    studio.start(PETS, BIGRAM)
    studio.run("conceal")
    typist.type("the ")
    assert not typist.list.isVisible()


def test_a_costly_model_does_not_delay_the_others(studio, typist, monkeypatch):
    slow, _ = studio.start(PETS, "wb:order=2", BIGRAM)
    monkeypatch.setattr(ModelEntry, "is_costly", property(lambda entry: entry.id == slow))
    model, released = studio.workspace.entry(slow).model, threading.Event()
    distribution = model.distribution
    monkeypatch.setattr(model, "distribution", lambda c: released.wait(30) and distribution(c))
    try:
        studio.qtbot.keyClicks(typist.field, "the ")
        studio.wait_until(lambda: typist.offered == [[], ["cat", "dog"]], 10_000)
    finally:
        released.set()
    studio.settle()
    assert typist.offered[0][0] == "cat"


def test_words_worked_out_between_keys_are_shown_at_once_unless_the_model_has_changed(
    studio, typist, monkeypatch
):
    # Without the short wait for fresh answers, only what was worked out before can show at once.
    monkeypatch.setattr(suggester, "wait", lambda answers, seconds: futures.wait([]))
    (model,) = studio.start(PETS, BIGRAM)
    for order, at_once, in_the_end in ((2, ["cat", "dog"], "cat"), (1, [], "the")):
        studio.type(typist.field, "the")
        studio.wait_until(lambda: typist.bar.suggester._prepared)
        studio.workspace.edit_model(model, order=order)
        studio.settle()
        typist.field.insert(" ")
        assert typist.offered == [at_once]
        studio.settle()
        assert typist.offered[0][0] == in_the_end


def test_next_word_looks_past_a_trailing_space(studio, typist):
    studio.start(PETS, BIGRAM)
    panel = studio.panel("next_word")
    for typed, words in (("the cat", ["cat", "dog"]), (" ", ["sat", "ran"])):
        typist.type(typed)
        assert [row[1].text for row in panel.tables()[0].rows] == words


def test_two_lines_pasted_over_a_longer_sentence_are_two_sentences(studio, typist):
    studio.start(PETS, BIGRAM, sentence="the dog barked at us and the cat sat down")
    for select in (typist.bar.take_focus, lambda: None):
        select()
        typist.paste("the cat\nthe dog")
        assert studio.selection.focus.page == ("the cat", "the dog")
        studio.selection.select_sentence("the dog barked at us and the cat sat down")
        studio.settle()


def test_running_text_shows_its_line_ends_and_keeps_them_when_edited(studio, typist):
    studio.start(PETS, BIGRAM, sentences="none")
    typist.paste("the cat ran\nthe dog\n")
    assert studio.selection.focus.page == ("the cat ran\n", "the dog\n")
    assert typist.field.text() == "the cat ran↵"
    typist.press(Key.Key_End)
    typist.type("the ")
    assert typist.sentence == "the cat ran\nthe " and typist.offered == [["cat", "dog"]]
    for _ in range(5):
        studio.run("draw")
        studio.settle()
        focus = studio.selection.focus
        assert "".join(focus.page or [focus.sentence]) in PETS
        assert typist.field.text() == focus.sentence.replace("\n", "↵")


def texts(panel):
    return [[marked.sample.text for marked in samples] for _, samples in panel.view.cards]


def test_many_samples_are_drawn_kept_copied_and_cleared(studio):
    studio.start(PETS, "uniform", BIGRAM)
    panel = studio.panel("generated")
    panel.count.setValue(12)
    studio.settle()
    first = texts(panel)
    assert [len(samples) for samples in first] == [12, 12] and not panel.clear.isVisible()
    studio.click(panel.again)
    studio.settle()
    second = texts(panel)
    assert [samples[12:] for samples in second] == first
    for temperature in (0.5, 0.6):
        studio.set_option("generated.temperature", temperature)
        studio.settle()
    assert texts(panel)[1][12:] == second[1]
    studio.click(panel.copy)
    uniform, bigram = texts(panel)
    lines = ["Uniform", *uniform, "", "Unsmoothed bigram", *bigram]
    assert QApplication.clipboard().text() == "\n".join(lines)
    studio.click(panel.clear)
    assert texts(panel) == [uniform[:12], bigram[:12]]


def test_step_by_step_finishes_the_first_generated_sample(studio):
    studio.start(PETS, "addk:order=2,k=0.5")
    for key in ("generated.seed", "stepwise.seed"):
        studio.set_option(key, 3)
    studio.set_option("generated.prompt", "The ")
    sample = texts(studio.panel("generated"))[0][0]
    stepwise = studio.panel("stepwise")
    studio.click(stepwise.finish)
    studio.settle()
    assert stepwise.note.text() == f"Ended: {sample}"


def test_a_copy_that_wraps_is_underlined_on_every_line_and_only_under_its_words(studio):
    studio.start(" ".join(f"word{n}" for n in range(21)), BIGRAM, "mle:order=3")
    panel = studio.panel("generated")
    panel.count.setValue(1)
    studio.settle()
    panel.view.grab()
    marks = [m for m in panel.view.marks if m.target and m.target.model_row.model.order == 2]
    (whole,), lines = [m.area for m in marks if not m.target.copy], [m.area for m in marks[1:]]
    assert len(lines) > 2 and lines[-1].width() < max(line.width() for line in lines)
    assert (lines[0].top(), lines[-1].bottom()) == pytest.approx((whole.top(), whole.bottom()))
    assert all(above.bottom() == pytest.approx(below.top()) for above, below in pairwise(lines))


def test_a_sample_of_running_text_keeps_its_lines(studio):
    studio.start("ab\ncd\nef", "mle:order=4", tokens="char", sentences="none")
    view = studio.panel("generated").view
    view.grab()
    whole = next(mark for mark in view.marks if mark.target)
    assert whole.target.sample.sample.text.startswith("ab\ncd\nef")
    assert whole.area.height() >= 3 * theme.FONT_PIXELS


def test_a_stretch_of_running_text_has_no_start_and_no_end_of_its_own(studio):
    studio.start(PETS, BIGRAM, sentences="none")
    studio.selection.select_page(("the cat ran\n", "the dog"))
    studio.selection.select_sentence("the dog")
    assert studio.panel("count_table").map.grid.row_names == ("↵", "the")
    grid = studio.panel("words").grid
    assert grid._shown_token(grid.sentences[1].segmentations[0], 1) == "dog"
