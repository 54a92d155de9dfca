"""The texts that models can be measured on: the parts of each dataset, and any the user adds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.errors import InputError
from lmstudio.progress import Progress
from lmstudio.text.corpus import PART_NAMES, Corpus, Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.sentences import split_sentences
from lmstudio.workspace.entries import DatasetEntry
from lmstudio.workspace.selection import Selection
from lmstudio.workspace.workspace import Workspace

MOST_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class TextToMeasure:
    """Names a text without reading it, so the window's thread can hand it to a worker."""

    title: str
    dataset: Dataset | None = None
    part: Part = "valid"
    lines: str = ""

    def passage(self) -> Passage:
        return Passage.of(self.dataset, self.part) if self.dataset else _of(self.title, self.lines)


@lru_cache(maxsize=16)
def _of(name: str, lines: str) -> Passage:
    return Passage(name, list(split_sentences(lines, "lines")))


def key_of(name: str) -> str:
    """An added text's key among `sources`."""
    return f"other:{name}"


def add(
    workspace: Workspace, read: Callable[[Progress], Corpus], then: Callable[[str], object]
) -> None:
    """Read a text on a worker and keep it. `then` gets its key."""

    def work(progress: Progress) -> tuple[str, str]:
        corpus = read(progress)
        if sum(len(document.text) for document in corpus.documents) > MOST_CHARACTERS:
            raise InputError(
                f"A text to measure on can have {MOST_CHARACTERS:,} characters, and {corpus.name} "
                "has more. Open it as a dataset, and choose one of its parts."
            )
        return corpus.name, "\n".join(Passage.whole(corpus, progress).texts)

    def keep(result: tuple[str, str]) -> None:
        (wanted, lines), texts = result, dict(workspace.selection.added_texts)
        names = [wanted, *(f"{wanted} ({n + 2})" for n in range(len(texts)))]
        name = next(name for name in names if texts.get(name, lines) == lines)
        workspace.selection.set(added_texts=texts | {name: lines})
        then(key_of(name))

    workspace.jobs.submit("added text", "files", work, keep, workspace.tell)


def remove(selection: Selection, name: str) -> None:
    texts = selection.added_texts
    selection.set(added_texts={other: texts[other] for other in texts if other != name})


def everyday_part(dataset: Dataset, show_test: bool) -> Part:
    return "test" if show_test and len(dataset.test) else dataset.tuning_part


def distinct_datasets(workspace: Workspace) -> list[DatasetEntry]:
    """The active dataset, and then those whose sentences are not just its own in other tokens."""
    found: list[DatasetEntry] = []
    for entry in sorted(workspace.datasets, key=lambda entry: entry is not workspace.active):
        if entry.dataset and not any(_same_sentences(entry.dataset, e.dataset) for e in found):
            found.append(entry)
    return found


def _same_sentences(first: Dataset, second: Dataset | None) -> bool:
    def cut(dataset: Dataset) -> object:
        settings = dataset.settings
        split = (
            dataset.layout,
            dataset.split,
            settings.valid_share,
            settings.test_share,
            settings.seed,
        )
        return split, dataset.corpus.documents

    return second is not None and cut(first) == cut(second)


def sources(workspace: Workspace, everyday_only: bool = False) -> dict[str, TextToMeasure]:
    """By key: "valid", "test" or "train" for the active dataset, and "7.valid" for dataset 7.

    The first is the default. Test text is among them only while test figures are shown.
    """
    found, show_test = {}, workspace.selection.show_test
    entries = distinct_datasets(workspace)
    for entry in entries:
        dataset = entry.dataset
        assert dataset is not None
        namesakes = sum(other.corpus.name == entry.corpus.name for other in entries) > 1
        name = entry.name if namesakes else entry.corpus.name
        parts: list[Part] = [everyday_part(dataset, show_test), "valid", "train"]
        for part in parts[:1] if everyday_only else parts:
            if len(dataset.part(part)):
                key = part if entry is entries[0] else f"{entry.id}.{part}"
                found[key] = TextToMeasure(f"{name}: {PART_NAMES[part]} text", dataset, part)
    texts = dict(workspace.selection.added_texts)
    return found | {key_of(name): TextToMeasure(name, lines=lines) for name, lines in texts.items()}
