"""Models whose scores are about a span of the input: taggers, and question answerers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import softmax

from whyso.core import targets
from whyso.core.document import Document, values_of
from whyso.core.errors import InputError, ModelError, SettingError, quote, quote_all
from whyso.core.layout import TrackedText, trim
from whyso.core.memory import BatchLimit, KeepsBatchLimit
from whyso.core.model import Binding, Coverage, ModelOutput
from whyso.core.records import Feature
from whyso.core.types import FieldName, Floats, Indices, Input, Masks, Span
from whyso.models.hf.checkpoint import Checkpoint, has_custom_forward
from whyso.models.hf.encoding import InputEncoder, build_coverage
from whyso.models.hf.forward import forward, frozen, in_order, run_in_batches
from whyso.models.hf.info import network_info
from whyso.models.options import ModelOptions
from whyso.models.torch.running import as_floats
from whyso.units import breaks

_TAG_PREFIX = re.compile(r"^[BIESLU]-")
_FIELD_RANKS = {"question": -1, "query": -1, "context": 1, "passage": 1}
_MAX_ANSWER_TOKENS = 30
_ANSWER_LABEL = "the answer's score"


class TokenLogits(NamedTuple):
    """Where each token of the text that holds the span lies, and its logits."""

    starts: Indices
    ends: Indices
    logits: Floats

    def within(self, span: Span) -> Indices:
        """Return the tokens that overlap a span."""
        return np.flatnonzero((self.starts < span[1]) & (self.ends > span[0]))


class SpanModel(ABC):
    """The base of these models, which have no scores until they are bound to a span."""

    def __init__(
        self, checkpoint: Checkpoint, options: ModelOptions, *, truncation: bool | str
    ) -> None:
        options.refuse(
            "points at a span", "labels task hypothesis_template template max_tokens windows"
        )
        network, tokenizer = checkpoint.network, checkpoint.preprocessor
        self.source, self._max_rows = network, 1 if has_custom_forward(network) else 256
        self.encoder = InputEncoder(tokenizer, network, {"truncation": truncation})
        mask = tokenizer.mask_token or "_"
        info = network_info(checkpoint, takes="text", batch_size=1_024, mask_token=mask)
        self.info = options.apply_to(info)

    @abstractmethod
    def field_order(self, document: Document) -> tuple[FieldName, ...]:
        """Return the fields as the network takes them. The span lies in the last."""

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Raise a `ModelError`, since no span has been named."""
        raise ModelError("This model's scores are for a span of one input. Use whyso.explain.")

    def coverage(self, document: Document) -> Coverage:
        names = self.field_order(document)
        read_spans = self.encoder.read_spans(tuple(document.texts[name] for name in names), names)
        return build_coverage(self.source, self.encoder, document, read_spans)

    def token_logits(
        self, document: Document, inputs: Sequence[Input], limit: BatchLimit | None = None
    ) -> list[TokenLogits]:
        """Run edits of a document, and return the logits of the tokens of each one's last field."""
        names = self.field_order(document)
        order = [document.names.index(name) for name in names]
        texts = (tuple(values_of(item)[at] for at in order) for item in inputs)
        pairs = [self.encoder.encode_and_locate(each, names) for each in texts]
        encoded, located = zip(*pairs, strict=True)
        batches = run_in_batches(
            self.source, encoded, self._forward, max_rows=self._max_rows, limit=limit
        )
        found = []
        for tokens, logits in zip(located, in_order(batches), strict=True):
            if len(logits) != len(tokens):
                raise ModelError(
                    f"The model gives logits for {len(logits)} positions, and the text has "
                    f"{len(tokens)} tokens. Use a model with one row for each token."
                )
            rows = [(at, *each.span) for at, each in enumerate(tokens) if each.field == names[-1]]
            positions, starts, ends = np.array(rows, dtype=np.intp).reshape(-1, 3).T
            found.append(TokenLogits(starts, ends, logits[positions]))
        return found

    def _forward(self, arguments: dict[str, Any]) -> Floats:
        with frozen(self.source):
            output = forward(self.source, arguments)
        if "logits" in output:
            return as_floats(output.logits)
        return as_floats(torch.stack([output.start_logits, output.end_logits], dim=-1))

    def _checked_span(self, document: Document, target: targets.Span, intact: TokenLogits) -> Span:
        """Return a span without its outer white space, once it is known to be read."""
        text = document.texts[self.field_order(document)[-1]]
        span = trim(text, (target.start, target.end)) if target.end <= len(text) else None
        if span is None or not len(intact.within(span)) or span[1] > intact.ends.max():
            raise InputError(
                f"The span ({target.start}, {target.end}) holds no words that the model reads. The "
                f"text has {len(text):,} characters, of which it reads "
                f"{intact.ends.max(initial=0):,}."
            )
        return span


