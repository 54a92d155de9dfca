"""From a folder to a model, in float32, with a plain refusal of whatever is unsafe or unfit."""

from __future__ import annotations

import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from logging import CRITICAL
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError, safe_open
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.utils import logging

from lmstudio import hub
from lmstudio.errors import InputError
from lmstudio.memory import require_memory
from lmstudio.models.kind import Fitting
from lmstudio.models.pretrained.inside import InspectableModel
from lmstudio.models.pretrained.layouts import LAYOUTS
from lmstudio.models.pretrained.model import PretrainedModel
from lmstudio.models.pretrained.windows import Windows
from lmstudio.models.training.device import Device, cpu_device, device_named, give_memory_back
from lmstudio.models.training.gpu_state import gpu_failure, is_out_of_memory
from lmstudio.models.training.libraries import long_lived
from lmstudio.text.tokenizers.pretrained import PretrainedTokenizer, read_tokenizer

LONGEST_DEFAULT_CONTEXT = 1024
#: Four for each weight in float32, and a quarter as much again for working.
_BYTES_PER_PARAMETER = 5
_SMALLER = "Choose a smaller model."

#: The library patches torch while it loads, so two loads must not overlap.
_loading = threading.Lock()
#: Models that differ only in their settings share their weights.
_networks: weakref.WeakValueDictionary[object, torch.nn.Module] = weakref.WeakValueDictionary()


def load(
    folder: Path, name: str, context: int | None, stride: int | None, fitting: Fitting
) -> PretrainedModel:
    with _loading, _quiet(), _plain_errors(name):
        config = checked_config(folder, name, _count_parameters(folder))
        windows = _windows(config, name, context, stride)
        fitting.progress.report(0.3, "Reading its tokens")
        running = fitting.given_dataset is not None and fitting.given_dataset.running
        tokenizer = replace(read_tokenizer(folder, name), running=running)
        fitting.progress.report(0.5, "Loading its weights")
        device = device_named(fitting.device)
        try:
            network = _network_on(device, folder, name, config, tokenizer)
        except (RuntimeError, TypeError) as error:
            if not device.is_gpu:
                raise
            device = cpu_device(f"Running on the CPU instead: {gpu_failure(error)}.")
            network = _network_on(device, folder, name, config, tokenizer)
    model_class = InspectableModel if config.model_type in LAYOUTS else PretrainedModel
    model = model_class(network, tokenizer, windows)
    model.notes = device.notes
    if config.model_type not in LAYOUTS:
        model.notes += (
            f"The views inside a transformer do not know its architecture, {config.model_type}. "
            f"They know {', '.join(LAYOUTS)}.",
        )
    return model


def _network_on(
    device: Device, folder: Path, name: str, config: Any, tokenizer: PretrainedTokenizer
) -> Any:
    files = [folder / file for file in ("config.json", *hub.weight_files(folder))]
    key = device.where, *((file, file.stat().st_mtime_ns) for file in files)
    if (network := _networks.get(key)) is None:
        network = _read_network(folder, name, config)
        if device.is_gpu:
            weakref.finalize(network, _unload, vars(network), device.where).atexit = False
        network.to(device.where)
        _check_tokens(network, tokenizer, name)
        _check_causal(network, name)
        _networks[key] = network
    return network


def _unload(layers: dict[str, Any], where: torch.device) -> None:
    """For a network that no model uses any more. Its layers would outlive it by a moment."""
    layers.clear()
    give_memory_back(where)


