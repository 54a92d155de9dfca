"""The report as one page of HTML, which loads nothing and runs nothing."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from html import escape
from importlib.metadata import version
from typing import Any

from lmstudio.analysis.decoding.generate import Sampling
from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.analysis.table_text import as_html
from lmstudio.settings import Settings
from lmstudio.text.corpus import PART_NAMES, PARTS
from lmstudio.workspace.entries import DatasetEntry, ModelEntry
from lmstudio.workspace.export import script
from lmstudio.workspace.workspace import Workspace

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
img { max-width: 100%; }
table { border-collapse: collapse; margin: 0.7em 0; font-size: 14px; }
th, td { padding: 3px 12px 3px 0; text-align: left; border-bottom: 1px solid #eceef3; }
th, summary, .muted { color: #5d6880; font-weight: normal; }
.figure { text-align: right; font-variant-numeric: tabular-nums; }
pre { background: #f5f7fa; padding: 1em; white-space: pre-wrap; }
</style>"""


@dataclass(frozen=True)
class Section:
    """What one panel shows. A panel of nothing but tables and words has no picture."""

    title: str
    subtitle: str
    tables: Sequence[Table]
    remarks: Sequence[str] = ()
    png: bytes = b""
    width: int = 0


def page(workspace: Workspace, sections: Sequence[Section]) -> str:
    texts = ", ".join(dict.fromkeys(entry.corpus.name for entry in workspace.datasets))
    title = escape(f"Language models on {texts}" if texts else "Language models")
    made = f"Language Model Studio {version('lmstudio-lab')}, {date.today().isoformat()}"
    lines = [_HEAD, f"<title>{title}</title>", f"<h1>{title}</h1>", _words(made, "muted")]
    if sentence := workspace.selection.focus.sentence.strip():
        lines.append(_words(f"The sentence in the figures: “{sentence}”"))
    lines += ["<h2>Results</h2>", *(_boxed(_section(section)) for section in sections)]
    lines.append("<h2>Settings and seeds</h2>")
    lines += [_boxed(_dataset(entry)) for entry in workspace.datasets]
    lines += [_boxed(_model(workspace, entry)) for entry in workspace.models if entry.fitted]
    lines.append(_boxed(_views(workspace.selection.panel_state)))
    if workspace.shown and not script.needs_file(workspace):
        lines += ["<h2>To repeat it</h2>", f"<pre>{escape(script.as_python(workspace))}</pre>"]
    return "\n".join([*lines, "</html>", ""])


def _boxed(lines: Iterator[str]) -> str:
    return "\n".join(["<section>", *lines, "</section>"])


def _words(text: str, style: str = "") -> str:
    return f'<p class="{style}">{escape(text)}</p>' if text else ""


def _section(section: Section) -> Iterator[str]:
    if not section.png:
        yield f"<h3>{escape(section.title)}</h3>{_words(section.subtitle, 'muted')}"
        yield from map(as_html, section.tables)
        yield from map(_words, section.remarks)
        return
    about = escape(": ".join(filter(None, [section.title, section.subtitle])))
    data = base64.b64encode(section.png).decode()
    yield f'<img alt="{about}" width="{section.width}" src="data:image/png;base64,{data}">'
    for table in section.tables:
        name = escape(table.title or section.title)
        yield f"<details><summary>Table: {name}</summary>{as_html(table)}</details>"


def _dataset(entry: DatasetEntry) -> Iterator[str]:
    yield f"<h3>Text: {escape(entry.name)}</h3>{_words(entry.corpus.credit, 'muted')}"
    yield from map(_words, (*entry.corpus.notes, entry.error))
    if dataset := entry.dataset:
        parts = ((PART_NAMES[part], dataset.part(part)) for part in PARTS)
        sizes = (f"{name} {len(s):,} sentences ({len(s.ids):,} predictions)" for name, s in parts)
        yield _words(f"V = {len(dataset.vocabulary):,}; {', '.join(sizes)}.")
    yield _settings(entry.settings, {"sentences": dataset.layout} if dataset else {})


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
        facts.append(f"{last.step:,} steps ({last.epoch:.3g} epochs) on {history.device}")
        facts += [] if history.finished else ["stopped before the end of its budget"]
    yield f"<h3>Model: {escape(entry.name)}</h3>{_words('; '.join(facts) + '.')}"
    yield from map(_words, model.notes)
    if entry.spec.settings.values():
        yield _settings(entry.spec.settings, model.resolved)


def _views(options: Mapping[str, Any]) -> Iterator[str]:
    """The panels' controls that were changed, and the seed of generated text in any case."""
    values: dict[str, Any] = {"generated.seed": Sampling().seed}
    values |= options
    rows = [[Cell(key), Cell(str(value)[:300])] for key, value in sorted(values.items())]
    yield "<h3>Views</h3>"
    yield as_html(Table([Column("control"), Column("value")], rows))


def _settings(settings: Settings, resolved: Mapping[str, Any]) -> str:
    rows = []
    for name, value in settings.values().items():
        described = settings.setting(name)
        text = described.automatic if value is None else described.write(value)
        if value in (None, "auto") and name in resolved:
            text = f"{_figures(resolved[name])} ({text})"
        rows.append([Cell(name), Cell(text), Cell(described.help)])
    return as_html(Table([Column("setting"), Column("value"), Column("meaning")], rows))


def _figures(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "/".join(map(_figures, value))
    return number(value, 6) if isinstance(value, float) else str(value).lower()
