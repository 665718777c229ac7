"""One input to a transformer, ready to have its attention read."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch

from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.internals import AttentionCapture, AttentionShape, CaptureDepth, Part, Token
from whyso.core.types import FieldName, Floats
from whyso.models.hf.decoder import decoder_prefix
from whyso.models.hf.encoding import Encoder, Texts
from whyso.models.hf.forward import as_arguments, at_rest, forward
from whyso.models.hf.internals.capture import capture_layers
from whyso.models.hf.internals.embeddings import shifted_by
from whyso.models.hf.internals.shapes import shapes_of
from whyso.models.hf.internals.tap import Call, has_two_stacks, implementation, listening
from whyso.models.hf.internals.tokens import OUTPUT, decoded, tokens_of
from whyso.models.hf.library import quiet
from whyso.models.hf.wrappers import refuse_virtual_tokens

MAX_TOKENS = 4_096
_MOST_GENERATED = 128


class Subject:
    """`names` are the fields of `texts`. A text with no name is not the user's."""

    def __init__(
        self, network: Any, encoder: Encoder, texts: Texts, names: Sequence[FieldName]
    ) -> None:
        refuse_virtual_tokens(network, "its attention cannot be placed in it")
        self.network, self._encoder = network, encoder
        self.encoded, placed = encoder.placed(texts, names)
        self.tokens = tokens_of(placed, dict(zip(names, texts, strict=False)))
        if all(token.special for token in self.tokens):
            raise InputError(f"The model finds no tokens in {quote(texts[0])}. Give it some words.")
        _check_length(len(self.tokens))
        self.output: str | None = None
        self.output_ids: list[int] = []
        self.decoder_tokens: tuple[Token, ...] = ()
        self.output_tokens: tuple[Token, ...] = ()  # What each step of the decoder writes.
        self._decoder_ids: list[int] = []
        if has_two_stacks(network):
            self._decode(self.encoded["input_ids"].tolist(), self.tokens)

    @cached_property
    def shapes(self) -> dict[Part, AttentionShape]:
        with at_rest(self.network), quiet():
            return shapes_of(self.network, self._probe().arguments())

    def set_output(self, text: str | None) -> None:
        """Have the decoder read this text; by default, what the model writes, if it can."""
        if text is None and not self.network.can_generate():
            return
        if text is None:
            written = self._generated()
            text, placed = decoded(self._encoder.tokenizer, written)
        else:
            encoded, placed = self._encoder.placed((text,), [OUTPUT], as_target=True)
            written = encoded["input_ids"].tolist()
        if not (written and text.strip()):
            raise SettingError(
                "The output is empty. Give a text for the decoder to read, as `output`."
            )
        _check_length(len(written))
        self.output, self.output_ids = text, written
        self.output_tokens = tokens_of(placed, {OUTPUT: text})
        self._decode(written, self.output_tokens)

    def arguments(self, copies: int = 1) -> dict[str, Any]:
        """For a forward pass on so many copies of the input."""
        encoded = dict(self.encoded)
        if self._decoder_ids:
            encoded["decoder_input_ids"] = np.array(self._decoder_ids, dtype=np.int32)
        return as_arguments(self.network, [encoded] * copies)

    def capture(
        self, wanted: Collection[tuple[Part, int]], depth: CaptureDepth
    ) -> AttentionCapture:
        with within_memory(), at_rest(self.network), quiet():
            layers, whole = capture_layers(
                self.network, self.arguments(), self.shapes, wanted, depth
            )
        return AttentionCapture(self.tokens, self.decoder_tokens, tuple(layers), whole)

    def pooled(self) -> Floats:
        """Found on a short text: of the last layer's rows, only pooled ones have a gradient."""
        used = self._probe()._rows_used()
        ids = self.encoded["input_ids"]
        share = np.zeros(len(ids))
        if used.all():
            share[:] = 1 / len(ids)
        elif used.sum() == 1 and used[0]:
            share[0] = 1
        elif used.sum() == 1 and used[-1]:
            padding = getattr(self.network.config, "pad_token_id", None)
            share[max(np.flatnonzero(ids != padding), default=0)] = 1
        else:
            raise ModelError(
                "Cannot tell that this classifier pools its first position, its last, or all. "
                "Choose a row with whyso.read_attention, or explain it with LIME."
            )
        return share

    def _probe(self) -> "Subject":
        return Subject(self.network, self._encoder, ("one two three",), ["text"])

    def _rows_used(self) -> Any:
        network, heard = self.network, []

        def hear(call: Call) -> None:
            heard.append(call.weights)

        with at_rest(network, gradients=True), quiet(), shifted_by(network, _with_gradient):
            with listening(network, hear):
                output = forward(network, self.arguments())
            if not heard:
                with implementation(network, "eager"):
                    output = forward(network, {**self.arguments(), "output_attentions": True})
                heard += getattr(output, "cross_attentions", None) or output.attentions
            uneven = torch.arange(1, output[0].shape[-1] + 1).to(output[0]).sqrt()
            (slope,) = torch.autograd.grad(
                (output[0] * uneven).sum(), heard[-1], materialize_grads=True
            )
        return (slope[0].abs().sum(dim=(0, 2)) > 0).cpu().numpy()

    def _decode(self, ids: list[int], tokens: tuple[Token, ...]) -> None:
        """A decoder reads a start token, and then each token but the last."""
        config, tokenizer = self.network.config, self._encoder.tokenizer
        start = getattr(config, "decoder_start_token_id", None)
        if start is None:  # As mBART does it, which starts from the last token.
            start = ids[-1] if tokens[-1].special else config.pad_token_id
        piece = tokenizer.convert_ids_to_tokens(start)
        self._decoder_ids = [start, *ids[:-1]]
        self.decoder_tokens = (Token(piece, None, (), piece, -1), *tokens[:-1])

    def _generated(self) -> list[int]:
        arguments = as_arguments(self.network, [self.encoded])
        given: dict[str, Any] = {
            name: arguments[name] for name in ("input_ids", "attention_mask") if name in arguments
        }
        prefix = decoder_prefix(self.network, self._encoder, self.encoded["input_ids"].tolist())
        given["decoder_input_ids"] = given["input_ids"].new_tensor([prefix])
        given["decoder_start_token_id"] = prefix[0]
        with at_rest(self.network), quiet():
            made = self.network.generate(
                **given, max_new_tokens=_MOST_GENERATED, do_sample=False, num_beams=1
            )
        return list(made[0, 1:].tolist())


@contextmanager
def within_memory() -> Iterator[None]:
    """Put a full GPU in words."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ModelError(
            'The GPU ran out of memory. Give a shorter text, or use the device "cpu".'
        ) from error


def _with_gradient(ids: torch.Tensor, embedded: torch.Tensor) -> torch.Tensor:
    return torch.zeros_like(embedded, requires_grad=True)


def _check_length(count: int) -> None:
    if count > MAX_TOKENS:
        raise InputError(
            f"The text has {count:,} tokens, and attention is read for at most {MAX_TOKENS:,}. "
            "Give a part of it."
        )
