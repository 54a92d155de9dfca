"""The kind `lstm`. Its formulas are in cells.py."""

from lmstudio.models.training.kinds import recurrent_kind

KIND = recurrent_kind(
    "lstm", "LSTM", "A recurrent network with a memory cell and three gates; the strongest here."
)
