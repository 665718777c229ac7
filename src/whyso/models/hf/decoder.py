"""What an encoder-decoder's decoder reads before the first token of an output."""

from collections.abc import Sequence
from typing import Any

import torch

from whyso.models.hf.encoding import InputEncoder
from whyso.models.hf.forward import forward, frozen


def decoder_prefix(network: Any, encoder: InputEncoder, prompt: Sequence[int]) -> list[int]:
    """Return the start token, and after it any forced token, such as the target language's."""
    generation, tokenizer = network.generation_config, encoder.tokenizer
    starts = (
        generation.decoder_start_token_id,
        getattr(network.config, "decoder_start_token_id", None),
        generation.bos_token_id,
    )
    start = next((each for each in starts if each is not None), network.config.pad_token_id)
    if generation.forced_bos_token_id is not None:
        return [start, generation.forced_bos_token_id]
    has_language = getattr(tokenizer, "tgt_lang", None) is not None
    if not has_language and hasattr(tokenizer, "lang_token_to_id"):
        return _predicted_prefix(network, tokenizer, prompt, start)  # M2M100 would raise below.
    bare = encoder.tokenize("a", as_target=True)[0]
    with_special = encoder.tokenize("a", special=True, as_target=True)[0]
    leading = with_special[: with_special.index(bare[0])] if bare else []
    if not has_language:
        return _predicted_prefix(network, tokenizer, prompt, start) if leading else [start]
    if shift := getattr(network, "prepare_decoder_input_ids_from_labels", None):
        start = int(shift(labels=torch.tensor([with_special]))[0, 0])  # mBART's is the language.
    return [start, *leading]


def _predicted_prefix(network: Any, tokenizer: Any, prompt: Sequence[int], start: int) -> list[int]:
    """Return the start token, and the model's first token if that is a control token."""
    ids = torch.tensor([prompt], device=network.device)
    arguments = {"input_ids": ids, "decoder_input_ids": ids.new_tensor([[start]])}
    with frozen(network):
        first = int(forward(network, arguments).logits[0, -1].argmax())
    is_control = first in tokenizer.all_special_ids and first != tokenizer.eos_token_id
    return [start, first] if is_control else [start]
