"""The kind `arpa`: a model that another toolkit trained."""

from __future__ import annotations

from lmstudio.errors import InputError
from lmstudio.models.arpa.model import restore_arpa
from lmstudio.models.arpa.soundness import is_sound
from lmstudio.models.base import Model, State
from lmstudio.models.kind import Fitting, Kind
from lmstudio.settings import Settings


def _fit(settings: Settings, fitting: Fitting) -> Model:
    if fitting.start_from is None:
        raise InputError("An ARPA model is not trained here: open its file instead.")
    return fitting.start_from


def _restore(settings: Settings, dataset: None, state: State) -> Model:
    model = restore_arpa(state)
    if not is_sound(model):
        raise InputError("An ARPA model holds numbers that are no probabilities.")
    return model


KIND = Kind(
    "arpa",
    "Imported model",
    "Probabilities and backoff weights, listed in an ARPA file.",
    Settings,
    _fit,
    needs_dataset=False,
    from_file=True,
    stored_as="arrays",
    restore=_restore,
)
