"""From files to datasets: reading, sentences, tokens, vocabulary and split."""
