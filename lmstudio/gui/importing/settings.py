"""The import dialog's two forms: how files are read, and how text becomes a dataset."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from lmstudio.errors import InputError
from lmstudio.gui.widgets.basics import Label, button, column, row
from lmstudio.gui.widgets.settings_form import SettingEditor, SettingsForm
from lmstudio.models.pretrained.kind import SUGGESTIONS
from lmstudio.settings import Setting
from lmstudio.text.dataset import DatasetSettings
from lmstudio.text.pieces import PIECES
from lmstudio.text.reading import ReadingSettings
from lmstudio.text.tokenizers import FEWEST_SUBWORDS, MOST_SUBWORDS, pretrained_name

_ENCODINGS = (
    *("auto", "utf-8", "utf-16", "utf-16-le", "utf-16-be"),
    *(f"windows-{page}" for page in range(1250, 1259)),
    *(f"iso-8859-{part}" for part in (1, 2, 4, 5, 6, 7, 13, 15)),
    *("koi8-r", "cp437", "cp775", "cp850", "cp866", "cp874", "mac-roman"),
    *("gb18030", "big5", "shift_jis", "euc-jp", "euc-kr"),
)
_NO_PIECES = {"drop": (), "label_piece": "none"}
_KINDS = {
    "words": "word",
    "split at spaces": "space",
    "subwords (BPE)": "bpe",
    "characters": "char",
    "a pretrained model's": "hf",
}
_TOKENS = Setting(
    "What a model predicts one of. Words have their punctuation split off.",
    label="tokens",
    choices=tuple(_KINDS),
    type=str,
)
_SUBWORDS = Setting(
    "How many symbols byte-pair encoding learns. More symbols make longer pieces.",
    name="subwords",
    label="subwords",
    low=FEWEST_SUBWORDS,
    high=MOST_SUBWORDS,
    slider=(100, 32_000),
    logarithmic=True,
    type=int,
)
_MODEL = Setting(
    "Its name on Hugging Face, or a folder. Models of this text get its tokens and its whole "
    "vocabulary, so they can be ranked against it by perplexity, and mixed with it.",
    name="model",
    label="model",
    type=str,
)


class ReadingForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.settings = ReadingSettings()
        self.editors: dict[str, SettingEditor] = {}
        for name, described in ReadingSettings.described().items():
            if name in _NO_PIECES:
                continue  # They are chosen by a click in the preview.
            if name == "encoding":
                described = replace(described, choices=_ENCODINGS)
            elif name.endswith("_column"):
                described = replace(described, optional=True, automatic="automatic, in tables")
            editor = self.editors[name] = SettingEditor(described)
            editor.edited.connect(partial(self._edit, name))
        self.pieces = Label(role="muted", wrap=True)
        self.keep = button("Keep them", lambda: self.change(**_NO_PIECES), "link")
        pieces = row(self.pieces, self.keep, stretch=0)
        heading = Label("READING", "heading")
        self.setLayout(column(heading, *self.editors.values(), pieces, spacing=3))
        self._show()

    def change(self, **changes: Any) -> None:
        self.settings = self.settings.replace(**changes)
        self._show()
        self.changed.emit()

    def _edit(self, name: str, value: Any) -> None:
        self.change(**{name: "" if value is None else value})

    def _show(self) -> None:
        for name, editor in self.editors.items():
            value = getattr(self.settings, name)
            editor.show_value(None if value == "" else value)
        titles = [PIECES[name].title for name in self.settings.pieces]
        self.pieces.say(f"Not text: {', '.join(titles)}." if titles else "")
        self.keep.setVisible(bool(titles))


class DatasetForm(QWidget):
    changed = Signal()
    #: Asks for the tokens of the pretrained model of this name.
    download_wanted = Signal(str)

    def __init__(self, settings: DatasetSettings) -> None:
        super().__init__()
        self.settings = settings
        is_bpe = settings.tokens.startswith("bpe:")
        self._size = int(settings.tokens.removeprefix("bpe:")) if is_bpe else 2000
        self._model = SUGGESTIONS[0].name
        self.model = SettingEditor(_MODEL)
        self.model.edited.connect(self._set_model)
        self.download = button(
            "Download its tokens", lambda: self.download_wanted.emit(self._model), "link"
        )
        self.download.hide()
        self.kind, self.subwords = SettingEditor(_TOKENS), SettingEditor(_SUBWORDS)
        self.kind.edited.connect(lambda shown: self.set_tokens(_KINDS[shown]))
        self.subwords.edited.connect(self._resize)
        self.text = SettingsForm(DatasetSettings, ["sentences", "lowercase"])
        language = DatasetSettings.setting("language")
        self.language = SettingEditor(replace(language, optional=True, automatic="any; or de, tr…"))
        self.language.edited.connect(self._set_language)
        self.vocabulary = SettingsForm(
            DatasetSettings, ["min_count", "max_vocab", "unknown_word", "end_symbol"]
        )
        most = self.vocabulary.editors["max_vocab"]
        assert isinstance(most, SettingEditor)
        most.label.setText("maximum size")
        self.split = SettingsForm(DatasetSettings, ["split", "valid_share", "test_share", "seed"])
        self._forms = (self.text, self.vocabulary, self.split)
        columns = row(spacing=18)
        for title, *parts in (
            (
                "TOKENS",
                self.kind,
                self.subwords,
                self.model,
                self.download,
                self.language,
                self.text,
            ),
            ("VOCABULARY", self.vocabulary),
            ("HELD OUT", self.split),
        ):
            columns.addLayout(column(Label(title, "heading"), *parts, None, spacing=3), 1)
        self.setLayout(columns)
        for form in self._forms:
            form.edited.connect(self._edit)
        self._show()

    def set_tokens(self, kind: str) -> None:
        named = {"bpe": f"bpe:{self._size}", "hf": f"hf:{self._model}"}
        self._edit("tokens", named.get(kind, kind))

    def _set_model(self, name: str) -> None:
        self._model = name or self._model
        self.set_tokens("hf")

    def _set_language(self, code: str | None) -> None:
        try:
            self.change(language=code or "")
        except InputError as error:
            self.language.show_error(str(error))

    def _resize(self, size: int) -> None:
        self._size = size
        self.set_tokens("bpe")

    def _edit(self, name: str, value: Any) -> None:
        self.change(**{name: value})

    def change(self, **changes: Any) -> None:
        before, self.settings = self.settings, self.settings.replace(**changes)
        self._show()
        if self.settings != before:
            self.changed.emit()

    def _show(self) -> None:
        kind = self.settings.tokens.partition(":")[0]
        self.kind.show_value(next(shown for shown, name in _KINDS.items() if name == kind))
        self.subwords.show_value(self._size)
        self.language.show_value(self.settings.language or None)
        self.subwords.setVisible(kind == "bpe")
        self._model = pretrained_name(self.settings.tokens) or self._model
        self.model.show_value(self._model)
        self.model.setVisible(kind == "hf")
        self.vocabulary.setEnabled(kind != "hf")
        for form in self._forms:
            form.show_settings(self.settings)
        for name in ("min_count", "max_vocab"):
            self.vocabulary.editors[name].setEnabled(self.settings.unknown_word)
