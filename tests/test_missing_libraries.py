"""On a system for which a library is not made, what needs it is refused, and the rest works."""

import sys

import pytest

import lmstudio
from lmstudio.errors import InputError
from lmstudio.text.languages import reads_on


def test_without_pyarrow_only_arpa_and_parquet_are_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    model = lmstudio.train(lmstudio.dataset(toy="owls hunt\nbats hunt"), "kn")
    (arpa := tmp_path / "owls.arpa").write_text("\\data\\\nngram 1=1\n")
    (table := tmp_path / "owls.parquet").write_bytes(b"PAR1\x15\x04")
    with pytest.raises(InputError, match="Writing an ARPA file needs the pyarrow library"):
        lmstudio.export_arpa(model, arpa)
    with pytest.raises(InputError, match="Reading an ARPA file needs the pyarrow library"):
        lmstudio.load(arpa)
    with pytest.raises(InputError, match=r"owls\.parquet needs the pyarrow library"):
        lmstudio.dataset(table)


def test_without_sentencex_prose_is_split_by_the_common_rules_only(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentencex", None)
    reads_on.cache_clear()
    prose = " ".join(f"Die Eule jagt {n} Mäuse. Dann schläft sie." for n in range(20))
    lmstudio.dataset(text=prose, sentences="prose")
    with pytest.raises(InputError, match="needs the sentencex library"):
        lmstudio.dataset(text=prose, sentences="prose", language="de")
