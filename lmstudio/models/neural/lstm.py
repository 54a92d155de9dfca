"""The kind `lstm`. Its formulas are in lstm_layer.py."""

from lmstudio.models.neural.recurrent_kind import recurrent_kind

KIND = recurrent_kind("lstm", "LSTM", "A recurrent network with a memory cell and three gates.")
