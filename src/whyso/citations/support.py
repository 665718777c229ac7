"""Whether some sentences support a claim or contradict it, by an entailment model."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.api import sources
from whyso.citations.claims import plain_claim
from whyso.citations.context import Context
from whyso.citations.overlap import unescaped
from whyso.citations.result import Relation, Support
from whyso.core.context import RunContext
from whyso.core.errors import Error, ModelError, quote, quote_all
from whyso.core.model import Model
from whyso.core.records import ResultWarning
from whyso.core.runner import Runner
from whyso.units import breaks

DEFAULT_ENTAILMENT = "cross-encoder/nli-deberta-v3-xsmall"
_RELATIONS: dict[Relation, str] = {
    "supports": r"entail.*|support.*|consistent",
    "contradicts": r"contradict.*|refute.*",
}
_REFERS_BACK = re.compile(r"\b(?:it|its|he|his|she|her|they|their|this|these|those)\b", re.I)
_LONGEST_FRAGMENT = 5  # Words. A claim of no more may be a bare answer, and no sentence.
_MOST_PREMISES = 4
_LONGEST_QUESTION = 300


class SupportChecker:
    """An entailment model, which is loaded when the first claim needs it.

    Attributes:
        declared: The name of the model that was asked for, or None.
        warnings: Why support is not checked, where the default model could not be loaded.
    """

    def __init__(self, source: Any) -> None:
        self._is_default = isinstance(source, str) and source == "auto"
        self._source = DEFAULT_ENTAILMENT if self._is_default else source
        self._model: Model | None = None
        self.warnings: list[ResultWarning] = []
        if source is not None and not self._is_default:
            self._load()  # A mistake in it must not cost a run.
            self.relations([("It is raining.", "It is raining.")])
        self.declared: str | None = self.name or self._source

    @property
    def name(self) -> str | None:
        """That of the model, once it is loaded."""
        return self._model.info.name if self._model else None

    def check(self, context: Context, claim: str, sentences: Sequence[int]) -> Support | None:
        """Judge a claim by some sentences: by all of them together, and by each alone.

        Support from any of those counts first, and then a contradiction.
        """
        if not (sentences and self._load()):
            return None
        groups = [[each] for each in sentences[:_MOST_PREMISES]]
        groups += [sorted(sentences[:_MOST_PREMISES])] * (len(groups) > 1)
        hypothesis = _hypothesis(context.question, plain_claim(claim))
        found = self.relations(
            [(unescaped(_premise(context, group)), hypothesis) for group in groups]
        )
        order = [*_RELATIONS, "neither"]
        return min(found, key=lambda each: (order.index(each.relation), -each.probability))

    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[Support]:
        """Return the likeliest relation of each premise to its hypothesis."""
        assert self._model
        runner = Runner(self._model, RunContext())
        scores, labels = runner.score(pairs), runner.outputs.labels
        columns = {
            relation: [bool(re.fullmatch(pattern, str(each), re.I)) for each in labels]
            for relation, pattern in _RELATIONS.items()
        }
        if not any(columns["supports"]) or runner.outputs.output != "probability":
            raise ModelError(
                f"The entailment model {quote(self.name)} has the labels {quote_all(labels)}. It "
                'must give the probabilities of "entailment", and of "contradiction" or "neutral". '
                "Name them with whyso.model(..., labels=...)."
            )
        table = np.column_stack([scores[:, own].sum(axis=1) for own in columns.values()])
        table = np.column_stack([table, 1 - table.sum(axis=1)]).clip(0, 1)
        names: list[Relation] = [*columns, "neither"]
        return [Support(names[row.argmax()], float(row.max())) for row in table]

    def _load(self) -> Model | None:
        if self._model is None and self._source is not None:
            try:
                self._model = sources.model(self._source)
            except Error as error:
                if not self._is_default:
                    raise
                self._source = None
                message = f"Support was not checked, for want of an entailment model. {error}"
                self.warnings.append(ResultWarning("support-unchecked", message))
        return self._model


def _premise(context: Context, group: Sequence[int]) -> str:
    """Join some sentences, each after its title, and after the one that it refers back to."""
    sentences, parts = context.sentences, []
    for at in group:
        source, _, text = sentences[at]
        if at and sentences[at - 1].source == source and _REFERS_BACK.search(text):
            parts.append(sentences[at - 1].text)
        parts.append(text)
    titles = (context.sources[sentences[at].source].title for at in group)
    return " ".join(dict.fromkeys([*(f"{title}." for title in titles if title), *parts]))


def _hypothesis(question: str, claim: str) -> str:
    """Return a claim as a statement. A bare answer, such as "1967", needs its question."""
    words = [claim[a:b] for a, b in breaks.words(claim) if claim[a].isalnum()]
    is_sentence = len(words) > _LONGEST_FRAGMENT or (len(words) > 2 and claim[-1] in ".!")
    if is_sentence or not 0 < len(question) <= _LONGEST_QUESTION:
        return claim
    return f"{question} {claim}"
