"""From typed logits or probabilities to a cross-entropy and a perplexity.

    p(w) = exp(z(w) / T) / Σ exp(z / T)
    cross-entropy = −ln p(the true word)
    perplexity = exp(cross-entropy)

Probabilities are carried as logarithms, so that a loss is right even where p is too small to hold.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from lmstudio.analysis.by_hand.sheet import Line, Part, Sheet, added, over, power, shown, written
from lmstudio.analysis.by_hand.typed_numbers import Named, read_named
from lmstudio.analysis.notation import Notation, visible
from lmstudio.analysis.working.expression import Atom, Row
from lmstudio.errors import InputError

MOST_WORDS = 50
OTHERS = "all others"
#: A slide's probabilities are rounded, so their sum may be this much over 1.
_ROUNDING = 0.02
#: Beyond this, exp(z) is too large or too small to read.
_LARGEST_EXPONENT = 25
#: Each unit's logarithm, and its base.
_LOGS = {"nats": ("ln", "e"), "bits": ("log_2", "2"), "log10": ("log_10", "10")}


@dataclass
class Worked:
    """A table with a row for each word, and the results under it."""

    sheet: Sheet = field(default_factory=Sheet)
    words: list[str] = field(default_factory=list)
    #: By heading. The first holds what was typed.
    columns: dict[str, list[Line]] = field(default_factory=dict)
    #: The heading of the column of probabilities, which gets bars.
    probabilities: str = ""
    #: The rows that the target gives any weight.
    true_rows: list[int] = field(default_factory=list)
    #: Each with its name.
    results: list[tuple[str, Line]] = field(default_factory=list)
    #: What is written out until a number is chosen.
    story: list[Line] = field(default_factory=list)
    #: How the numbers were read, where that is not plain.
    note: str = ""


def work_out(given: str, text: str, temperature: float, target: str, notation: Notation) -> Worked:
    """`given` says what `text` holds: "logits", "distribution", "words" or "loss"."""
    entries = read_named(text, lone_comma_is_decimal=given != "logits")
    if not entries:
        raise InputError("Type some numbers, with spaces or commas between them.")
    if len(entries) > MOST_WORDS:
        raise InputError(f"There is room for {MOST_WORDS} numbers.")
    worked = Worked()
    if given == "loss":
        _from_loss(worked, entries, notation)
        return worked
    worked.words = [entry.name or f"word {n}" for n, entry in enumerate(entries, 1)]
    values = [entry.value for entry in entries]
    if given != "logits" and min(values) < 0:
        raise InputError(
            f"{shown(min(values))} is no probability. For such numbers, choose logits."
        )
    if given == "words":
        _from_true_words(worked, values, notation)
    elif given == "logits":
        _judge(worked, _from_logits(worked, values, temperature), target, notation)
    else:
        _judge(worked, _from_distribution(worked, values, temperature), target, notation)
    return worked


def _of(symbol: str, word: str) -> Row:
    return written(f"{symbol} (", Atom(" ".join(map(visible, word.split())), "words"), ")")


def _log(p: float) -> float:
    return math.log(p) if p else -math.inf


def _exp(x: float) -> float:
    return math.exp(x) if x < 709 else math.inf


def _typed(worked: Worked, heading: str, symbol: str, values: Sequence[float]) -> list[Line]:
    worked.columns[heading] = [
        worked.sheet.typed(_of(symbol, word), value, "As you typed it.")
        for word, value in zip(worked.words, values, strict=True)
    ]
    return worked.columns[heading]


def _from_logits(worked: Worked, values: Sequence[float], temperature: float) -> list[float]:
    if max(values) == -math.inf:
        raise InputError("At least one logit must be above −∞.")
    if min(values) > 0 and (values[0] < 1 if len(values) == 1 else math.isclose(sum(values), 1)):
        worked.note = "For probabilities, choose “a distribution” above."
    scores = _typed(worked, "logit z", "z", values)
    if temperature != 1:
        about = "A temperature under 1 sharpens the distribution, and one over 1 flattens it."
        scores = worked.columns["z / T"] = [
            worked.sheet.add(
                over(z.equation.left, "T"), "", over(z, temperature), z.value / temperature, about
            )
            for z in scores
        ]
    return _softmax(worked, scores)


def _softmax(worked: Worked, scores: Sequence[Line]) -> list[float]:
    """Adds the columns of exponentials and probabilities, and returns the log probabilities."""
    sheet, largest = worked.sheet, max(score.value for score in scores)
    about = "The exponential makes every score positive, and keeps their order."
    shift, less_symbol, less_figure = 0.0, "", written()
    if abs(largest) > _LARGEST_EXPONENT:
        shift, less_symbol, less_figure = largest, "− max", written("−", largest)
        about += " Taking the largest from each changes no probability."
    exponentials = worked.columns["exp"] = [
        sheet.add(
            written("exp (", score.equation.left, less_symbol, ")"),
            "",
            written("exp (", score, less_figure, ")"),
            math.exp(score.value - shift),
            about,
        )
        for score in scores
    ]
    total = _normalise(worked, exponentials)
    return [score.value - shift - math.log(total) for score in scores]


def _normalise(worked: Worked, weights: Sequence[Line], symbol: str = "p") -> float:
    sheet, value = worked.sheet, math.fsum(weight.value for weight in weights)
    terms = added([weight] for weight in weights)
    total = sheet.add("Z", "", terms, value, "The normaliser: the sum over all the words.")
    worked.results.append(("sum Z", total))
    worked.probabilities = "probability"
    worked.columns["probability"] = [
        sheet.add(
            _of(symbol, word),
            over(weight.equation.left, "Z"),
            over(weight, total),
            weight.value / value,
            "The word's share of the sum.",
        )
        for word, weight in zip(worked.words, weights, strict=True)
    ]
    return value


def _from_distribution(worked: Worked, values: Sequence[float], temperature: float) -> list[float]:
    sheet, total = worked.sheet, math.fsum(values)
    are_counts = all(value.is_integer() for value in values)
    if total > 1 + _ROUNDING and not are_counts:
        raise InputError(
            f"These add up to {shown(total)}, so they are no distribution. Choose logits or the "
            "true words' probabilities, or write percentages with %."
        )
    if total < 1 - 1e-9 and (temperature == 1 or total < 1 - _ROUNDING):
        typed = _typed(worked, "probability", "p", values)
        rest = written("1 − (", added([p] for p in typed), ")")
        typed.append(sheet.add(_of("p", OTHERS), "", rest, 1 - total, "What is left over."))
        worked.words.append(OTHERS)
        if temperature != 1:
            worked.note = "Temperature is left out: it needs the probability of every word."
    elif temperature != 1:
        about = "The logarithm of a probability serves as its logit."
        worked.columns["ln p / T"] = [
            sheet.add(
                over(written("ln", p.equation.left), "T"),
                "",
                over(written("ln", p), temperature),
                _log(p.value) / temperature,
                about,
            )
            for p in _typed(worked, "typed", "p_0", values)
        ]
        return _softmax(worked, worked.columns["ln p / T"])
    elif total > 1 + 1e-9:
        worked.note = f"These add up to {shown(total)}, so each is divided by that."
        _normalise(worked, _typed(worked, "typed", "c", values))
    else:
        _typed(worked, "probability", "p", values)
    worked.probabilities = "probability"
    return [_log(p.value) for p in worked.columns["probability"]]


def _read_target(target: str, words: Sequence[str]) -> list[float]:
    """Each word's share of the target: from a word, its place in the list, or a distribution."""
    target = target.strip() or words[0]
    folded = [word.casefold() for word in words]
    if target in words:
        place = words.index(target)
    elif target.casefold() in folded:
        place = folded.index(target.casefold())
    elif target in (places := [str(n) for n in range(1, len(words) + 1)]):
        place = places.index(target)
    else:
        return _read_shares(target, words)
    return [float(row == place) for row in range(len(words))]


