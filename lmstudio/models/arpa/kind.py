"""The kind `arpa`: a model that another toolkit trained."""

from __future__ import annotations

from dataclasses import dataclass

from lmstudio.errors import InputError
from lmstudio.models.arpa.model import ArpaModel, restore_arpa
from lmstudio.models.base import Model, State
from lmstudio.models.kind import Fitting, Kind
from lmstudio.settings import Settings, setting


@dataclass(frozen=True)
class ArpaSettings(Settings):
    tokens: str = setting(
        "auto",
        "How text is cut into the file's tokens: auto follows the file, or else cuts at spaces.",
        choices=("auto", "space", "word", "char"),
    )
    lowercase: bool = setting(
        False, "Lower-case the text, for a file whose words are lower-cased.", label="lower-case"
    )


def _fit(settings: ArpaSettings, fitting: Fitting) -> Model:
    if not isinstance(fitting.start_from, ArpaModel):
        raise InputError("An ARPA model is not trained here: open its file instead.")
    tokens = None if settings.tokens == "auto" else settings.tokens
    return fitting.start_from.with_tokens(tokens, settings.lowercase or None)


def _restore(settings: ArpaSettings, dataset: None, state: State) -> Model:
    return restore_arpa(state)


KIND = Kind(
    "arpa",
    "Imported model",
    "Probabilities and backoff weights, listed in an ARPA file.",
    ArpaSettings,
    _fit,
    main_setting="tokens",
    needs_dataset=False,
    from_file=True,
    stored_as="arrays",
    restore=_restore,
)
