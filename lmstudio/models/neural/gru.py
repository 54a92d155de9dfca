"""The kind `gru`. Its formulas are in cells.py."""

from lmstudio.models.training.kinds import recurrent_kind

KIND = recurrent_kind("gru", "GRU", "A recurrent network with two gates that decide what to keep.")