class BoundSpanModel(KeepsBatchLimit):
    """Scores one span in edits of one document. The span is followed to its place in each.

    `pool` maps the logits of the span's tokens to its scores.
    """

    def __init__(
        self, model: SpanModel, document: Document, span: Span, pool: Callable[[Floats], Floats]
    ) -> None:
        self._model, self._document, self._span, self._pool = model, document, span, pool
        self.info, self.source = model.info, model.source
        self.coverage, self.token_spans = model.coverage, model.encoder.token_spans
        field = model.field_order(document)[-1]
        self._text, self._slot = document.texts[field], document.names.index(field)
        self.feature = Feature(self._text[slice(*span)], field, (span,))

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score the span in each of some edits."""
        rows = []
        token_logits = self._model.token_logits(self._document, inputs, self._batch_limit)
        for item, tokens in zip(inputs, token_logits, strict=True):
            if not len(within := tokens.within(self._span_in(item))):
                raise InputError("An edit pushes the span past the model's limit. Delete instead.")
            rows.append(self._pool(tokens.logits[within]))
        return ModelOutput(np.array(rows))

    def _span_in(self, item: Input) -> Span:
        text, (start, end) = values_of(item)[self._slot], self._span
        if isinstance(text, TrackedText):
            return text.start, text.start + end - start
        if text != self._text:
            raise InputError("An edit touches the span that is explained. Keep it out of them.")
        return self._span


class Tagger(SpanModel):
    """A token classifier. A span's scores are the mean over its words, with B- and I- added up.

    `aggregation` is a pipeline's `aggregation_strategy`, which pools a word's tokens. `strides`
    tells whether that pipeline reads a long text in overlapping parts.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        options: ModelOptions,
        aggregation: str = "first",
        strides: bool = False,
    ) -> None:
        super().__init__(checkpoint, options, truncation=True)
        self._aggregation, self._strides, config = aggregation, strides, self.source.config
        self._tags = [str(config.id2label[at]) for at in range(config.num_labels)]
        types = [_TAG_PREFIX.sub("", tag) for tag in self._tags]
        labels = tuple(dict.fromkeys(types))
        self._tags_to_labels = np.array([[each == label for label in labels] for each in types])
        self.info = replace(self.info, labels=labels, task="single-label", output="probability")

    def field_order(self, document: Document) -> tuple[FieldName, ...]:
        """Return the name of the one text, and refuse any other input."""
        if document.form != "text":
            raise InputError("A tagger reads one text. Pass only that.")
        return document.names

    def bind(
        self, document: Document, target: targets.Target | None, versus: targets.Target | None
    ) -> Binding:
        """Fix a span. A target that is a tag, or None, stands for the first such entity."""
        (intact,), text = self.token_logits(document, [document.input]), str(document.input)
        if self._strides and not self.encoder.fits((text,)):
            raise InputError(
                f"The pipeline reads a text of over {self.encoder.limit} tokens in overlapping "
                "parts, which whyso does not do. Give the part that holds the span."
            )
        written = (targets.Output, targets.ToolCall, tuple)
        if isinstance(target, written) or isinstance(versus, (*written, targets.Span)):
            raise SettingError("A tagger's target is whyso.Span(start, end), and `versus` a tag.")
        if isinstance(target, targets.Span):
            start, end = self._checked_span(document, target, intact)
            words = [word for word in breaks.words(text) if word[0] < end and word[1] > start]
            span, label = (words[0][0], words[-1][1]), target.label  # A tag is for a whole word.
        else:
            spans = [span for span, tag in self._entities(text, intact) if target in (None, tag)]
            if not spans:
                as_tag = "" if target is None else f" as {quote(target)}"
                raise InputError(
                    f"The model tags nothing{as_tag} here. Name the words with whyso.Span(start, "
                    f"end), or --span. Its tags are {quote_all(self.info.labels or ())}."
                )
            span, label = spans[0], target
        # Which tokens begin a word cannot change, since the span does not.
        later_words = 1 + np.flatnonzero(_begins_word(text, intact)[intact.within(span)[1:]])
        model = BoundSpanModel(self, document, span, partial(self._pool_span, later_words))
        return Binding(model, label, versus, span=model.feature)

    def _pool_span(self, word_starts: Indices, logits: Floats) -> Floats:
        rows: Any = softmax(logits, axis=1)
        if self._aggregation != "simple":
            rows = [*map(self._pool_word, np.split(rows, word_starts[word_starts < len(rows)]))]
        return np.asarray(np.mean(rows, axis=0) @ self._tags_to_labels)

    def _pool_word(self, tokens: Floats) -> Floats:
        """Return a word's probabilities, from those of its tokens."""
        if self._aggregation == "average":
            return np.asarray(tokens.mean(axis=0))
        return np.asarray(tokens[tokens.max(axis=1).argmax() if self._aggregation == "max" else 0])

    def _entities(self, text: str, tokens: TokenLogits) -> Iterator[tuple[Span, str]]:
        """Return the span and the label of each entity that the model finds."""
        firsts = np.flatnonzero(_begins_word(text, tokens))
        found: list[tuple[Span, str]] = []
        for first, after in zip(firsts, [*firsts[1:], len(tokens.starts)], strict=False):
            tag = self._tags[self._pool_word(softmax(tokens.logits[first:after], axis=1)).argmax()]
            start, label = int(tokens.starts[first]), _TAG_PREFIX.sub("", tag)
            if found and found[-1][1] == label and tag[:2] in ("I-", "E-", "L-"):
                (start, _), _ = found.pop()
            found.append(((start, int(tokens.ends[after - 1])), label))
        return ((trim(text, span) or span, label) for span, label in found if label != "O")