def _read_shares(target: str, words: Sequence[str]) -> list[float]:
    mistake = InputError(
        f"The true word must be one of the words, its place from 1 to {len(words)}, "
        "or a probability for each word."
    )
    try:
        entries = read_named(target)
    except InputError:
        raise mistake from None
    shares = [entry.value for entry in entries]
    if entries and entries[0].name:
        if not all(entry.name in words for entry in entries):
            raise mistake
        by_word = {entry.name: entry.value for entry in entries}
        shares = [by_word.get(word, 0.0) for word in words]
    elif words[-1] == OTHERS and len(shares) == len(words) - 1:
        shares.append(0.0)
    if len(shares) != len(words) or min(shares) < 0 or abs(sum(shares) - 1) > _ROUNDING:
        raise mistake
    return shares


def _judge(worked: Worked, log_probs: Sequence[float], target: str, notation: Notation) -> None:
    """The cross-entropy of the distribution against the target, and its own entropy."""
    probabilities = worked.columns["probability"]
    try:
        shares = _read_target(target, worked.words)
    except InputError as error:
        worked.note = str(error)
        worked.story = probabilities[:1]
        return
    rows = worked.true_rows = [row for row, share in enumerate(shares) if share]
    nats = 0.0 - math.fsum(shares[row] * log_probs[row] for row in rows)

    def cross_entropy(log: str) -> tuple[Part, Part]:
        if max(shares) == 1 and len(rows) == 1:
            p = probabilities[rows[0]]
            return written(f"- {log}", p.equation.left), written(f"- {log}", p)
        terms = added([shares[row], f"· {log}", probabilities[row]] for row in rows)
        return f"- Σ t · {log} p", written("- (", terms, ")")

    if len(rows) == 1 and len(worked.columns) > 1:
        worked.story.append(probabilities[rows[0]])
    _conclude(
        worked, nats, {unit: cross_entropy(log) for unit, (log, _) in _LOGS.items()}, notation
    )
    if worked.words[-1] != OTHERS:
        log, possible = _LOGS[notation.unit][0], [p for p in probabilities if p.value]
        entropy = worked.sheet.add(
            "entropy",
            f"- Σ p · {log} p",
            written("- (", added([p, f"· {log}", p] for p in possible), ")"),
            notation.from_nats(0.0 - math.fsum(p.value * math.log(p.value) for p in possible)),
            "The surprise to expect, were words drawn from this very distribution.",
            notation.unit_name,
        )
        worked.results.append((f"entropy, {notation.unit_name}", entropy))


