"""What a figure must say in order to stand alone: its text and split, settings and controls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from PySide6.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QLineEdit, QWidget

from lmstudio.analysis.notation import Notation
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.model_chooser import ModelChooser
from lmstudio.text.corpus import PART_NAMES, PARTS
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.entries import DatasetEntry, ModelEntry
from lmstudio.workspace.export.setting_text import setting_text


def caption_of(panel: Panel) -> list[str]:
    workspace, models = panel.workspace, _models(panel)
    texts = [text for text in workspace.datasets if any(m.dataset_id == text.id for m in models)]
    if not models and workspace.active:
        texts = [workspace.active]
    described = (_describe_model(model, panel.notation) for model in models)
    return [*map(_describe_text, texts), *filter(None, described), *_choices(panel)]


def _controls(panel: Panel) -> list[QWidget]:
    outside = (w for w in panel.findChildren(QWidget) if not panel.content.isAncestorOf(w))
    return [control for control in outside if control.isVisible() and control.isEnabled()]


def _models(panel: Panel) -> Sequence[ModelEntry]:
    chosen = {c.currentData() for c in _controls(panel) if isinstance(c, ModelChooser)}
    return [entry for entry in panel.workspace.shown if entry.id in chosen] or panel.depicted


def _describe_text(text: DatasetEntry) -> str:
    names = dict.fromkeys(["tokens", *text.settings.changed()])
    if text.dataset:
        names.pop("split", None)
    settings = (
        f"{text.settings.setting(n).label} = {setting_text(text.settings, n)}" for n in names
    )
    described = f"text: {text.corpus.name} ({', '.join(settings)})"
    return f"{described} · split: {_describe_split(text.dataset)}" if text.dataset else described


def _describe_split(dataset: Dataset) -> str:
    if dataset.split == "whole":
        return "none, all is training text"
    sizes = ", ".join(f"{len(dataset.part(part)):,} {PART_NAMES[part]}" for part in PARTS)
    return f"{dataset.split} ({sizes} {'documents' if dataset.running else 'sentences'})"


def _describe_model(entry: ModelEntry, notation: Notation) -> str:
    """With its main setting, and any other that is not the default."""
    settings, parts = entry.spec.settings, []
    wanted = {"order", "seed", entry.spec.kind.main_setting, *settings.changed()}
    for name in filter(wanted.__contains__, settings.values()):
        label = notation.added if name == "k" else settings.setting(name).label
        parts.append(f"{label} = {setting_text(settings, name, entry.model.resolved)}")
    return f"{entry.name}: {', '.join(parts)}" if parts else ""


def _choices(panel: Panel) -> Iterator[str]:
    """What the controls above the figure are set to."""
    for control in _controls(panel):
        if control.property("private"):
            continue
        if isinstance(control, QCheckBox) and control.isChecked():
            yield control.text()
        elif isinstance(control, QComboBox | QAbstractSpinBox | QLineEdit):
            value = control.currentText() if isinstance(control, QComboBox) else control.text()
            # A field may show, greyed, the value that it stands for while it is empty.
            if not value and control.property("placeholderIsValue"):
                value = control.property("placeholderText")
            if value and (name := control.accessibleName()):
                yield f"{name[0].lower()}{name[1:]}: {value[:200]}"
