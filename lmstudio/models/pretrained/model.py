"""One of the library's models, asked as any of ours is.

The start token comes first, once in each window, so that the first word has a probability.
No end is predicted.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lmstudio.arrays import Bools, Floats, Ints, offsets_of
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Cursor, Model
from lmstudio.models.capabilities import softmax
from lmstudio.models.explanation import Explanation, Step, explain_softmax
from lmstudio.models.pretrained.batches import PaddedBatch, Reading, padded
from lmstudio.models.pretrained.windows import Windows
from lmstudio.models.terms import Term
from lmstudio.models.training.device import working_on
from lmstudio.models.training.gpu_state import gpu_failure, is_out_of_memory
from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Sentences
from lmstudio.text.tokenizers.pretrained import PretrainedTokenizer

#: On a CPU, larger batches are no faster, and would keep Cancel waiting.
_TOKENS_PER_BATCH = {"cpu": 384, "cuda": 2048, "mps": 2048}

#: Logits in blocks of columns, each with the id of its first column: (wanted tokens, columns).
LogitBlocks = Iterator[tuple[int, Tensor]]
#: From a batch and one such block to a logarithm for each prediction.
LogPart = Callable[[PaddedBatch, int, Tensor], Tensor]


class PretrainedModel(Model):
    tokenizer: PretrainedTokenizer

    def __init__(self, network: Any, tokenizer: PretrainedTokenizer, windows: Windows) -> None:
        super().__init__(tokenizer, None)
        self.network, self.windows = network, windows
        self.layout = "none" if tokenizer.running else "lines"
        self.resolved = {"context": windows.context, "stride": windows.stride}
        self._size: int = network.num_parameters()
        self._rows: int = network.get_input_embeddings().weight.shape[0]
        # Several views ask about the selected word, one after another.
        self._last_asked: tuple[tuple[int, ...], Floats] | None = None

    @property
    def size(self) -> int:
        return self._size

    # One prediction

    def seen(self, context: Context) -> tuple[int, ...]:
        """What the model reads to predict the next token, in our ids."""
        return (self.vocabulary.start, *context.ids[self.windows.read_from(len(context.ids)) :])

    def on_device(self, array: Ints | Bools) -> Tensor:
        return torch.as_tensor(array, device=self.network.device)

    def as_input(self, ids: Sequence[Sequence[int]] | Ints) -> Tensor:
        """Our `<s>`, and any other id that the model lacks, becomes its start token."""
        given = self.on_device(np.asarray(ids, np.int64))
        is_known = given < min(len(self.vocabulary), self._rows)
        return torch.where(is_known, given, self.tokenizer.start_id or 0)

    def for_each_symbol(self, logits: Tensor) -> Floats:
        """An output layer may have more rows than there are tokens, or lack a special token's."""
        lacking = len(self.vocabulary) - logits.shape[-1]
        fitted = torch.nn.functional.pad(logits, (0, lacking), value=-torch.inf)
        return fitted.cpu().numpy()

    @torch.inference_mode()
    def logits(self, context: Context) -> Floats:
        seen, last = self.seen(context), self._last_asked
        if last is None or last[0] != seen:
            output = self.network(self.as_input([seen]), use_cache=False, logits_to_keep=1)
            last = self._last_asked = seen, self.for_each_symbol(output.logits[0, -1])
        return last[1]

    def distribution(self, context: Context) -> Floats:
        return softmax(self.logits(context))

    def cursor(self, context: Context) -> Cursor:
        return _CachingCursor(self, context.ids)

    def _explain(self, context: Context, word: int) -> Explanation:
        logit = self._logit_step(context, word)
        return explain_softmax(self.logits(context), logit, self.seen(context), word)

    def _logit_step(self, context: Context, word: int) -> Step:
        logit = Term(float(self.logits(context)[word]), "z_w", "the token's logit")
        return Step("logit", logit, "The model reads the context, and gives each token a logit.")

    # Whole texts

    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        def logit_of_target(batch: PaddedBatch, first: int, logits: Tensor) -> Tensor:
            columns = self.on_device(sentences.ids[batch.places] - first).long()
            inside = columns.clamp(0, logits.shape[1] - 1)
            return logits[self.on_device(batch.rows), inside].where(columns == inside, -torch.inf)

        return self._log_shares(sentences.ids, sentences.offsets, logit_of_target, progress)

    def log_probs_of_group(
        self, sentences: Sentences, members: Bools, progress: Progress = SILENT
    ) -> Floats:
        """See `HasGroupProbabilities`."""

        def logit_of_group(batch: PaddedBatch, first: int, logits: Tensor) -> Tensor:
            is_member = self.on_device(members[first : first + logits.shape[1]])
            return logits[:, is_member].logsumexp(1)[self.on_device(batch.rows)]

        # One more token in each sentence, which is predicted but never read.
        ids = np.insert(sentences.ids, sentences.offsets[1:], 0)
        return self._log_shares(ids, offsets_of(sentences.lengths + 1), logit_of_group, progress)

    @torch.inference_mode()
    def _log_shares(
        self,
        ids: Ints,
        offsets: Ints,
        log_part: LogPart,
        progress: Progress,
    ) -> Floats:
        """At each place, log(part / Σ exp(logit)), where `log_part` gives each block's part."""
        readings = [
            Reading(
                (self.vocabulary.start, *ids[start + read_from : start + end - 1].tolist()),
                range(start + first, start + end),
            )
            for start, stop in pairwise(offsets.tolist())
            for read_from, first, end in self.windows.over(stop - start)
        ]
        shares, done, where = np.zeros(len(ids)), 0, self.network.device
        with working_on(where):
            for batch in self._batches(readings, _TOKENS_PER_BATCH[where.type]):
                progress.report(done / len(ids), "Scoring")
                shares[batch.places] = self._log_shares_in(batch, log_part, progress)
                done += len(batch.places)
        return shares

    def _log_shares_in(self, batch: PaddedBatch, log_part: LogPart, progress: Progress) -> Floats:
        parts, totals = [], []
        try:
            for first, logits in self._logit_blocks(batch):
                progress.check()
                parts.append(log_part(batch, first, logits))
                totals.append(logits.logsumexp(1))
            part, total = (torch.stack(x).cpu().double().logsumexp(0) for x in (parts, totals))
        except RuntimeError as error:
            if self.network.device.type != "cpu":
                advice = "Choose the device cpu, or a smaller context."
                raise InputError(f"Scoring stopped: {gpu_failure(error)}. {advice}") from None
            if is_out_of_memory(error):
                raise InputError("There is not enough memory. Try a smaller context.") from None
            raise
        shares: Floats = part.numpy() - total.numpy()[batch.rows]
        return shares

    def _batches(self, readings: Sequence[Reading], size: int) -> Iterator[PaddedBatch]:
        return padded(readings, size)

    def _logit_blocks(self, batch: PaddedBatch) -> LogitBlocks:
        logits = self.network(self.as_input(batch.tokens), use_cache=False).logits
        yield 0, logits[self.on_device(batch.wanted)][:, : len(self.vocabulary)]


class _CachingCursor(Cursor):
    """Keeps the library's cache of keys and values, so that each token is read only once."""

    def __init__(self, model: PretrainedModel, ids: tuple[int, ...], cache: Any = None) -> None:
        """`cache` is that of all the ids but the last."""
        self._model, self._ids = model, ids
        read = model.seen(Context(ids)) if cache is None else ids[-1:]
        with torch.inference_mode():
            # The library adds to a cache in place, and other cursors may branch from this one.
            carried = {} if cache is None else {"cache": copy.deepcopy(cache)}
            output = model.network(
                model.as_input([read]), use_cache=True, logits_to_keep=1, **carried
            )
            self._logits = model.for_each_symbol(output.logits[0, -1])
        self._cache = output.get("cache")

    def distribution(self) -> Floats:
        return softmax(self._logits)

    def then(self, word: int) -> Cursor:
        read_from, length = self._model.windows.read_from, len(self._ids)
        in_same_window = read_from(length) == read_from(length + 1)
        cache = self._cache if in_same_window else None
        return _CachingCursor(self._model, (*self._ids, word), cache)
