"""Text drawn from every model, from one prompt and one seed."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QSpinBox

from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.analysis.decoding.samples import MarkedSample, mark
from lmstudio.analysis.notes import on_new_words
from lmstudio.analysis.table import Record
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import (
    Label,
    button,
    column,
    frame,
    holder,
    row,
    scrolling,
    tooltip,
)
from lmstudio.gui.widgets.sample_cards import Pick, SampleCards
from lmstudio.gui.widgets.settings_form import SettingsForm
from lmstudio.gui.widgets.slider import Slider
from lmstudio.models.base import Model
from lmstudio.progress import Progress
from lmstudio.text.stretches import on_one_line
from lmstudio.workspace.model_rows import ModelRow, model_rows
from lmstudio.workspace.options import Option

USUAL_SAMPLES, MOST_SAMPLES = 5, 100
#: A network in training writes anew every moment, so it writes no more than this many. Nor does a
#: costly model, until another number is chosen.
_FEW_SAMPLES = 2
#: How many presses of Generate are remembered.
_KEPT_BATCHES = 20
#: The usual length limit, where every model writes character by character.
CHARACTERS = 200
_AROUND_A_COPY = 70
_Key = tuple[int, str | None]
#: By the name of each setting. None leaves it at its default.
_SAMPLING = {
    name: Option[object](f"generated.{name}", described.type | None, None)
    for name, described in Sampling.described().items()
}


@dataclass(frozen=True)
class SampleSet:
    """The samples that one model drew at one time."""

    prompt: str
    sampling: Sampling
    samples: tuple[MarkedSample, ...]


def draw_samples(
    model: Model, label: str | None, prompt: str, sampling: Sampling, count: int, progress: Progress
) -> SampleSet:
    samples = generate(model, prompt, sampling, count, label, progress)
    return SampleSet(prompt, sampling, tuple(mark(model, sample) for sample in samples))


def _described(sampling: Sampling) -> list[str]:
    if sampling.is_greedy:
        return ["greedy"]
    words = []
    if sampling.top_k:
        words.append(f"top-k {sampling.top_k}")
    if sampling.top_p < 1:
        words.append(f"top-p {sampling.top_p:g}")
    return [*words, f"seed {sampling.seed}"]


class GeneratedPanel(Panel):
    """Each setting of `Sampling` is an option, such as "generated.temperature"."""

    delay = 250
    waits_for_a_lull = True
    view_state = ("_earlier",)

    def build(self) -> None:
        self.prompt = self.option("prompt", QLineEdit(placeholderText="Prompt (optional)"))
        self.prompt.setMaxLength(2000)
        self.prompt.returnPressed.connect(self._draw_again)
        described = Sampling.setting("temperature")
        self.temperature = Slider("Temperature", *(described.span or (0, 1)))
        self.temperature.moved.connect(partial(self._set, "temperature"))
        self._temperature = Label(role="muted", tip=described.help)
        self.temperature.setToolTip(tooltip(described.help))
        self.form = SettingsForm(Sampling)
        self.form.edited.connect(self._set)
        self.form.setContentsMargins(10, 8, 10, 8)
        self.more = button(
            "Sampling…",
            self._open_form,
            "link",
            "How many samples; top-k, top-p, greedy, length, seed",
        )
        self.again = button(
            "Generate", self._draw_again, "primary", "Draw with the next seed, and keep these"
        )
        self.copy = button("Copy", self._copy, "link", "Copy every sample, one on each line")
        self.clear = button("Clear", self._clear, "link", "Remove the earlier samples")
        self.count = QSpinBox(minimum=1, maximum=MOST_SAMPLES, value=USUAL_SAMPLES)
        self.count.setKeyboardTracking(False)
        self.count.setAccessibleName("Samples for each model")
        self.option("samples", self.count)
        how_many = row(Label("samples for each model", "muted"), None, self.count)
        how_many.setContentsMargins(10, 8, 10, 0)
        self._popup = frame("card")
        self._popup.setParent(self, Qt.WindowType.Popup)
        self._popup.setLayout(column(how_many, self.form, spacing=0))
        parts = self.prompt, self._temperature, self.temperature, self.more, self.copy, self.clear
        self._bar = holder(row(*parts, self.again, spacing=4, stretch=0))
        self.clear.hide()
        self.controls.addWidget(self._bar)

        self.view = SampleCards()
        self.view.clicked.connect(self._clicked)
        self.source = Label(wrap=True)
        self.source.setTextFormat(Qt.TextFormat.RichText)
        self._source_box = frame("inset")
        close = button("✕", self._source_box.hide, "icon", "Close the source")
        self._source_box.setLayout(row(self.source, close, stretch=0))
        self._source_box.setContentsMargins(8, 3, 3, 3)
        self._source_box.hide()
        self.body.addWidget(scrolling(self.view), 1)
        self.body.addWidget(self._source_box)
        self._model_rows: Sequence[ModelRow] = ()
        #: By the key of a model's row: what it wrote last, and what is kept, newest first.
        self._batches: dict[_Key, SampleSet] = {}
        self._earlier: dict[_Key, tuple[SampleSet, ...]] = {}
        #: The prompt and the settings of the last press of Generate.
        self._pressed: tuple[str, Sampling] | None = None
        self._undo_stack = self.workspace.undo_stack

    @property
    def sampling(self) -> Sampling:
        by_character = {e.model.tokenizer.unit for e in self.workspace.shown} == {"character"}
        sampling = Sampling(max_tokens=CHARACTERS) if by_character else Sampling()
        for name, option in _SAMPLING.items():
            if (value := self.selection.option(option)) is not None:
                with suppress(InputError):
                    sampling = sampling.replace(**{name: value})
        return sampling

    def refresh(self) -> None:
        sampling = self.sampling
        self.form.show_settings(sampling)
        self.temperature.show_number(sampling.temperature)
        self._temperature.setText(f"temperature {sampling.temperature:.2f}")
        if self._undo_stack is not self.workspace.undo_stack:
            # Other work has been opened, whose models may have the same ids.
            self._undo_stack, self._earlier, self._pressed = self.workspace.undo_stack, {}, None
        self.copy.setEnabled(bool(self.workspace.shown))
        if self.needs_models("Text that each model writes"):
            return
        self._model_rows = model_rows(self.steady, self.selection.focus.label)
        keys = {model_row.key for model_row in self._model_rows}
        self.forget(keep=keys.__contains__)
        self._batches = {key: batch for key, batch in self._batches.items() if key in keys}
        for model_row in self._model_rows:
            count = self._count_for(model_row)
            is_costly = self.workspace.entry(model_row.model_id).is_costly
            # A costly model that has samples dims only those, so the others follow a slider.
            dims_itself = is_costly and model_row.key in self._batches
            self.ask(
                draw_samples,
                *(model_row.model, model_row.label, self.prompt.text(), sampling, count),
                then=partial(self._arrived, model_row.key),
                name=model_row.key,
                interrupt=is_costly,
                dims=not (model_row.model.history or dims_itself),
            )
        how = _described(sampling)
        notes = (
            note for v in self._model_rows for note in on_new_words(v.model, self.prompt.text())
        )
        how += [*dict.fromkeys(notes), "underlined: copied from the training text"]
        self.set_subtitle(" · ".join(how))
        self._show()

    def records(self) -> Iterator[Record]:
        for model_row, samples in self.view.cards:
            for marked in samples:
                yield {"model": model_row.name, "sample": marked.sample.text}

    def resizeEvent(self, event: QResizeEvent) -> None:
        px = theme.current().px
        self.temperature.setFixedWidth(px(90))
        self._bar.setFixedWidth(self.width())
        for widget in (self._temperature, self.temperature):
            widget.setVisible(self.width() > px(480))
        self.invalidate()

    def _count_for(self, model_row: ModelRow) -> int:
        count, look = self.count.value(), theme.current()
        if look.presenting and count == USUAL_SAMPLES:
            # A hall cannot scroll, so it gets about as many as fit.
            count = min(max(self.height() // look.px(75), 1), count)
        entry = self.workspace.entry(model_row.model_id)
        is_paused = self.workspace.controls(entry.id).paused
        if entry.trains_in_steps and entry.status == "working" and not is_paused:
            return min(count, _FEW_SAMPLES)
        if entry.is_costly and self.count.value() == USUAL_SAMPLES:
            return min(count, _FEW_SAMPLES)
        return count

    def _keep(self, key: _Key, batch: SampleSet) -> None:
        if batch not in (kept := self._earlier.get(key, ())):
            self._earlier[key] = (batch, *kept)[:_KEPT_BATCHES]

    def _clear(self) -> None:
        self._earlier, self._pressed = {}, None
        self._show()

    def _copy(self) -> None:
        """Several models' lists each stand under the model's name."""
        lists = []
        for model_row, samples in self.view.cards:
            heading = [model_row.name] if len(self.view.cards) > 1 else []
            lines = (on_one_line(marked.sample.text) for marked in samples)
            lists.append("\n".join([*heading, *lines]))
        QApplication.clipboard().setText("\n\n".join(lists))

    def _set(self, name: str, value: object) -> None:
        self.selection.set_option(_SAMPLING[name], value)
        self.refresh_now()

    def _draw_again(self) -> None:
        for key, batch in self._batches.items():
            self._keep(key, batch)
        self._set("seed", (self.sampling.seed + 1) % 2**63)
        self._pressed = self.prompt.text(), self.sampling
        self._source_box.hide()

    def _open_form(self) -> None:
        self.form.setFixedWidth(theme.current().px(300))
        self._popup.adjustSize()
        corner, room = self.more.mapToGlobal(self.more.rect().topRight()), self.screen().geometry()
        x, y = corner.x() - self._popup.width(), corner.y() - self._popup.height()
        self._popup.move(max(x, room.left()), max(y, room.top()))
        self._popup.show()
        self._popup.focusNextChild()

    def _arrived(self, key: _Key, batch: SampleSet) -> None:
        old = self._batches.get(key)
        # What was drawn with the button outlasts a change of settings. A slider's steps do not.
        if old and (old.prompt, old.sampling) == self._pressed != (batch.prompt, batch.sampling):
            self._keep(key, old)
        self._batches[key] = batch
        self._show(always=True)

    def _show(self, always: bool = False) -> None:
        cards, captions = [], list[dict[int, str]]()
        costly = {entry.id for entry in self.workspace.models if entry.is_costly}
        for model_row in self._model_rows:
            newest = self._batches.get(model_row.key)
            samples = list(newest.samples) if newest else []
            captions.append({})
            for batch in self._earlier.get(model_row.key, ()):
                if newest is None or batch.samples != newest.samples:
                    how = [*_described(batch.sampling), f"T {batch.sampling.temperature:.2f}"]
                    captions[-1][len(samples)] = f" Earlier: {', '.join(how)}"
                    samples += batch.samples
            is_late = model_row.model_id in costly and self.jobs.progress(
                (self.name, model_row.key)
            )
            cards.append((replace(model_row, stale=True) if is_late else model_row, samples))
        self.clear.setVisible(any(captions))
        if always or cards != self.view.cards:
            self.view.show_cards(cards, captions)

    def _clicked(self, pick: Pick) -> None:
        sample, copy = pick.sample, pick.copy
        if pick.model_row.label is not None:
            self.selection.set_label(pick.model_row.label)
        position = copy.start if copy else len(sample.sample.prompt)
        self.selection.select_sentence(sample.sample.text, position, pick.model_row.model_id)
        self._source_box.setVisible(copy is not None)
        if copy:
            before, after = copy.sentence[: copy.first], copy.sentence[copy.last :]
            if len(before) > _AROUND_A_COPY:
                before = "…" + before[-_AROUND_A_COPY:]
            if len(after) > _AROUND_A_COPY:
                after = after[:_AROUND_A_COPY] + "…"
            parts = copy.document, before, copy.sentence[copy.first : copy.last], after
            self.source.setText("<i>{}:</i> {}<b>{}</b>{}".format(*map(html.escape, parts)))
        else:
            self.command.emit("show_words")
