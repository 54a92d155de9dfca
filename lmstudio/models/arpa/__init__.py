"""The ARPA format, in which toolkits such as KenLM and SRILM exchange backoff models."""

from lmstudio.models.arpa.model import ArpaModel, restore_arpa
from lmstudio.models.arpa.notes import on_exporting
from lmstudio.models.arpa.reader import has_arpa_header, is_arpa, read_arpa
from lmstudio.models.arpa.writer import why_not_arpa, write_arpa

__all__ = [
    "ArpaModel",
    "has_arpa_header",
    "is_arpa",
    "on_exporting",
    "read_arpa",
    "restore_arpa",
    "why_not_arpa",
    "write_arpa",
]
