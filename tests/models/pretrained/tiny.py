"""Pretrained models with random weights, small enough to make on the spot."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

END = "<|endoftext|>"
CONTEXT = 32
TEXT = "The keys to the cabinet are on the table. the cat sat on the mat\n\nthe dog ran"
_LAYERS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
_WIDE = {"intermediate_size": 24}
_GROUPED = _WIDE | {"num_key_value_heads": 2}
#: `opt` is one that the views cannot look inside, and `bert` is not causal.
SHAPES = {
    "gpt2": {},
    "gpt_neox": _WIDE,
    "llama": _GROUPED,
    "mistral": _GROUPED | {"sliding_window": 4},
    "qwen2": _GROUPED,
    "qwen3": _GROUPED | {"head_dim": 8},
    "opt": {"ffn_dim": 24, "word_embed_proj_dim": 16, "init_std": 0.3},
    "bert": _WIDE,
}


def tiny_tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=400, special_tokens=[END], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([TEXT, "ends\n\n"], trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=END, eos_token=END
    )


def save_tiny_model(folder, architecture, dtype=torch.float32):
    tokenizer = tiny_tokenizer()
    config = transformers.AutoConfig.for_model(
        architecture,
        # Like Pythia, it has more rows than tokens.
        vocab_size=len(tokenizer) + (7 if architecture == "gpt_neox" else 0),
        max_position_embeddings=CONTEXT,
        initializer_range=0.3,
        bos_token_id=0,
        eos_token_id=0,
        **_LAYERS | SHAPES[architecture],
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).to(dtype).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def library_model(folder):
    """The library's own, with nothing of ours around it."""
    return transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    ).requires_grad_(False)


def library_log_probs(folder, read, predicted):
    """Of the last tokens predicted after the start token and `read`, in one plain pass."""
    logits = library_model(folder)(torch.tensor([[0, *read]])).logits[0, :, : len(tiny_tokenizer())]
    rows = logits.log_softmax(-1)[-len(predicted) :]
    return [float(row[token]) for row, token in zip(rows, predicted, strict=True)]
