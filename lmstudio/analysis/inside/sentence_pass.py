"""One recorded pass over the selected sentence, which all views into a transformer share."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, replace

from lmstudio.analysis.focus import Focus, Probe, token_at
from lmstudio.analysis.notation import Notation
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Model
from lmstudio.models.transformer_pass import Architecture, HasTransformerPass, TransformerPass

#: A pass keeps a weight for each pair of tokens in each head, so its length has a limit.
MOST_TOKENS = 300

#: Each model's latest pass, so that selecting another token or view does not run it again.
_latest: weakref.WeakKeyDictionary[Model, tuple[Context, TransformerPass]]
_latest = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SentencePass:
    """A row is a token that was read. Its numbers lead to the prediction of the token after it."""

    architecture: Architecture
    recorded: TransformerPass
    #: The token of each row, as it is shown.
    names: tuple[str, ...]
    #: For each row, the id of the token that it is to predict, and the focus that selects that.
    targets: tuple[int, ...]
    focuses: tuple[Focus, ...]
    #: The row that makes the selected prediction.
    row: int


def pass_over(model: Model, focus: Focus, notation: Notation) -> SentencePass:
    """Over the whole sentence if one window holds it, and otherwise up to the selected token."""
    assert isinstance(model, HasTransformerPass)
    chosen, start = focus.prediction(model), focus.start(model)
    whole = (*start.ids, *model.tokenizer.ids(focus.sentence))
    before, window = chosen.context.ids, model.architecture.context
    in_sentence = whole[: len(before)] == before
    ids = whole if in_sentence and len(whole) < min(window, MOST_TOKENS) else before
    if min(len(ids) + 1, window) > MOST_TOKENS:
        raise InputError(
            f"This view draws up to {MOST_TOKENS} tokens, and {len(ids):,} come before the "
            "selected one. Select an earlier token, or type a shorter text."
        )
    recorded = _recorded(model, replace(start, ids=ids))
    # The last row reads the last id, so a row is known by how many ids have been read.
    read = range(len(ids) + 1 - len(recorded.tokens), len(ids) + 1)
    vocabulary, spans, symbols = model.vocabulary, focus.spans(model), model.vocabulary.spell(ids)
    after_all = vocabulary.end if model.ends_excerpts else None
    if after_all is None:
        after_all = int(recorded.logits.argmax())
    following = [*ids, after_all]
    following[len(before)] = chosen.word

    def focus_after(count: int) -> Focus:
        index = count - len(start.ids)
        if count == len(before):
            return focus
        # No character selects the later parts of a split character, or what follows the text.
        if in_sentence and 0 <= index < len(spans) and token_at(spans, spans[index][0]) == index:
            return replace(focus, position=spans[index][0], probe=None)
        word = vocabulary.symbol(following[count])
        return replace(focus, probe=Probe(word, tuple(symbols[:count])))

    return SentencePass(
        model.architecture,
        recorded,
        tuple(notation.symbol(vocabulary, token) for token in recorded.tokens),
        tuple(following[count] for count in read),
        tuple(map(focus_after, read)),
        read.index(len(before)),
    )


def _recorded(model: Model, context: Context) -> TransformerPass:
    assert isinstance(model, HasTransformerPass)
    latest = _latest.get(model)
    if latest is None or latest[0] != context:
        latest = _latest[model] = context, model.transformer_pass(context)
    return latest[1]
