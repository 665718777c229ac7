"""A causal or encoder-decoder transformer as a language model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from transformers.utils.chat_template_utils import Chat

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.locks import lock_on
from whyso.core.model import Binding, Coverage, Model, ModelInfo
from whyso.core.targets import Target
from whyso.core.types import Span
from whyso.models.hf import health
from whyso.models.hf.bound import BoundModel
from whyso.models.hf.decoder import decoder_prefix
from whyso.models.hf.encoding import Encoder, settings_kept
from whyso.models.hf.forcing import Forcing
from whyso.models.hf.forward import at_rest, forward
from whyso.models.hf.head import identified
from whyso.models.hf.internals.tokens import decoded
from whyso.models.hf.library import quiet
from whyso.models.hf.loading import Checkpoint
from whyso.models.hf.unknown import unknown_in
from whyso.models.hf.wrappers import has_own_forward, innermost
from whyso.models.language.base import Continuation, Messages, Prompt, Scorer, cut_short
from whyso.models.language.prompted import Prompted
from whyso.models.language.writer import Writer
from whyso.models.options import ModelOptions

_UNCUT = {"truncation": False, "padding": False, "max_length": None}


class Local:
    """The output's tokens are never made again: they are joined on to each edited prompt's.

    Where there is a text-generation pipeline, that turns each prompt into tokens.
    """

    def __init__(self, checkpoint: Checkpoint, pipeline: Any = None) -> None:
        network = self.source = checkpoint.network
        self.tokenizer = tokenizer = checkpoint.preprocessor
        self._encoder = Encoder(tokenizer, network, {}, within_context=True)
        self._apart, self._pipeline = network.config.is_encoder_decoder, pipeline
        self._parameters: dict[str, Any] = getattr(pipeline, "_preprocess_params", {})
        # T5's positions are relative, so its tokenizer's limit is only a habit.
        relative = hasattr(network.config, "relative_attention_num_buckets")
        self._limit = None if relative else self._encoder.limit
        mask = tokenizer.unk_token if tokenizer.unk_token != tokenizer.eos_token else None
        self.info: ModelInfo = identified(
            checkpoint, takes="text", batch_size=256, mask_token=mask or "_"
        )
        if not self._apart and not _is_causal(network):
            raise ModelError(
                f"Each position of {type(network).__name__} also sees the tokens after it, so it "
                "would be scored on an output that it can read. Use a causal model; for a BERT, "
                "load it with is_decoder=True."
            )

    def read(self, document: Document) -> Coverage:
        """A prompt is never cut short, but may hold words that the tokenizer does not know."""
        unknown = unknown_in(self._encoder, document, {})
        return Coverage({}, warnings=(*health.rounding(self.source),), unknown=unknown)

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
            raise InputError(f"The model finds no tokens in the output {quote(text)}.")
        if self.tokenizer.unk_token_id in ids and str(self.tokenizer.unk_token) not in text:
            raise SettingError(
                f"The model cannot spell {quote(text)}: its tokenizer has no token for some of "
                "those characters. Give a text without them, or use a model of that language."
            )
        return Continuation(text, (*ends,), (*ids,))

    def scorer(self, usual: Prompt, continuations: Sequence[Continuation]) -> Scorer:
        longest = max(len(each.ids) for each in continuations)
        outputs, ids = (
            [each.ids for each in continuations],
            self._fitting(self._ids(usual), longest),
        )
        forcing = Forcing(self.source, ids, outputs, self._prefix(ids))
        return lambda prompts: forcing([self._fitting(self._ids(p), longest) for p in prompts])

    def _prefix(self, ids: list[int]) -> list[int]:
        return decoder_prefix(self.source, self._encoder, ids) if self._apart else []

    def _prefills(self, messages: Messages) -> bool:
        """As in the pipeline, a last message of the assistant's is continued."""
        given = self._parameters.get("continue_final_message")
        return messages[-1]["role"] == "assistant" if given is None else bool(given)

    def _rendered(self, prompt: Prompt) -> str:
        if isinstance(prompt, str):
            return str(self._parameters.get("prefix", "")) + prompt
        prefills = self._prefills(prompt)
        return self._encoder.rendered(
            prompt, add_generation_prompt=not prefills, continue_final_message=prefills
        )

    def _ids(self, prompt: Prompt) -> list[int]:
        """A chat template brings its own special tokens. An empty prompt is the start token."""
        text = self._rendered(prompt)
        if self._pipeline is None:
            ids = self._encoder.pieces(text, special=isinstance(prompt, str))[0]
        else:
            ids = self._pipeline_ids(prompt)
        start = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, 0)
        return ids or [next(each for each in start if each is not None)]

    def _pipeline_ids(self, prompt: Prompt) -> list[int]:
        def ids(parameters: dict[str, Any]) -> list[int]:
            with settings_kept(self.tokenizer), quiet():
                made = self._pipeline.preprocess(
                    prompt if isinstance(prompt, str) else Chat(prompt), **parameters
                )
            own = made["input_ids"][0]
            return [*own[made.get("attention_mask", torch.ones(1, len(own)))[0].bool()].tolist()]

        found = ids(self._parameters)
        encoding = {**self._parameters.get("tokenizer_encode_kwargs", {}), **_UNCUT}
        uncut = {"tokenizer_encode_kwargs": encoding, "handle_long_generation": None}
        if len(found) < (length := len(ids(self._parameters | uncut))):
            raise InputError(
                f"The prompt has {length:,} tokens, and the pipeline cuts it to {len(found):,}. "
                "Shorten it, or build the pipeline without truncation."
            )
        return found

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
        if prefix := self._prefix(ids):
            plain |= {"decoder_input_ids": given.new_tensor([prefix]), "forced_bos_token_id": None}
            plain["decoder_start_token_id"] = prefix[0]
        if has_own_forward(network):
            plain["use_cache"] = False  # As in scoring, where its code sees the whole prompt.
        with at_rest(network), quiet():
            made = network.generate(
                input_ids=given, attention_mask=torch.ones_like(given), max_new_tokens=most, **plain
            )
        new = made[0, len(prefix or ids) :].tolist()
        special = {*self.tokenizer.all_special_ids}
        finished = len(new) < most or new[-1] in special
        while new and new[-1] in special:
            new.pop()
        text, placed = decoded(self.tokenizer, new, [] if self._apart else ids[-4:])
        warnings = () if finished else (cut_short(most),)
        return Continuation(text, tuple(end for *_, (_, end) in placed), (*new,), warnings)