class QuestionAnswerer(SpanModel):
    """An extractive question answerer. An answer's score is its start logit plus its end logit.

    Its probability would rise with every rival word that is left out, whatever the word says.
    """

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        super().__init__(checkpoint, options, truncation="only_second")
        self.info = replace(self.info, task="regression", output="score")

    def field_order(self, document: Document) -> tuple[FieldName, ...]:
        """Return the names of the question and the context, and refuse any other input."""
        if len(document.texts) != len(document.names) or len(document.names) != 2:
            raise InputError(
                'This model answers from a text. Give (question, context), or {"question": ..., '
                '"context": ...}.'
            )
        return tuple(sorted(document.names, key=lambda x: _FIELD_RANKS.get(str(x).lower(), 0)))

    def bind(
        self, document: Document, target: targets.Target | None, versus: targets.Target | None
    ) -> Binding:
        """Fix a span of the context. A target of None stands for the model's best answer."""
        if versus is not None or not isinstance(target, targets.Span | None):
            raise SettingError(
                "An answer is named by whyso.Span(start, end) in the context, with no `versus`."
            )
        (intact,) = self.token_logits(document, [document.input])
        span = self._checked_span(document, target or _best_answer(intact), intact)
        model = BoundSpanModel(self, document, span, lambda logits: logits[0, :1] + logits[-1, 1])
        model.info = replace(self.info, labels=(_ANSWER_LABEL,))
        return Binding(model, _ANSWER_LABEL, span=model.feature)


def _best_answer(tokens: TokenLogits) -> targets.Span:
    if not len(tokens.logits):
        raise InputError("The context has no words that the model reads. Give it some.")
    sums = tokens.logits[:, :1] + tokens.logits[:, 1]
    lengths = np.arange(len(sums)) - np.arange(len(sums))[:, None]
    sums[(lengths < 0) | (lengths >= _MAX_ANSWER_TOKENS)] = -np.inf
    first, last = divmod(int(sums.argmax()), len(sums))
    return targets.Span(tokens.starts[first], tokens.ends[last])


def _begins_word(text: str, tokens: TokenLogits) -> Masks:
    """Tell for each token whether it begins a word, rather than going on with one."""
    goes_on = [
        at and text[at - 1 : at + 1].isalnum() and text[at].isascii() for at in tokens.starts
    ]
    return ~np.array(goes_on, dtype=bool)
