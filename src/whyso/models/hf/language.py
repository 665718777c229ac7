"""A causal or encoder-decoder transformer as a language model."""

from collections.abc import Sequence
from typing import Any

import torch

from whyso.core.errors import InputError, ModelError, brief, cause
from whyso.core.model import ModelInfo
from whyso.core.records import Notice
from whyso.core.types import Span
from whyso.models.hf import health
from whyso.models.hf.encoding import Encoder
from whyso.models.hf.forcing import Forcing
from whyso.models.hf.forward import at_rest
from whyso.models.hf.head import identified
from whyso.models.hf.inside.tokens import decoded
from whyso.models.hf.library import quiet
from whyso.models.hf.loading import Checkpoint
from whyso.models.language.base import Continuation, Prompt, Scorer, cut_short


class Local:
    """The output's tokens are never made again: they are joined on to each edited prompt's."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        network = self.source = checkpoint.network
        self.tokenizer = tokenizer = checkpoint.preprocessor
        self._encoder = Encoder(tokenizer, network, {})
        self._apart = network.config.is_encoder_decoder
        # T5's positions are relative, so its tokenizer's limit is only a habit.
        relative = hasattr(network.config, "relative_attention_num_buckets")
        self._limit = None if relative else self._encoder.limit
        self._warnings = (*health.rounding(checkpoint),)
        mask = tokenizer.unk_token if tokenizer.unk_token != tokenizer.eos_token else None
        self.info: ModelInfo = identified(
            checkpoint, takes="text", batch_size=256, mask_token=mask or "_"
        )

    def token_spans(self, text: str) -> list[Span] | None:
        return self._encoder.spans(text)

    def continues(self, prompt: Prompt) -> bool:
        return isinstance(prompt, str) and not self._apart

    def write(self, prompts: Sequence[Prompt], most: int) -> list[Continuation]:
        return [self._written(self._ids(prompt), most) for prompt in prompts]

    def forced(self, prompt: Prompt, text: str) -> Continuation:
        if not self.tokenizer.is_fast:
            raise ModelError("This tokenizer does not tell where its tokens lie. Use a fast one.")
        before = "" if self._apart else self._rendered(prompt)
        (head, _), (ids, ends) = (self._encoder.pieces(each) for each in (before, before + text))
        # After its prompt where possible: some tokenizers begin every text with a space.
        if ids[: len(head)] == head and len(ids) > len(head):
            ids, ends = ids[len(head) :], [end - len(before) for end in ends[len(head) :]]
        else:
            ids, ends = self._encoder.pieces(text, as_target=self._apart)
        if not ids:
            raise InputError(f"The model finds no tokens in the output {brief(text)}.")
        warnings = self._warnings
        if self.tokenizer.unk_token_id in ids and str(self.tokenizer.unk_token) not in text:
            message = (
                "The model cannot spell all of the output, and scores its unknown token there."
            )
            warnings += (Notice("unknown-token", message),)
        return Continuation(text, (*ends,), (*ids,), warnings)

    def scorer(self, usual: Prompt, continuations: Sequence[Continuation]) -> Scorer:
        longest = max(len(each.ids) for each in continuations)
        outputs = [each.ids for each in continuations]
        forcing = Forcing(self.source, self._fitting(self._ids(usual), longest), outputs)
        return lambda prompts: forcing([self._fitting(self._ids(p), longest) for p in prompts])

    def _rendered(self, prompt: Prompt) -> str:
        if isinstance(prompt, str):
            return prompt
        if not self.tokenizer.chat_template:
            raise InputError("This model has no chat template. Give its prompt as one text.")
        try:
            return str(
                self.tokenizer.apply_chat_template(
                    prompt, add_generation_prompt=True, tokenize=False
                )
            )
        except Exception as error:
            raise InputError(
                f"The model's chat template refuses these messages ({cause(error)})."
            ) from error

    def _ids(self, prompt: Prompt) -> list[int]:
        """A chat template brings its own special tokens. An empty prompt is the start token."""
        ids = self._encoder.pieces(self._rendered(prompt), special=isinstance(prompt, str))[0]
        start = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, 0)
        return ids or [next(each for each in start if each is not None)]

    def _fitting(self, ids: list[int], output: int) -> list[int]:
        needed = max(len(ids), output + 2) if self._apart else len(ids) + output - 1
        if self._limit and needed > self._limit:
            raise InputError(
                f"The prompt has {len(ids):,} tokens and the output {output:,}, and the model "
                f"reads at most {self._limit:,}. Shorten them."
            )
        return ids

    def _written(self, ids: list[int], most: int) -> Continuation:
        network = self.source
        given = torch.tensor([self._fitting(ids, 1)], device=network.device)
        if self._limit:
            most = min(most, self._limit - (2 if self._apart else len(ids) - 1))
        # The checkpoint's own settings may sample, or punish repeats.
        plain: dict[str, Any] = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}
        plain |= {"min_length": 0, "no_repeat_ngram_size": 0, "forced_eos_token_id": None}
        with at_rest(network), quiet():
            made = network.generate(
                given, attention_mask=torch.ones_like(given), max_new_tokens=most, **plain
            )
        new = made[0, 1 if self._apart else len(ids) :].tolist()
        special = {*self.tokenizer.all_special_ids}
        finished = len(new) < most or new[-1] in special
        lead = int(self._apart and new[0] == network.generation_config.forced_bos_token_id)
        new = new[lead:]
        while new and new[-1] in special:
            new.pop()
        text, placed = decoded(self.tokenizer, new, [] if self._apart else ids[-4:])
        warnings = self._warnings + (() if finished else (cut_short(most),))
        return Continuation(text, tuple(end for *_, (_, end) in placed), (*new,), warnings)