class LocalPrompted(Prompted):
    """A prompted classifier that tells which words it cannot read."""

    def __init__(self, language: Local, options: ModelOptions) -> None:
        super().__init__(language, options)
        self.read = language.read


class LocalWriter(Writer):
    """A writer that tells which words of its prompt it cannot read."""

    def __init__(self, language: Local, options: ModelOptions) -> None:
        super().__init__(language, options)
        self._local = language

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        bound, local = super().bind(document, target, versus), self._local
        own = bound.model
        return replace(
            bound, model=BoundModel(own.info, own.source, own.score, local.read, local.token_spans)
        )


def generator(checkpoint: Checkpoint, options: ModelOptions, pipeline: Any = None) -> Model:
    """A writer, or with a template and labels a classifier."""
    kind = LocalPrompted if options.is_prompted else LocalWriter
    return kind(Local(checkpoint, pipeline), options)


def _is_causal(network: Any) -> bool:
    """Whether the state of a first token stays the same when the second is another."""
    body = innermost(network).base_model
    ids = torch.tensor([[5, 6], [5, 7]], device=network.device)
    try:
        with lock_on(network), at_rest(network), quiet():
            one, other = forward(body, {"input_ids": ids})[0][:, 0].float()
    except ModelError:
        return True  # A body that runs only under its head shows nothing here.
    tolerance = max(1e-4, 4 * torch.finfo(network.dtype).eps)
    return not (one - other).norm() > tolerance * one.norm()
