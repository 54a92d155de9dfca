"""The kind `gru`. Its formulas are in gru_layer.py."""

from lmstudio.models.neural.recurrent_kind import recurrent_kind

KIND = recurrent_kind("gru", "GRU", "A recurrent network with two gates that decide what to keep.")
