"""The kind `pretrained`: any causal model that `transformers` loads from safetensors."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from lmstudio import hub
from lmstudio.models.base import Model
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.training.availability import require_torch
from lmstudio.models.training.libraries import load_transformers
from lmstudio.progress import Progress
from lmstudio.settings import Settings, setting


@dataclass(frozen=True)
class ListedModel:
    name: str
    parameters: int
    megabytes: int
    licence: str
    about: str


SUGGESTIONS = (
    ListedModel("distilbert/distilgpt2", 82_000_000, 355, "Apache 2.0", "GPT-2 at half the depth"),
    ListedModel("openai-community/gpt2", 124_000_000, 550, "MIT", "The smallest GPT-2, of 2019"),
    ListedModel("EleutherAI/pythia-70m", 70_000_000, 170, "Apache 2.0", "The quickest here"),
    ListedModel("HuggingFaceTB/SmolLM2-135M", 135_000_000, 275, "Apache 2.0", "Built like Llama"),
    ListedModel(
        "HuggingFaceTB/SmolLM2-135M-Instruct", 135_000_000, 275, "Apache 2.0", "Tuned to chat"
    ),
)


@dataclass(frozen=True)
class PretrainedSettings(Settings):
    name: str = setting("", "A name on Hugging Face, such as distilbert/distilgpt2, or a folder.")
    revision: str | None = setting(
        None, "A branch, a tag or a commit on Hugging Face.", automatic="newest"
    )
    context: int | None = setting(
        None,
        "The most tokens that it reads at once: by default 1,024, or its own limit if less.",
        low=2,
    )
    stride: int | None = setting(
        None,
        "In a longer text, how many tokens each later window scores: by default half the context.",
        low=1,
    )

    @property
    def title(self) -> str:
        return Path(self.name).name


def _fit(settings: PretrainedSettings, fitting: Fitting) -> Model:
    require_torch()
    folder = hub.find(settings.name, settings.revision)
    fitting.progress.report(0, "Starting transformers")
    load_transformers()
    from lmstudio.models.pretrained.loading import load

    model = load(folder, settings.title, settings.context, settings.stride, fitting)
    model.resolved["revision"] = revision = hub.revision_of(folder, settings.revision)
    model.resolved["name"] = settings.name if revision else str(folder)
    return model


def _download(settings: PretrainedSettings, progress: Progress) -> None:
    def check(folder: Path, parameters: int) -> None:
        progress.report(0, "Starting transformers")
        load_transformers()
        from lmstudio.models.pretrained.loading import checked_config

        checked_config(folder, settings.name, parameters)

    require_torch()
    hub.download(settings.name, settings.revision, True, progress, check)


KIND = Kind(
    "pretrained",
    "Pretrained model",
    "GPT-2 or another transformer that was trained elsewhere, on far more text.",
    PretrainedSettings,
    _fit,
    family="Neural",
    basic_settings=(),
    needs_dataset=False,
    cost="costly",
    download=_download,
)
