import functools
import hashlib
import http.server
import threading
from dataclasses import replace

import pytest

from lmstudio.errors import Cancelled, InputError
from lmstudio.progress import Progress
from lmstudio.text import library

TEXT = b"the tide turns\n" * 5000
BUILT_IN = [entry for entry in library.catalogue().values() if not entry.url]


@pytest.mark.parametrize("entry", BUILT_IN, ids=lambda entry: entry.name)
def test_built_in_texts_match_the_catalogue(entry):
    corpus = library.load(entry.name)
    words = sum(len(document.text.split()) for document in corpus.documents)
    assert words == pytest.approx(entry.words, rel=0.02)
    assert entry.credit in corpus.credit
    assert corpus.typed == entry.toy


def test_speeches_are_labelled():
    assert {d.label for d in library.load("sotu-1900s").documents} == {"Democratic", "Republican"}
    assert {d.label for d in library.load("sotu").documents} == {"1700s", "1800s", "1900s", "2000s"}


def test_an_unknown_name_lists_the_library():
    with pytest.raises(InputError, match="sotu-1900s, sotu-1800s"):
        library.load("brown")


def test_checksums_are_those_of_the_reference_copies(shared):
    for entry in library.catalogue().values():
        if entry.url:
            data = next((shared / "data").rglob(f"{entry.name}.txt")).read_bytes()
            assert (hashlib.sha256(data).hexdigest(), len(data)) == (entry.sha256, entry.size)


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("kalevala", "Ensimmäinen runo Mieleni minun", "kansassa kasuavassa."),
        ("pride-and-prejudice", "Chapter 1 It is a truth", "of uniting them."),
        ("shakespeare", "First Citizen:", "Whiles thou art waking."),
        ("names", "emma olivia", "zzyzx"),
    ],
)
def test_a_downloaded_text_is_the_work_alone(name, first, last, shared, monkeypatch):
    folder = next((shared / "data").rglob(f"{name}.txt")).parent
    monkeypatch.setattr(library, "download_folder", lambda: folder)
    (document,) = library.load(name).documents
    words = document.text.split()
    text = " ".join(words)
    assert text.startswith(first) and text.endswith(last)
    assert "Gutenberg" not in text and "Kirjallisuuden Seura" not in text
    assert len(words) == pytest.approx(library.catalogue()[name].words, rel=0.02)


def test_an_editors_introduction_is_left_out(server):
    book = b"A notice.\r\nSee Song 1\r\n\r\nSong 1\r\nThe tide turns.\r\n"
    checksum = hashlib.sha256(book).hexdigest()
    server.entry = replace(server.entry, sha256=checksum, first_line="Song 1")
    server.entry.path.parent.mkdir()
    server.entry.path.write_bytes(book)
    assert library.load("tides").documents[0].text == "Song 1\nThe tide turns.\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A web server on this machine, and a library whose one text is on it."""
    (tmp_path / "tides.txt").write_bytes(TEXT)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    entry = library.Entry("tides", "Tides", "", "MIT", "A test.", 15_000, size=len(TEXT))
    url = f"http://127.0.0.1:{server.server_port}/tides.txt"
    server.entry = replace(entry, url=url, sha256=hashlib.sha256(TEXT).hexdigest())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(library, "catalogue", lambda: {"tides": server.entry})
    monkeypatch.setattr(library, "download_folder", lambda: tmp_path / "downloads")
    yield server
    stop(server)
    thread.join()


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_download_reports_progress_and_is_kept(server):
    fractions = []
    assert server.entry.needs_download
    corpus = library.load("tides", Progress(lambda fraction, _: fractions.append(fraction)))
    assert corpus.documents[0].text == TEXT.decode()
    assert fractions == sorted(fractions)
    assert any(0.3 < fraction < 0.7 for fraction in fractions)
    stop(server)
    assert not server.entry.needs_download
    assert library.load("tides").credit == "MIT. A test."


def test_a_cancelled_download_leaves_nothing(server):
    cancelled = threading.Event()
    progress = Progress(lambda fraction, _: fraction and cancelled.set(), cancelled)
    with pytest.raises(Cancelled):
        library.load("tides", progress)
    assert not any(library.download_folder().glob("*"))


def test_failed_downloads_name_the_cause(server, tmp_path):
    (tmp_path / "tides.txt").write_bytes(b"something else")
    with pytest.raises(InputError, match="checksum"):
        library.load("tides")
    (tmp_path / "tides.txt").unlink()
    with pytest.raises(InputError, match="answered 404"):
        library.load("tides")
    stop(server)
    with pytest.raises(InputError, match="cannot be reached"):
        library.load("tides")
    assert server.entry.needs_download
