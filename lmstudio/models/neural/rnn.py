"""The kind `rnn`. Its formulas are in rnn_layer.py."""

from lmstudio.models.neural.recurrent_kind import recurrent_kind

KIND = recurrent_kind(
    "rnn",
    "Recurrent network",
    "Carries a state from token to token, so it can see all that came before.",
)
