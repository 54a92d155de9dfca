"""What every reader is given, and what it gives back."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from lmstudio.errors import Cancelled, InputError
from lmstudio.progress import Progress
from lmstudio.text.advice import Advice
from lmstudio.text.charset import decode
from lmstudio.text.corpus import KnownLayout
from lmstudio.text.formats.catalogue import FORMATS
from lmstudio.text.reading_settings import ReadingSettings

#: How many lines of a file the preview shows, and how much of each.
_LINES_SHOWN, _WIDTH_SHOWN = 30, 300


class Record(NamedTuple):
    """A natural unit of a file, such as a row, a story or a chapter. It becomes a document."""

    text: str
    label: str | None = None
    #: The line or row where it begins. In a format without lines, its place among the records.
    line: int = 1


@dataclass
class TableSample:
    """The first rows of a table, and the columns that were taken."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_at: int | None = None
    label_at: int | None = None

    def key(self, index: int) -> str:
        """What names this column in a setting: its heading if that is one word, or its number."""
        heading = self.headings[index]
        is_usable = heading.replace(".", "_").isidentifier() and self.headings.count(heading) == 1
        return heading if is_usable else str(index + 1)


@dataclass(frozen=True)
class FileSample:
    """The start of a file as it is."""

    name: str
    format: str
    lines: Sequence[str]
    #: Whether the lines are the text that was taken, so that pieces of them can be dropped.
    has_pieces: bool
    grid: TableSample | None


@dataclass
class Input:
    """One file while it is read."""

    path: PurePath
    data: bytes = field(repr=False)
    settings: ReadingSettings
    progress: Progress
    #: Refuses a size, in bytes after unpacking, that takes the corpus past its limit.
    check_unpacked: Callable[[int], None]

    # What the reader finds out.
    format: str = ""
    notes: list[str] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)
    grid: TableSample | None = None
    #: As in `Corpus`.
    layout: KnownLayout = ""
    tokenized: bool = False

    @property
    def name(self) -> str:
        return self.path.name

    @cached_property
    def text(self) -> str:
        return decode(self.data, self.name, self.settings.encoding, self.notes)

    def report(self, fraction: float) -> None:
        self.progress.report(min(fraction, 1), f"Reading {self.name}")

    @contextlib.contextmanager
    def parsing(self) -> Iterator[None]:
        """Around a library's work, which fails on a damaged file in ways that nobody can list."""
        try:
            yield
        except (InputError, Cancelled, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        except BaseException as error:  # A panic in a library written in Rust is no `Exception`.
            raise self.damaged(" ".join(str(error).split())[:150] or "no cause is given") from error

    def damaged(self, cause: str) -> InputError:
        title = FORMATS[self.format].title
        return InputError(
            f"{self.name} is damaged or cut short, and cannot be read as {title} ({cause})."
        )

    def encrypted(self) -> InputError:
        return InputError(f"{self.name} is encrypted. Save a copy without its password.")

    def sample(self, records: Sequence[Record]) -> FileSample | None:
        if not self.format:
            return None
        is_text = FORMATS[self.format].is_text and "text" in vars(self)
        is_raw = is_text and (self.format != "text" or not records)
        texts = [self.text] if is_raw else [record.text for record in records[:_LINES_SHOWN]]
        lines = (line for text in texts for line in text[:100_000].split("\n") if line.strip())
        shown = [line[:_WIDTH_SHOWN] for line in itertools.islice(lines, _LINES_SHOWN)]
        if grid := self.grid:
            grid.rows = [[cell[:_WIDTH_SHOWN] for cell in row] for row in grid.rows[:_LINES_SHOWN]]
        return FileSample(self.name, self.format, shown, not is_raw, grid)
