"""Text drawn from every model, from one prompt and one seed."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLineEdit

from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.analysis.decoding.samples import MarkedSample, mark
from lmstudio.analysis.notes import on_new_words
from lmstudio.analysis.table import Record
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button, frame, holder, row, scrolling, tooltip
from lmstudio.gui.widgets.sample_cards import Pick, SampleCards
from lmstudio.gui.widgets.settings_form import SettingsForm
from lmstudio.gui.widgets.slider import Slider
from lmstudio.models.base import Model
from lmstudio.progress import Progress
from lmstudio.workspace.model_rows import ModelRow, model_rows
from lmstudio.workspace.options import Option

MOST_SAMPLES = 5
#: The usual length limit, where every model writes character by character.
CHARACTERS = 200
_AROUND_A_COPY = 70
#: By the name of each setting. None leaves it at its default.
_SAMPLING = {
    name: Option[object](f"generated.{name}", described.type | None, None)
    for name, described in Sampling.described().items()
}


def draw_samples(
    model: Model, label: str | None, prompt: str, sampling: Sampling, count: int, progress: Progress
) -> list[MarkedSample]:
    return [mark(model, s) for s in generate(model, prompt, sampling, count, label, progress)]


class GeneratedPanel(Panel):
    """Each setting of `Sampling` is an option, such as "generated.temperature"."""

    delay = 250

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
            "Sampling…", self._open_form, "link", "Top-k, top-p, greedy, length, seed"
        )
        self.again = button("Generate", self._draw_again, "primary", "Draw with the next seed")
        self._popup = frame("card")
        self._popup.setParent(self, Qt.WindowType.Popup)
        self._popup.setLayout(row(self.form))
        parts = self.prompt, self._temperature, self.temperature, self.more, self.again
        self._bar = holder(row(*parts, stretch=0))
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
        self._samples: dict[tuple[int, str | None], list[MarkedSample]] = {}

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
        if self.needs_models("Text that each model writes"):
            return
        self._model_rows = model_rows(self.steady, self.selection.focus.label)
        keys = {model_row.key for model_row in self._model_rows}
        self.forget(keep=keys.__contains__)
        self._samples = {key: kept for key, kept in self._samples.items() if key in keys}
        count = min(max(self.height() // theme.current().px(150), 1), MOST_SAMPLES)
        for model_row in self._model_rows:
            self.ask(
                draw_samples,
                *(model_row.model, model_row.label, self.prompt.text(), sampling, count),
                then=partial(self._arrived, model_row.key),
                name=model_row.key,
                dims=not model_row.model.history,
            )
        cuts = [f"top-k {sampling.top_k}"] * bool(sampling.top_k)
        cuts += [f"top-p {sampling.top_p:g}"] * (sampling.top_p < 1)
        how = ["greedy"] if sampling.is_greedy else [*cuts, f"seed {sampling.seed}"]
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

    def _set(self, name: str, value: object) -> None:
        self.selection.set_option(_SAMPLING[name], value)
        self.refresh_now()

    def _draw_again(self) -> None:
        self._set("seed", (self.sampling.seed + 1) % 2**63)
        self._source_box.hide()

    def _open_form(self) -> None:
        self.form.setFixedWidth(theme.current().px(300))
        self._popup.adjustSize()
        corner, room = self.more.mapToGlobal(self.more.rect().topRight()), self.screen().geometry()
        x, y = corner.x() - self._popup.width(), corner.y() - self._popup.height()
        self._popup.move(max(x, room.left()), max(y, room.top()))
        self._popup.show()
        self._popup.focusNextChild()

    def _arrived(self, key: tuple[int, str | None], samples: list[MarkedSample]) -> None:
        self._samples[key] = samples
        self._show(always=True)

    def _show(self, always: bool = False) -> None:
        cards = [
            (model_row, self._samples.get(model_row.key, [])) for model_row in self._model_rows
        ]
        if always or cards != self.view.cards:
            self.view.show_cards(cards)

    def _clicked(self, pick: Pick) -> None:
        sample, copy = pick.sample, pick.copy
        if pick.model_row.label is not None:
            self.selection.set_label(pick.model_row.label)
        position = copy.start if copy else sample.prompt_end
        self.selection.select_sentence(sample.sample.text, position, pick.model_row.model_id)
        self._source_box.setVisible(copy is not None)
        if copy:
            before, after = copy.sentence[: copy.first], copy.sentence[copy.last :]
            before = "…" * (len(before) > _AROUND_A_COPY) + before[-_AROUND_A_COPY:]
            after = after[:_AROUND_A_COPY] + "…" * (len(after) > _AROUND_A_COPY)
            parts = copy.document, before, copy.sentence[copy.first : copy.last], after
            self.source.setText("<i>{}:</i> {}<b>{}</b>{}".format(*map(html.escape, parts)))
        else:
            self.command.emit("show_words")
