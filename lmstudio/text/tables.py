"""Which row of a table is its header, and which columns hold the text and the labels."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from lmstudio.errors import InputError
from lmstudio.text.advice import Advice, Ambiguous, Offer
from lmstudio.text.formats.base import Input, Record, TableSample
from lmstudio.text.labels import label_key
from lmstudio.text.normalising import normalise
from lmstudio.text.prose import ends_in_stop

#: Usual headings, the surest first.
_TEXT_HEADINGS = (
    ("text", "texts", "tekst", "текст"),
    ("sentence", "message", "content", "body", "review", "tweet", "comment", "document", "sms"),
)
_LABEL_HEADINGS = (
    ("label", "labels", "silt", "метка"),
    ("class", "category", "target", "sentiment"),
    ("language", "lang", "author", "topic", "genre", "tag"),
)
#: How many rows are looked at to find the header and the columns.
SAMPLE = 200
_MOST_OFFERS = 3
_LINE_BREAK = re.compile(r"(?<!\n)\r?\n(?!\r?\n)")

#: The number of the line where a row begins, and its cells.
Row = tuple[int, list[str]]


def records_of(rows: Iterable[Row], file: Input, separator: str = ",") -> Iterator[Record]:
    """A record for each row below the titles and the header."""
    rows = ((line, cells) for line, cells in rows if any(cells))
    sample = list(itertools.islice(rows, SAMPLE))
    if not sample:
        return
    cut = [trimmed(cells) for _, cells in sample]
    first, has_header = _find_start(cut, file.settings.text_column)
    top, body = cut[first], cut[first + has_header :]
    widest = len(sample[first][1]) if has_header else max(map(len, body))
    headings = [*(top if has_header else []), *[""] * widest][:widest]
    text_at, label_at = choose_columns(headings, body, file)
    # Text that holds the separator and no quotation marks spills into the cells after it.
    named = max(len(top) if has_header else 0, usual_width(body or [top]))
    can_spill, spills = text_at == named - 1 and (label_at or 0) < named, 0
    for line, padded in itertools.chain(sample[first:], rows):
        cells = trimmed(padded)
        if has_header and cells == top:
            continue  # Also where it recurs, in tables that were pasted together.
        if len(cells) > widest and (has_header or not can_spill):
            raise InputError(
                f"{file.name}, line {line}: {len(cells)} cells, but the table has {widest} "
                f"columns. Put quotation marks around a text that contains {separator!r}."
            )
        text = cell_at(cells, text_at)
        if can_spill and len(cells) > named:
            text, spills = f"{separator} ".join(cells[text_at:]), spills + 1
        yield Record(unwrapped(text), label_of(cells, label_at), line)
    if spills:
        file.notes.append(
            f"{file.name}: in {spills:,} of its rows the text spills over into further cells, "
            "which were joined to it."
        )


def unwrapped(cell: str) -> str:
    """A line break in a cell is a space. An empty line still ends a paragraph."""
    return _LINE_BREAK.sub(" ", cell) if "\n" in cell else cell


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def cell_at(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def label_of(cells: Sequence[str], index: int | None) -> str | None:
    return None if index is None else _as_label(cell_at(cells, index))


@lru_cache(maxsize=256)
def _as_label(cell: str) -> str | None:
    return normalise(cell) or None


def plain_heading(cell: str) -> str:
    words = re.split(r"[\W_]+", normalise(cell).casefold().replace(" #", " number"))
    return " ".join(words).strip()


def is_header(row: Sequence[str], text_column: str = "") -> bool:
    """Whether the row has the heading that the user named, or else a usual one for text."""
    named = plain_heading(text_column)
    known = [named] if named and not named.isdecimal() else itertools.chain(*_TEXT_HEADINGS)
    return not set(known).isdisjoint(plain_heading(cell) for cell in row if len(cell) < 200)


def is_phrase(cell: str) -> bool:
    """Whether a cell reads as language, and not as a name, a number or a code."""
    cell = cell[:200]
    letters = sum(sign.isalpha() or not sign.isascii() for sign in cell)
    is_long = cell.count(" ") >= 2 or (not cell.isascii() and len(cell.encode()) > 24)
    return letters >= len(cell) / 2 and (is_long or ends_in_stop(cell))


def usual_width(rows: list[list[str]]) -> int:
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]


def _find_start(rows: list[list[str]], text_column: str) -> tuple[int, bool]:
    """The first row below any titles, and whether it is a header."""
    width = usual_width(rows)
    for index, row in enumerate(rows[:20]):
        # A heading does not recur below; a label that happens to be called "review" does.
        is_wide = len(row) >= width or len(row) > 1
        if is_wide and is_header(row, text_column) and not recurs(index, rows):
            return index, True
    first = next(index for index, row in enumerate(rows) if len(row) >= width)
    are_names = not any(
        len(cell.split()) > 2 or cell.isdecimal() or is_phrase(cell) for cell in rows[first]
    )
    could_head = width > 1 or plain_heading(rows[first][0]) in _LABEL_HEADINGS[0]
    return first, could_head and are_names and not recurs(first, rows)


def recurs(index: int, rows: list[list[str]]) -> bool:
    """Whether a cell of this row comes again in its column, in a different row."""
    top = rows[index]
    below = [row for row in rows[index + 1 :] if row != top]
    return any(
        label_key(cell) == label_key(cell_at(row, at))
        for at, cell in enumerate(top)
        if cell
        for row in below
    )


def _repeats(cells: list[str]) -> bool:
    return 1 < len({label_key(cell[:200]) for cell in cells}) <= len(cells) / 2


def choose_columns(
    headings: Sequence[str], body: list[list[str]], file: Input
) -> tuple[int, int | None]:
    """Where the text and the label are: as chosen, or by heading, or by what the cells hold."""
    settings, name, plain = file.settings, file.name, list(map(plain_heading, headings))
    cells = [[cell for row in body if (cell := cell_at(row, at))] for at in range(len(headings))]
    used = [at for at, column in enumerate(cells) if column or headings[at]]
    titles = {at: headings[at] or repr(cells[at][0][:20]) for at in used}
    listed = "Its columns: " + ", ".join(f"{at + 1} {titles[at]}" for at in used[:20]) + "."
    grid = file.grid = TableSample(headings, body)

    def find(role: str, chosen: str, usual: Sequence[Sequence[str]], among: list[int]) -> list[int]:
        for names in [[plain_heading(chosen)]] if chosen else usual:
            if found := [at for at in among if plain[at] in names]:
                return found
        if chosen.isdecimal() and len(chosen) < 10 and int(chosen) - 1 in among:
            return [int(chosen) - 1]
        if chosen:
            raise InputError(f"{name} has no {role} column {chosen!r}. {listed}")
        # "Review text" will do, but not a field deep inside, such as answers.text.
        return [at for at in among if {*plain[at].split()} & {*usual[0]} and "." not in titles[at]]

    def ask(role: str, cause: str, among: list[int]) -> Advice:
        offers = [
            Offer(
                f"Take {headings[at][:25] or f'column {at + 1}'} as {role}",
                {f"{role}_column": grid.key(at)},
            )
            for at in among[:_MOST_OFFERS]
        ]
        if role == "text" and file.format == "table":
            offers.append(Offer("Read whole lines", {"format": "text"}))
        return Advice(f"{cause} {listed}", tuple(offers))

    texts = find("text", settings.text_column.strip(), _TEXT_HEADINGS, used)
    if not texts:
        possible = [at for at in used if plain[at] not in _LABEL_HEADINGS[0]]
        phrases = [at for at in possible if sum(map(is_phrase, {*cells[at]})) > len(body) / 2]
        texts = possible if len(used) == 1 else phrases
    if len(texts) != 1:
        advice = ask("text", f"Cannot tell which column of {name} holds the text.", texts or used)
        raise Ambiguous(f"{advice.cause} Choose one with --text-column.", advice)
    grid.text_at = texts[0]
    if settings.labels != "auto" or settings.label_piece != "none":
        return texts[0], None

    others = [at for at in used if at != texts[0]]
    headed = find("label", settings.label_column.strip(), _LABEL_HEADINGS, others)
    labels = headed or [at for at in others if _repeats(cells[at])]
    if len(labels) > 1:
        advice = ask("label", f"Cannot tell which column of {name} holds the labels.", labels)
        if headed:
            raise Ambiguous(f"{advice.cause} Choose one with --label-column.", advice)
        file.advice.append(advice)
    elif labels:
        grid.label_at = labels[0]
    return texts[0], grid.label_at
