"""`ClaimGame`: the score of each claim of an answer, given any subset of the source sentences."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from msgspec.structs import replace

from whyso.citations.claims import claim_spans, content_words, words_of
from whyso.citations.context import Context
from whyso.core.context import RunContext
from whyso.core.errors import InputError
from whyso.core.game import Game
from whyso.core.locks import lock_for
from whyso.core.logs import Answer
from whyso.core.model import Binding, Model
from whyso.core.runner import Runner
from whyso.core.types import Floats, Masks, Scores
from whyso.models.language.answers import answer_of, bind_answer, writer_of
from whyso.models.language.replies import naming_input

MAX_CLAIMS = 200
_CLEAR_GAIN = 1.0  # In nats.
_CERTAIN = -1e-3  # A log-probability above this is rounding, and has no log-odds to speak of.


class ClaimGame:
    """A `Game` over sentences, in which one call scores every claim.

    A claim's *value* is the log-odds that the model writes it, after the answer so far. Of a model
    that cannot score a text, it is the share of the claim's content words that come back.

    Attributes:
        output: The answer, with the span of each of its words.
        spans: That of each claim.
        content: For each claim, the positions of the words that carry its content.
        is_scored: Whether the model gives log-probabilities.
        full: Each claim's value with all sentences.
        empty: Its value with none.
    """

    def __init__(
        self, model: Model, context: Context, answer: Answer | None, run: RunContext
    ) -> None:
        segments = context.segments()
        with lock_for(model), naming_input([context.document.input]):
            bound = _bind(model, context, answer, run)
        assert bound.output
        self.output, self.notices, self.run = bound.output, bound.notices, run
        text, words = self.output.text, self.output.spans
        self.spans = [*words] if self.output.is_call else claim_spans(text)
        self.content = [content_words(text, span, words) for span in self.spans]
        self.is_scored = bound.model.info.output == "log-probability"
        self._shares = np.zeros((len(words), len(self.spans)))
        for claim, (span, content) in enumerate(zip(self.spans, self.content, strict=True)):
            own = words_of(text, span, words) if self.is_scored else content
            self._shares[own, claim] = 1 if self.is_scored else 1 / len(own)
        self.runner = Runner(bound.model, run)
        self.game = Game(segments, self.runner)
        self.size = self.game.size
        ends = self.game(self.without([], range(self.size)))
        if self.is_scored:
            self._drop_misleading_words((ends[0] - ends[1])[: len(words)])
        self.full, self.empty = self.values(ends)

    def _drop_misleading_words(self, gains: Floats) -> None:
        """Value a claim by the content words that the sources raise, where the rest hide that.

        With sources, a model may answer in a word, which makes any whole sentence less likely.
        """
        for claim, content in enumerate(self.content):
            raised = content[gains[content] > 0]
            own = gains[raised].sum()
            if own > _CLEAR_GAIN and gains @ self._shares[:, claim] < own / 2:
                self._shares[:, claim] = np.isin(np.arange(len(gains)), raised)

    def __call__(self, masks: Masks) -> Floats:
        """Return the values of some masks: (masks, claims)."""
        return self.values(self.game(masks))

    def values(self, scores: Scores) -> Floats:
        """Turn the scores of the answer's words into the claims' values."""
        sums = scores[:, : len(self._shares)] @ self._shares
        if not self.is_scored:
            return sums
        logprobs = np.minimum(sums, _CERTAIN)
        return np.asarray(logprobs - np.log(-np.expm1(logprobs)))

    def shares(self, masks: Masks) -> Floats:
        """Return values from 0, as with no sentence, to 1, as with all: (masks, claims)."""
        return self.to_shares(self(masks))

    def to_shares(self, values: Floats) -> Floats:
        """Put values on the scale of `shares`."""
        return np.asarray((values - self.empty) / self.gains)

    @property
    def gains(self) -> Floats:
        """What all sentences add to each claim's value, and at least a little."""
        return np.asarray(np.maximum(self.full - self.empty, 0.5 if self.is_scored else 0.05))

    def text(self, claim: int) -> str:
        """Return the text of a claim."""
        return self.output.text[slice(*self.spans[claim])]

    def cost(self, masks: Masks) -> int:
        """Return the most calls that scoring these masks takes."""
        return len(np.unique(masks[~self.game.knows(masks)], axis=0)) if len(masks) else 0

    def keeping(self, *groups: Iterable[int]) -> Masks:
        """Return a mask for each group of sentences, which keeps only that group."""
        return ~self.game.without(groups)

    def without(self, *groups: Iterable[int]) -> Masks:
        """Return a mask for each group of sentences, which leaves that group out."""
        return self.game.without(groups)


def _bind(model: Model, context: Context, answer: Answer | None, run: RunContext) -> Binding:
    """Fix the answer. Where there is none, the model writes it, which counts as a call."""
    writer, item = writer_of(model), context.document.input
    prompt_of, is_generated, notices = partial(context.prompt, writer), answer is None, []
    if answer is None:
        reply, answer = writer.reply(prompt_of(item))
        run.charge(1)
        if not answer:
            reply = answer_of(writer.language, prompt_of(item), reply)
            answer, notices = reply.text, [*reply.warnings]
    if isinstance(answer, str):
        if len(claims := claim_spans(answer)) > MAX_CLAIMS:
            raise InputError(
                f"The answer has {len(claims):,} claims, and the limit is {MAX_CLAIMS}. "
                "Give a part of it."
            )
        bound = bind_answer(writer, prompt_of, item, answer, claims)
    else:
        bound = writer.bind(context.document, answer, None)
    assert bound.output
    output = replace(bound.output, generated=is_generated)
    return Binding(bound.model, None, notices=[*notices, *bound.notices], output=output)
