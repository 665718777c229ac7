"""`ClaimGame`: the score of each claim of an answer, given any subset of the source sentences."""

from functools import partial

import numpy as np

from whyso.citations.claims import claim_spans, content_words, words_of
from whyso.citations.context import Context
from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.locks import lock_for
from whyso.core.model import Model
from whyso.core.runner import Runner
from whyso.core.types import Floats, Masks, Scores
from whyso.models.language.answers import bind_answer, writer_of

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
    """

    def __init__(self, model: Model, context: Context, answer: str | None, run: RunContext) -> None:
        segments, writer = context.segments(), writer_of(model)
        with lock_for(model):
            prompt_of = partial(context.prompt, writer)
            bound = bind_answer(writer, prompt_of, context.document.input, answer, claim_spans)
        assert bound.output
        self.output, self.notices, self.run = bound.output, bound.notices, run
        text, words = self.output.text, self.output.spans
        self.spans = claim_spans(text)
        self.content = [content_words(text, span, words) for span in self.spans]
        self.is_scored = bound.model.info.output == "log-probability"
        self._shares = np.zeros((len(words), len(self.spans)))
        for claim, (span, content) in enumerate(zip(self.spans, self.content, strict=True)):
            own = words_of(span, words) if self.is_scored else content
            self._shares[own, claim] = 1 if self.is_scored else 1 / len(own)
        self.runner = Runner(bound.model, run)
        self.game = Game(segments, self.runner)
        self.size = self.game.size

    def __call__(self, masks: Masks) -> Floats:
        """Return the values of some masks: (masks, claims)."""
        return self.values(self.game(masks))

    def values(self, scores: Scores) -> Floats:
        """Turn the scores of the answer's words into the claims' values."""
        sums = scores @ self._shares
        if not self.is_scored:
            return sums
        logprobs = np.minimum(sums, _CERTAIN)
        return np.asarray(logprobs - np.log(-np.expm1(logprobs)))

    def keeping(self, *groups: list[int]) -> Masks:
        """Return a mask for each group of sentences, which keeps only that group."""
        return ~self.game.without(groups)

    def without(self, *groups: list[int]) -> Masks:
        """Return a mask for each group of sentences, which leaves that group out."""
        return self.game.without(groups)
