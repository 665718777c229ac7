"""What an encoder-decoder's decoder reads before the first token of an output."""

from collections.abc import Sequence
from typing import Any

import torch

from whyso.models.hf.encoding import Encoder
from whyso.models.hf.forward import at_rest, forward
from whyso.models.hf.library import quiet


def decoder_prefix(network: Any, encoder: Encoder, prompt: Sequence[int]) -> list[int]:
    """The start token, and then a forced token such as that of the target language, if any."""
    own, tokenizer = network.generation_config, encoder.tokenizer
    starts = (
        own.decoder_start_token_id,
        getattr(network.config, "decoder_start_token_id", None),
        own.bos_token_id,
    )
    start = next((each for each in starts if each is not None), network.config.pad_token_id)
    if own.forced_bos_token_id is not None:
        return [start, own.forced_bos_token_id]
    has_language = getattr(tokenizer, "tgt_lang", None) is not None
    if not has_language and hasattr(tokenizer, "lang_token_to_id"):
        return _with_chosen_token(network, tokenizer, prompt, start)  # M2M100 would raise.
    bare, marked = (encoder.pieces("a", special=on, as_target=True)[0] for on in (False, True))
    before = marked[: marked.index(bare[0])] if bare else []
    if not has_language:
        return _with_chosen_token(network, tokenizer, prompt, start) if before else [start]
    if shift := getattr(network, "prepare_decoder_input_ids_from_labels", None):
        start = int(shift(labels=torch.tensor([marked]))[0, 0])  # mBART starts from the language.
    return [start, *before]


def _with_chosen_token(
    network: Any, tokenizer: Any, prompt: Sequence[int], start: int
) -> list[int]:
    """With nothing forced, a control token that the model writes first is no part of the text."""
    ids = torch.tensor([prompt], device=network.device)
    given = {"input_ids": ids, "decoder_input_ids": ids.new_tensor([[start]])}
    with at_rest(network), quiet():
        first = int(forward(network, given).logits[0, -1].argmax())
    is_control = first in tokenizer.all_special_ids and first != tokenizer.eos_token_id
    return [start, first] if is_control else [start]
