"""A short script that repeats the workspace's comparison through the public API."""

from __future__ import annotations

from pathlib import Path

from lmstudio.text import library
from lmstudio.text.corpus import Corpus
from lmstudio.workspace.entries import DatasetEntry, ModelEntry
from lmstudio.workspace.workspace import Workspace


def needs_file(workspace: Workspace) -> bool:
    """Whether a model or a text can be had only from the saved workspace."""
    models = _needed(workspace)
    corpora = (d.corpus for d in _datasets(workspace, models))
    return any(m.spec.kind.from_file for m in models) or not all(map(_source, corpora))


def is_public(workspace: Workspace) -> bool:
    """Whether every text is from the library, and every model can be trained from those."""
    corpora = [text.corpus for text in workspace.datasets]
    from_library = all(_source(corpus) and not corpus.typed for corpus in corpora)
    has_plugins = any(model.spec.kind.plugin for model in workspace.models)
    return from_library and not (needs_file(workspace) or has_plugins)


def as_python(workspace: Workspace, saved_in: Path | None = None) -> str:
    """For the models on show. Where it `needs_file`, it reads the one at `saved_in`."""
    models, shown = _needed(workspace), workspace.shown
    datasets = _datasets(workspace, models)
    lines, loaded_as = ["import lmstudio", ""], workspace.plan.loaded_names()
    plugins = {m.spec.kind.plugin.path: m.spec.kind.name for m in models if m.spec.kind.plugin}
    lines += [f"lmstudio.load_plugin({path!r})  # {name}" for path, name in plugins.items()]
    if needs_file(workspace):
        loading = repr(str(saved_in)) + (f", plugins={list(plugins)!r}" if plugins else "")
        lines.append(f"saved = {{model.name: model for model in lmstudio.load({loading})}}")
    data = {d.id: f"data_{n}" if len(datasets) > 1 else "data" for n, d in enumerate(datasets, 1)}
    for entry in datasets:
        lines += _dataset_lines(data[entry.id], entry, models, loaded_as)
    names = {m.id: f"{m.spec.kind.name}_{n}" for n, m in enumerate(models, 1)}
    provenance = workspace.provenance()
    for model in models:
        if model.spec.kind.needs_dataset and model.dataset_id is not None:
            given = [data[model.dataset_id], repr(str(model.spec))]
            if model.bases:
                given.append(f"[{', '.join(names[base] for base in model.bases)}]")
            given.append(f"name={model.name!r}")
            if model.history and not model.history.finished:
                lines.append("# The run in the window is unfinished. This one goes to its end.")
            lines.append(f"{names[model.id]} = lmstudio.train({', '.join(given)})")
        elif kept := provenance.get(model.id):
            given = [data.get(model.dataset_id or 0, "None"), repr(str(kept.spec))]
            lines.append(
                f"{names[model.id]} = lmstudio.train({', '.join(given)}, name={model.name!r})"
            )
        else:
            lines.append(f"{names[model.id]} = saved[{loaded_as[model.id]!r}]")
    lines += [f"models = [{', '.join(names[model.id] for model in shown)}]", ""]
    return "\n".join(lines + _questions(workspace)) + "\n"


def _needed(workspace: Workspace) -> list[ModelEntry]:
    """The models on show, with those that they build on."""
    ids = {entry.id for entry in workspace.shown}
    for entry in reversed(workspace.models):
        if entry.id in ids:
            ids.update(entry.bases)
    return [entry for entry in workspace.models if entry.id in ids]


def _datasets(workspace: Workspace, models: list[ModelEntry]) -> list[DatasetEntry]:
    return [
        d
        for d in workspace.datasets
        if any(not m.spec.kind.from_file and m.dataset_id == d.id for m in models)
    ]


def _source(corpus: Corpus) -> str:
    """The argument of `lmstudio.dataset` that gives this corpus, if there is one."""
    if corpus.labelled_text is not None:
        return f"toy={[(line.label or '', line.text) for line in corpus.documents]!r}"
    if corpus.typed and len(corpus.documents) == 1:
        return f"toy={corpus.documents[0].text!r}"
    for entry in library.catalogue().values():
        if corpus.name == entry.title and corpus.credit:
            return repr(entry.name)
    return ""


def _dataset_lines(
    name: str, entry: DatasetEntry, models: list[ModelEntry], loaded_as: dict[int, str]
) -> list[str]:
    if not (source := _source(entry.corpus)):
        holder = next(model for model in models if model.dataset_id == entry.id)
        return [f"{name} = saved[{loaded_as[holder.id]!r}].dataset"]
    # A library text has tokens of its own, so those are given even where they are the default.
    settings = {"tokens": entry.settings.tokens} | entry.settings.changed()
    given = [source, *(f"{setting}={value!r}" for setting, value in settings.items())]
    return [f"{name} = lmstudio.dataset({', '.join(given)})"]


def _questions(workspace: Workspace) -> list[str]:
    shown, selection, lines = workspace.shown, workspace.selection, []
    datasets = [entry.dataset for entry in shown if entry.dataset]
    if datasets:
        figures = []
        if validated := all(len(dataset.valid) for dataset in datasets):
            figures.append("'validation perplexity', row['valid_perplexity']")
        if not validated or (selection.show_test and any(len(d.test) for d in datasets)):
            figures.append("row['measured_on'], 'perplexity', row['perplexity']")
        lines += [
            "for row in lmstudio.compare(models)['models']:",
            f"    print(row['name'], {', '.join(figures)})",
        ]
    focus = selection.focus
    if focus.sentence.strip():
        labelled = any(focus.label in entry.model.labels for entry in shown)
        given = f"{focus.sentence!r}, label={focus.label!r}" if labelled else repr(focus.sentence)
        lines += [
            f"for row in lmstudio.score(models, {given})['models']:",
            "    print(row['name'], 'log10 of each token', row['sentences'][0]['log10'])",
        ]
    return lines
