"""Files as students write them, right and wrong."""

WITTEN_BELL = """\
def probability(word, context, counts):
    if context:
        lower = probability(word, context[1:], counts)
    else:
        lower = 1 / counts.V
    total, distinct = counts.total(context), counts.distinct(context)
    if total == 0:
        return lower
    return (counts.count(context, word) + distinct * lower) / (total + distinct)
"""
ADD_K = """\
def probability(word, context, counts, order=2, k=1.0):
    return (counts.count(context, word) + k) / (counts.total(context) + k * counts.V)
"""
#: It forgets to multiply V by k, and so is right only at k = 1.
TOO_LITTLE = ADD_K.replace("k=1.0", "k=0.5").replace("k * counts.V", "counts.V")
RAISES = """\
def probability(word, context, counts):
    seen = counts.count(context, word)
    return seen / counts.total(context)
"""
NETWORK = """\
from torch import nn

class Network(nn.Module):
    def __init__(self, vocabulary_size, hidden=8, epochs=3):
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, hidden)
        self.recurrent = nn.GRU(hidden, hidden, batch_first=True, bidirectional=False)
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(hidden, vocabulary_size)
        self.output.weight = self.embedding.weight

    def forward(self, ids):
        h, _ = self.recurrent(self.embedding(ids))
        return self.output(self.dropout(h[..., -self.output.in_features :]))
"""
PEEKS = NETWORK.replace("bidirectional=False", "bidirectional=True")
