"""The kind `rnn`. Its formulas are in cells.py."""

from lmstudio.models.training.kinds import recurrent_kind

KIND = recurrent_kind(
    "rnn",
    "Recurrent network",
    "Carries a state from token to token, so it can see the whole sentence.",
)
