import random

import pytest


@pytest.fixture
def text_file(tmp_path):
    """Lines in which each word tends to follow the one before it."""
    draw, lines = random.Random(0), []
    for _ in range(300):
        word, line = draw.randrange(60), []
        for _ in range(draw.randint(3, 8)):
            word = (word + draw.choice((1, 1, 2, 7))) % 60 if draw.random() < 0.97 else word + 60
            line.append(f"word{word}")
        lines.append(" ".join(line))
    path = tmp_path / "text.txt"
    path.write_text("\n".join(lines))
    return path
