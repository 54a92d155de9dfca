"""Looking inside a transformer, ours or a pretrained one. Start with sentence_pass.py."""
