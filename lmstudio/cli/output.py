"""Results as strict JSON, or as text for people."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lmstudio.analysis.notation import duration, number, printable, probability, visible
from lmstudio.api.questions import Result
from lmstudio.cli.streams import one_line, tell
from lmstudio.errors import InputError
from lmstudio.text.corpus import PART_NAMES

_ENDINGS = {"end": "", "limit": "  [length limit]", "undefined": "  [undefined from here]"}


def show(result: Result, as_text: Callable[[Result], Iterator[str]], as_json: bool) -> None:
    """The result goes to standard output, and its notes to standard error."""
    if as_json:
        text = json.dumps(_strict(result), allow_nan=False)
    else:
        text = printable("\n".join(as_text(result)))
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise InputError(
            "Standard output was closed before all the results were printed."
        ) from None
    notes = [
        f"{row['name']}: {note}"
        for row in result.get("models", ())
        for note in row.get("notes", ())
    ]
    for note in (*notes, *result["notes"]):
        tell(f"Note: {note}")


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _table(rows: Sequence[Sequence[str]], indent: str = "") -> Iterator[str]:
    """The first column is set left and the figures right."""
    rows = [list(map(one_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *figures in rows:
        cells = [first.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        yield indent + "  ".join(cells).rstrip()


def _fixed(value: float | None, decimals: int = 2) -> str:
    return f"{value:,.{decimals}f}" if value is not None and abs(value) < 1e9 else number(value)


def _by_model(
    lines_of: Callable[[Result], Iterator[str]],
) -> Callable[[Result], Iterator[str]]:
    """Text with a heading for each model, from the lines of one."""

    def as_text(result: Result) -> Iterator[str]:
        for place, row in enumerate(result["models"]):
            if place:
                yield ""
            yield f"{row['name']} ({row['spec']})" if row["spec"] else row["name"]
            yield from lines_of(row)

    return as_text


def comparison(result: Result) -> Iterator[str]:
    rows = result["models"]
    parts = " or ".join(dict.fromkeys(PART_NAMES[row["measured_on"]] for row in rows))
    columns: dict[str, Callable[[Result], str]] = {
        "model": lambda row: row["spec"] or row["name"],
        f"{parts} perplexity": lambda row: _estimated(row["perplexity"], "estimate" in row),
        "95% interval": lambda row: " to ".join(map(_fixed, row["perplexity_interval"] or [None])),
        "without <unk>": lambda row: _fixed(row["known_perplexity"]),
        "validation": lambda row: _estimated(
            row["valid_perplexity"], "valid_perplexity_interval" in row
        ),
        "bits/token": lambda row: _fixed(row["bits_per_token"], 3),
        "bits/char": lambda row: _fixed(row["bits_per_char"], 3) + ("*" if _is_marked(row) else ""),
        "V": lambda row: f"{row['vocabulary']:,}",
        "tokens": lambda row: f"{row['tokens']:,}",
        "unknown": lambda row: f"{row['oov']:,}",
        "zeros": lambda row: f"{row['zeros']:,}",
        "time": lambda row: duration(row["seconds"]),
    }
    if parts == "validation" or all(row["valid_perplexity"] is None for row in rows):
        del columns["validation"]
    if "perplexity_interval" not in rows[0]:
        del columns["95% interval"]
    if not any(row["oov"] for row in rows):
        del columns["without <unk>"]
    yield from _table([list(columns), *([cell(row) for cell in columns.values()] for row in rows)])
    if any(map(_is_marked, rows)):
        yield "* The text contains <unk>, whose spelling is not paid for: compare with no other."
    if "verdict" in result:
        yield f"{result['verdict']} {result['grounds']}"


def _estimated(value: float | None, is_estimate: bool) -> str:
    return f"~{_fixed(value)}" if is_estimate and value is not None else _fixed(value)


def _is_marked(row: Result) -> bool:
    return row["bits_per_char"] is not None and not row["bits_per_char_comparable"]


@_by_model
def scores(row: Result) -> Iterator[str]:
    for sentence in row["sentences"]:
        columns = (sentence[key] for key in ("tokens", "log10", "unknown", "undefined"))
        lines = [
            (
                f"{visible(token)} (unknown)" if unknown else visible(token),
                _fixed(log10, 4),
                probability(math.nan if undefined else 10**log10, 3),
            )
            for token, log10, unknown, undefined in zip(*columns, strict=True)
        ]
        yield from _table([("token", "log10", "p"), *lines], "  ")
        total = _fixed(sum(sentence["log10"]), 4)
        perplexity = _fixed(sentence["perplexity"])
        yield f"  line {sentence['line']}: total {total} in log10, perplexity {perplexity}\n"
    yield f"  perplexity of the whole text: {_fixed(row['perplexity'])}"


@_by_model
def next_words(row: Result) -> Iterator[str]:
    if row["undefined"]:
        yield "  undefined: this context never occurred"
    else:
        yield from _table(
            [(visible(w["token"]), probability(w["p"], 4)) for w in row["next"]], "  "
        )


@_by_model
def explanations(row: Result) -> Iterator[str]:
    yield row["text"]


@_by_model
def latex(row: Result) -> Iterator[str]:
    yield row["latex"]


@_by_model
def samples(row: Result) -> Iterator[str]:
    for sample, ending in zip(row["samples"], row["endings"], strict=True):
        yield f"  {sample}{_ENDINGS[ending]}"


@_by_model
def confusions(row: Result) -> Iterator[str]:
    yield (
        f"  accuracy {row['accuracy']:.1%} on the {PART_NAMES[row['measured_on']]} text; "
        f"always the commonest label gives {row['baseline']:.1%}"
    )
    counts = zip(row["labels"], row["confusion"], strict=True)
    lines = [[label, *(f"{count:,}" for count in line)] for label, line in counts]
    yield from _table([["true \\ predicted", *row["labels"]], *lines], "  ")


def surprisals(result: Result) -> Iterator[str]:
    """The table's other columns are left to --json and --csv."""
    lines = [["model", "number", "word", "surprisal", "corrected", ""]]
    for row in result["rows"]:
        bits = (_fixed(row[key]) for key in ("surprisal", "surprisal_corrected"))
        unknown = "unknown" if row["unknown"] else ""
        lines.append([row["model"], str(row["word_number"]), row["word"], *bits, unknown])
    yield from _table(lines)
    yield ""
    yield from total_surprisals(result)