def checked_config(folder: Path, name: str, parameters: int) -> Any:
    """The model's config, unless that or its size already shows that it cannot be run."""
    values = hub.read_json(folder / "config.json")
    model_type = str(values.get("model_type"))
    if model_type not in transformers.CONFIG_MAPPING and "auto_map" in values:
        raise InputError(
            f"{name} asks to run code of its own, which could do anything on this computer. "
            "That is never allowed here. Choose a model that transformers itself supports."
        )
    if model_type not in transformers.CONFIG_MAPPING:
        raise InputError(f"transformers does not know the architecture of {name}, {model_type}.")
    fills_gaps = "MaskedLM" in str(values.get("architectures"))
    if model_type not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or fills_gaps:
        raise _not_causal(name)
    if values.get("quantization_config"):
        raise InputError(f"{name} is quantised. Choose the model that it was made from.")
    if values.get("transformers_weights"):
        raise InputError(f"{name} points to other weights than model.safetensors.")
    require_memory(parameters * _BYTES_PER_PARAMETER, _SMALLER)
    # A config can name attention code to be fetched from the hub. The library chooses instead.
    ignored = ("auto_map", "attn_implementation", "experts_implementation")
    kept = {key: value for key, value in values.items() if key.lstrip("_") not in ignored}
    with _quiet(), _plain_errors(name), long_lived():
        config = transformers.CONFIG_MAPPING[model_type].from_dict(kept)
        # Looking the architecture up imports its code.
        transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    return config


def _count_parameters(folder: Path) -> int:
    count = 0
    for file in hub.weight_files(folder):
        with safe_open(folder / file, "numpy") as weights:
            names = weights.keys()
            count += sum(math.prod(weights.get_slice(name).get_shape()) for name in names)
    return count


def _windows(config: Any, name: str, context: int | None, stride: int | None) -> Windows:
    limit = getattr(config.get_text_config(), "max_position_embeddings", None)
    limit = limit if limit and limit > 0 else math.inf
    context = context or int(min(limit, LONGEST_DEFAULT_CONTEXT))
    if context > limit:
        raise InputError(f"context must be at most {limit:,}, which is all that {name} can read.")
    if stride and stride > context:
        raise InputError(f"stride must be at most the context, {context:,}, not {stride:,}.")
    return Windows(context, stride or max(context // 2, 1))


def _read_network(folder: Path, name: str, config: Any) -> Any:
    loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
        folder,
        config=config,
        # Left to itself, the library computes in whatever precision the file has.
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        local_files_only=True,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    network, report = loaded
    if wrong := {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}:
        raise InputError(
            f"{name} lacks weights that its config.json asks for, such as {min(wrong)}. "
            "They would be random, so it is not loaded."
        )
    return network.eval().requires_grad_(False)


def _check_tokens(network: Any, tokenizer: PretrainedTokenizer, name: str) -> None:
    if tokenizer.start_id is None:
        raise InputError(f"{name} has no start or end token, so its first word has no probability.")
    rows = network.get_input_embeddings().weight.shape[0]
    beyond = set(range(rows, len(tokenizer.vocabulary)))
    if beyond - tokenizer.tokens.special_ids or tokenizer.start_id in beyond:
        raise InputError(
            f"The tokenizer of {name} has {len(tokenizer.vocabulary):,} tokens, and its weights "
            f"are for {rows:,}. They do not belong together."
        )


@torch.inference_mode()
def _check_causal(network: Any, name: str) -> None:
    """The library also loads models such as BERT, which would see the word that they predict."""
    texts = torch.tensor([[0, 1, 1, 1], [0, 1, 2, 2]], device=network.device)
    first, second = network(input_ids=texts, use_cache=False).logits[:, :2].log_softmax(-1)
    if not first.isfinite().any():
        raise InputError(f"The weights of {name} are damaged: they give no numbers.")
    if not torch.allclose(first, second, rtol=1e-4, atol=1e-3):
        raise _not_causal(name)


def _not_causal(name: str) -> InputError:
    return InputError(
        f"{name} is not a causal language model: it does not predict each token from those "
        "before it. Choose one for text generation, such as distilbert/distilgpt2."
    )


@contextmanager
def _quiet() -> Iterator[None]:
    """What the library would log is checked here, and its progress bars are not ours."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(CRITICAL)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]


@contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    from huggingface_hub.errors import StrictDataclassError

    try:
        yield
    except InputError:
        raise
    except SafetensorError:
        raise InputError(f"The weights of {name} are damaged or cut short.") from None
    except (
        *(MemoryError, RuntimeError, OSError, ValueError, TypeError, ImportError),
        StrictDataclassError,
    ) as error:
        if is_out_of_memory(error):
            raise InputError(f"There is not enough memory for {name}. {_SMALLER}") from None
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"transformers cannot load {name}: {cause}") from None
