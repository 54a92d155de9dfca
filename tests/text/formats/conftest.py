import pytest

from lmstudio.text.reading import ReadingSettings, read_corpus


@pytest.fixture
def read(tmp_path):
    """Saves the content under a name, and reads it as a corpus."""

    def read(name, content, findings=None, **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus([path], settings=ReadingSettings(**settings), findings=findings)

    return read


@pytest.fixture
def texts(read):
    return lambda *given, **settings: [d.text for d in read(*given, **settings).documents]


@pytest.fixture
def rows(read):
    return lambda *given, **more: [(d.label, d.text) for d in read(*given, **more).documents]
