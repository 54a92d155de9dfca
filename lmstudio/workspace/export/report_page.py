"""The report as one page of HTML, which loads nothing and runs nothing."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from typing import Any

from lmstudio.analysis.notation import printable
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.analysis.table_text import as_html
from lmstudio.analysis.working.lesson_note import note_html
from lmstudio.settings import Settings
from lmstudio.text.corpus import PART_NAMES, PARTS
from lmstudio.workspace.entries import DatasetEntry, ModelEntry
from lmstudio.workspace.export import script
from lmstudio.workspace.export.setting_text import setting_text
from lmstudio.workspace.storage.schema import Pick, PickedNote
from lmstudio.workspace.workspace import Workspace

_INK = "#1a2030"
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a2030; background: white;
  max-width: 940px; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 2em; border-bottom: 1px solid #dde1e9; }
section { margin: 2em 0; overflow-x: auto; break-inside: avoid; }
section > img { width: 100%; }
figure { margin: 2em 0; break-inside: avoid; }
figure img { max-width: 100%; }
p { white-space: pre-line; }
.note p { white-space: normal; }
table { border-collapse: collapse; margin: 0.7em 0; font-size: 14px; }
th, td { padding: 3px 12px 3px 0; text-align: left; border-bottom: 1px solid #eceef3; }
th, summary, .muted { color: #5d6880; font-weight: normal; }
.figure { text-align: right; font-variant-numeric: tabular-nums; }
pre { background: #f5f7fa; padding: 1em; white-space: pre-wrap; }
</style>"""


@dataclass(frozen=True)
class ReportedPanel:
    """What one panel shows. A panel of nothing but tables and words has no picture."""

    title: str
    subtitle: str
    tables: Sequence[Table]
    remarks: Sequence[str] = ()
    caption: str = ""
    png: bytes = b""


@dataclass(frozen=True)
class ReportedStep:
    """A step of one of the user's lessons."""

    title: str
    #: In Markdown, with formulas.
    paragraphs: Sequence[str]
    panels: Sequence[ReportedPanel]


def page(
    workspace: Workspace,
    panels: Sequence[ReportedPanel],
    lessons: Mapping[str, Sequence[ReportedStep]],
) -> str:
    """Of the user's texts it holds only names and sizes, and what the panels show."""
    results = ["<h2>Results</h2>", *(_boxed(_panel(panel)) for panel in panels)]
    for name, steps in lessons.items():
        results += _lesson(name, steps)
    return _around(workspace, results)


def page_of_picks(workspace: Workspace, picks: Sequence[Pick]) -> str:
    """The user's own figures and notes, in place of the usual panels and the lessons."""
    results, figures = [], 0
    for pick in picks:
        if isinstance(pick, PickedNote):
            results.append(f'<div class="note">{note_html(pick.text, _INK)}</div>')
            continue
        figures += 1
        image = _image(pick.png, pick.title, f' style="width: {pick.centimetres:.2f}cm"')
        caption = _words(f"Figure {figures}. {pick.text}".strip(), "muted")
        results.append(f"<figure>{image}<figcaption>{caption}</figcaption></figure>")
    return _around(workspace, results)


def _around(workspace: Workspace, results: Sequence[str]) -> str:
    """The results between the heading and the settings."""
    texts = ", ".join(dict.fromkeys(entry.corpus.name for entry in workspace.datasets))
    title = _escaped(f"Language models on {texts}" if texts else "Language models")
    made = f"Language Model Studio {version('lmstudio-lab')}, {date.today().isoformat()}"
    lines = [_HEAD, f"<title>{title}</title>", f"<h1>{title}</h1>", _words(made, "muted")]
    lines += [*results, "<h2>Settings and seeds</h2>"]
    lines += [_boxed(_dataset(entry)) for entry in workspace.datasets]
    lines += [_boxed(_model(workspace, entry)) for entry in workspace.models if entry.fitted]
    if workspace.shown and script.is_public(workspace):
        lines += ["<h2>To repeat it</h2>", f"<pre>{_escaped(script.as_python(workspace))}</pre>"]
    return "\n".join([*lines, "</html>", ""])


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _boxed(lines: Iterator[str]) -> str:
    return "\n".join(["<section>", *lines, "</section>"])


def _words(text: str, style: str = "") -> str:
    return f'<p class="{style}">{_escaped(text)}</p>' if text else ""


def _image(png: bytes, about: str, attributes: str = "") -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img alt="{_escaped(about)}" src="{source}"{attributes}>'


def _panel(panel: ReportedPanel) -> Iterator[str]:
    if not panel.png:
        yield f"<h3>{_escaped(panel.title)}</h3>{_words(panel.subtitle, 'muted')}"
        yield from map(as_html, panel.tables)
        yield from map(_words, panel.remarks)
        yield _words(panel.caption, "muted")
        return
    yield _image(panel.png, ": ".join(filter(None, [panel.title, panel.subtitle])))
    for table in panel.tables:
        name = _escaped(table.title or panel.title)
        yield f"<details><summary>Table: {name}</summary>{as_html(table)}</details>"


def _lesson(title: str, steps: Sequence[ReportedStep]) -> Iterator[str]:
    yield f"<h2>Lesson: {_escaped(title)}</h2>"
    for count, step in enumerate(steps, 1):
        yield f"<h3>{count}. {_escaped(step.title)}</h3>"
        for note in filter(None, step.paragraphs):
            yield f'<div class="note">{note_html(note, _INK)}</div>'
        yield from (_boxed(_panel(panel)) for panel in step.panels)


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _dataset(entry: DatasetEntry) -> Iterator[str]:
    yield f"<h3>Text: {_escaped(entry.name)}</h3>{_words(entry.corpus.credit, 'muted')}"
    yield from map(_words, (*entry.corpus.notes, entry.error))
    if dataset := entry.dataset:
        unit = "document" if dataset.tokenizer.running else "sentence"
        parts = ((PART_NAMES[part], dataset.part(part)) for part in PARTS)
        sizes = (
            f"{name} {_counted(len(part), unit)} ({_counted(len(part.ids), 'prediction')})"
            for name, part in parts
        )
        yield _words(f"V = {len(dataset.vocabulary):,}; {', '.join(sizes)}.")
    yield _settings(
        entry.settings, {"sentences": dataset.layout, "split": dataset.split} if dataset else {}
    )


def _model(workspace: Workspace, entry: ModelEntry) -> Iterator[str]:
    model = entry.model
    facts = [
        "From an ARPA file" if entry.spec.kind.from_file else str(entry.spec),
        f"{entry.size:,} {model.size_unit}",
    ]
    if entry.bases:
        facts.append("built on " + ", ".join(workspace.entry(base).name for base in entry.bases))
    if (history := model.history) and history.training:
        last = history.training[-1]
        facts.append(f"{_counted(last.step, 'step')} ({last.epoch:.3g} epochs) on {history.device}")
        facts += [] if history.finished else ["stopped before the end of its budget"]
    yield f"<h3>Model: {_escaped(entry.name)}</h3>{_words('; '.join(facts) + '.')}"
    yield from map(_words, model.notes)
    if entry.spec.settings.values():
        yield _settings(entry.spec.settings, model.resolved)


def _settings(settings: Settings, resolved: Mapping[str, Any]) -> str:
    rows = [
        [
            Cell(name),
            Cell(setting_text(settings, name, resolved)),
            Cell(settings.setting(name).help),
        ]
        for name in settings.values()
    ]
    return as_html(Table([Column("setting"), Column("value"), Column("meaning")], rows))