def total_surprisals(result: Result) -> Iterator[str]:
    rows = ([m["name"], f"{m['words']:,}", _fixed(m["surprisal"], 1)] for m in result["models"])
    yield from _table([["model", "words", "bits in all"], *rows])


def pair_accuracies(result: Result) -> Iterator[str]:
    rows = result["models"]
    lines = [["", *(row["name"] for row in rows)]]
    lines.append([f"all {rows[0]['pairs']:,} pairs", *(f"{row['accuracy']:.1%}" for row in rows)])
    for group in rows[0]["groups"]:
        lines.append([group or "(empty)", *(f"{row['groups'][group]:.1%}" for row in rows)])
    yield from _table(lines)


def written(result: Result) -> Iterator[str]:
    for path in result["files"]:
        yield f"Wrote {path}"
    if "options" in result:
        yield f"To repeat the figures, in that folder: {result['options']}"


def experiment(result: Result) -> Iterator[str]:
    by_character = result["ranked_by"] == "bits per character"
    yield from _table(_variant_rows(result["summary"], by_character))
    for run in result["runs"]:
        if run["error"]:
            yield f"Failed: {run['spec']} ({_varied(run)}): {run['error']}"
    if chosen := result["chosen"]:
        yield "\nChosen on the validation text:"
        yield from _table(_variant_rows(chosen, by_character))
    if "verdict" in result:
        yield f"{result['verdict']} {result['grounds']}"


def _variant_rows(summary: list[Result], by_character: bool) -> list[list[str]]:
    keys = list(dict.fromkeys(key for row in summary for key in row["settings"]))
    rows = []
    for row in summary:
        cells = {
            "model": row["name"],
            **{key: _setting_value(row["settings"], key) for key in keys},
        }
        cells["runs"] = str(row["runs"])
        for title, prefix in (("validation", ""), ("test", "test_")):
            if f"{prefix}mean" not in row:
                continue
            mean, sd = row[f"{prefix}mean"], row[f"{prefix}sd"]
            cells[f"{title} perplexity"] = _fixed(mean) + ("" if sd is None else f" ± {_fixed(sd)}")
            if by_character:
                cells[f"{title} bits/char"] = _fixed(row[f"{prefix}bits_per_char"], 3)
        rows.append(cells)
    return [list(rows[0]), *(list(cells.values()) for cells in rows)]


def _setting_value(settings: Result, key: str) -> str:
    value = settings.get(key, "")
    if isinstance(value, list):
        return "/".join(map(str, value)) or "none"
    return "auto" if value is None else str(value).removesuffix(".0")


def _varied(row: Result) -> str:
    settings = row["settings"]
    return ", ".join(f"{key}={_setting_value(settings, key)}" for key in settings) or "as given"