def _units(notation: Notation) -> list[Notation]:
    """Slides use both bits and nats, so both are given. The user's own unit is first."""
    return [Notation(unit=unit) for unit in dict.fromkeys([notation.unit, "nats", "bits"])]


def _conclude(
    worked: Worked, nats: float, working: dict[str, tuple[Part, Part]], notation: Notation
) -> None:
    """`working` holds, for each unit, the cross-entropy in symbols and in figures."""
    about = "The cross-entropy: the surprise at the true word, on average. Lower is better."
    losses = []
    for each in _units(notation):
        name = each.unit_name
        losses.append(worked.sheet.add("H", *working[each.unit], each.from_nats(nats), about, name))
        worked.results.append((f"cross-entropy, {name}", losses[-1]))
    base = _LOGS[notation.unit][1]
    about = "As hard as a choice among this many equally likely words. Lower is better."
    perplexity = worked.sheet.add(
        "perplexity", power(base, "H"), power(base, losses[0]), _exp(nats), about
    )
    worked.results.append(("perplexity", perplexity))
    worked.story += [*losses, perplexity]


def _from_true_words(worked: Worked, values: Sequence[float], notation: Notation) -> None:
    if max(values) > 1:
        raise InputError(f"{shown(max(values))} is no probability. Write a percentage with %.")
    sheet, log = worked.sheet, _LOGS[notation.unit][0]
    probabilities = _typed(worked, "probability", "p", values)
    worked.probabilities = "probability"
    worked.columns[notation.unit_name] = [
        sheet.add(
            written(f"- {log}", p.equation.left),
            "",
            written(f"- {log}", p),
            notation.from_nats(0.0 - _log(p.value)),
            "The surprise at this word.",
            notation.unit_name,
        )
        for p in probabilities
    ]
    factors = written(*[part for p in probabilities for part in ("·", p)][1:])
    product = sheet.add("P", "", factors, math.prod(values), "The probability of all the words.")
    worked.results.append(("product", product))
    working: dict[str, tuple[Part, Part]] = {
        unit: (
            written("-", over("1", "N"), f"Σ {log} p"),
            written("- (", added([log, p] for p in probabilities), ") /", len(values)),
        )
        for unit, (log, _) in _LOGS.items()
    }
    _conclude(worked, 0.0 - math.fsum(map(_log, values)) / len(values), working, notation)


def _from_loss(worked: Worked, entries: Sequence[Named], notation: Notation) -> None:
    """One number, whose name is its unit or "perplexity"."""
    name, value = entries[0].name.casefold(), entries[0].value
    unit = next((u for u in _LOGS if u.removesuffix("s") in name), notation.unit)
    if len(entries) > 1 or value < 0:
        raise InputError("Type one cross-entropy, such as “6.5 bits”, or “perplexity 90”.")
    working: dict[str, tuple[Part, Part]]
    if name.startswith(("perplexity", "pp")):
        if value < 1:
            raise InputError("A perplexity is at least 1.")
        working = {
            unit: (f"{log} ( perplexity )", written(log, value)) for unit, (log, _) in _LOGS.items()
        }
        _conclude(worked, math.log(value), working, notation)
        return
    typed = Notation(unit=unit)
    working = {
        other: ("", written(value, f"· {log}", _LOGS[unit][1])) for other, (log, _) in _LOGS.items()
    }
    working[unit] = "", ""
    _conclude(worked, value / typed.from_nats(1.0), working, typed)
