"""What a model would type next: whole words, whatever its tokens are, or the rest of a sentence."""

from __future__ import annotations

import heapq
import unicodedata
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lmstudio.analysis.decoding.draft import Draft
from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.arrays import Bools, largest
from lmstudio.models.base import Cursor, Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.characters import is_wide
from lmstudio.text.prose import sentences_in
from lmstudio.text.tokenizers import Tokenizer
from lmstudio.text.vocabulary import END, LINE_END, Vocabulary

#: A search for whole words asks a character or subword model at most this many times.
MOST_STEPS = 120
#: The most tokens that finishing a sentence adds, by the tokenizer's unit.
_LONGEST_ENDING = {"word": 40, "subword": 80, "character": 200}
_CONTINUING: weakref.WeakKeyDictionary[Vocabulary, Bools] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Suggestion:
    #: A word, a sign, a line end or `</s>`.
    word: str
    #: Of a word in pieces: that of its pieces, times that of the word ending there.
    p: float
    #: The prompt with the word taken, ready for the next one.
    text: str


@dataclass(frozen=True, order=True)
class _Beginning:
    """The first pieces of a word. The likeliest sorts first."""

    minus_p: float
    ids: tuple[int, ...]
    #: The model's place before the last piece. None once the word is whole.
    before: Cursor | None = field(default=None, compare=False)


def suggest(
    model: Model, prompt: str, label: str | None, count: int, progress: Progress = SILENT
) -> tuple[Suggestion, ...]:
    """The likeliest words after the prompt, likeliest first. The unknown word cannot be typed."""
    found: dict[str, Suggestion] = {}
    cursor = Draft(prompt, label=label).cursor(model)
    for whole in _likeliest_words(model, cursor, count, progress):
        tokens = tuple(model.vocabulary.spell(whole.ids))
        if whole.ids == (model.vocabulary.end,):
            word, text = END, prompt.rstrip(" ")
        else:
            word = model.tokenizer.join(tokens).strip(" ")
            text = model.tokenizer.continued(_open_to_signs(model, prompt), tokens)
            if not (text.endswith(LINE_END) or is_wide(text[-1])):
                text += " "
        # Subwords can spell one word in several ways, and the likeliest stands for it.
        found.setdefault(word, Suggestion(word, -whole.minus_p, text))
        if len(found) == count:
            break
    return tuple(found.values())


def finish_sentence(
    model: Model, prompt: str, label: str | None, seed: int, progress: Progress = SILENT
) -> str:
    """The prompt, and an ending drawn at random. In running text it stops at a stop or line end."""
    length = _LONGEST_ENDING[model.tokenizer.unit]
    sampling = Sampling(max_tokens=length, skip_unknown=True, seed=seed)
    prompt = _open_to_signs(model, prompt)
    (sample,) = generate(model, prompt, sampling, 1, label, progress)
    if model.ends_excerpts:
        return sample.text
    ending = sample.text[len(prompt) :]
    line = ending.lstrip().partition(LINE_END)[0]
    space = ending.removesuffix(ending.lstrip())
    return prompt + space + next(iter(sentences_in(line)), "").rstrip()


def _open_to_signs(model: Model, prompt: str) -> str:
    """A word model does not see the last space, and a comma should not stand after it."""
    return prompt.rstrip(" ") if model.tokenizer.unit == "word" else prompt


def _likeliest_words(
    model: Model, cursor: Cursor, count: int, progress: Progress
) -> Iterator[_Beginning]:
    """Best-first search. A word is no likelier than its beginning, so they come out in order."""
    vocabulary, tokenizer = model.vocabulary, model.tokenizer
    p = cursor.distribution()
    first = largest(p, count + 1 if tokenizer.unit == "word" else MOST_STEPS).tolist()
    queue = [
        _Beginning(-float(p[symbol]), (symbol,), None if tokenizer.unit == "word" else cursor)
        for symbol in first
        if p[symbol] > 0 and symbol != vocabulary.unknown
    ]
    heapq.heapify(queue)
    steps = 0
    while queue:
        best = heapq.heappop(queue)
        if best.before is None:
            yield best
            continue
        spelled = tokenizer.decode(best.ids).strip(" ")
        if best.ids == (vocabulary.end,) or (spelled and not _is_in_a_word(spelled[-1])):
            yield best
        elif steps < MOST_STEPS:
            steps += 1
            progress.check()
            after = best.before.then(best.ids[-1])
            p, continuing = after.distribution(), _continuing(tokenizer)
            if spelled and (ends := float(p[~continuing].sum())):
                heapq.heappush(queue, _Beginning(best.minus_p * ends, best.ids))
            p = np.where(continuing, p, 0.0)
            for symbol in largest(p, min(int(np.count_nonzero(p)), 2 * count)).tolist():
                longer = _Beginning(best.minus_p * float(p[symbol]), (*best.ids, symbol), after)
                heapq.heappush(queue, longer)


def _is_in_a_word(character: str) -> bool:
    """Scripts without spaces show no end of a word, so each of their tokens stands alone."""
    is_letter = unicodedata.category(character)[0] in "LMN"
    return character in "'’" or (is_letter and not is_wide(character))


def _continuing(tokenizer: Tokenizer) -> Bools:
    """Which symbols go on with the word before them."""
    vocabulary = tokenizer.vocabulary
    if (continuing := _CONTINUING.get(vocabulary)) is None:
        continuing = np.array([_is_in_a_word(symbol[0]) for symbol in vocabulary.symbols])
        if (begins_a_word := tokenizer.may_follow("a ")) is not None:
            continuing &= ~begins_a_word
        _CONTINUING[vocabulary] = continuing
    return continuing
