"""The words of the inputs that matter to a query, and those through which a row acts on it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whyso.api.inputs import coverage_of, segments_of
from whyso.core.context import RunContext
from whyso.core.document import Document
from whyso.core.errors import InputError
from whyso.core.model import Model
from whyso.core.records import Feature, Value
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Floats, Indices, Input, Scores
from whyso.influences.attribution import Attribution
from whyso.influences.query import Query
from whyso.influences.rows import LabelledRows
from whyso.units import breaks

_MOST_INPUTS, _MOST_WORDS = 24, 150
_NEAR = 0.05  # The share of rows whose number counts as the same as the input's.
_FAINTEST = 0.25  # Of the strongest word in a row.


class Term(NamedTuple):
    """A word in any text of a row, or one value of a field."""

    field: FieldName | None  # None for a word.
    value: Value


class WordFinder:
    """Cuts inputs into their distinct words and values, and runs a model without some of them."""

    def __init__(self, model: Model, rows: LabelledRows) -> None:
        self._model, self._rows = model, rows

    def score(self, inputs: Sequence[Input]) -> Scores:
        """Return the model's scores."""
        return Runner(self._model, RunContext(), only_edits=True).score(inputs)

    def cut(self, item: Input) -> tuple[Segments, list[Term]] | None:
        """Return an input's features and their terms, or None where it has none."""
        document = Document.of(item)
        try:
            coverage = coverage_of(self._model, document)
            segments = segments_of(
                self._model, document, coverage, "bag", "delete", None, background=self._rows.fields
            )
        except InputError:
            return None
        terms = [
            Term(None, x.text.casefold()) if x.spans else Term(x.field, document.by_name[x.field])
            for x in segments.features
        ]
        return segments, terms

    def effects(self, query: Query) -> dict[Term, float]:
        """Return what each term adds to a query's value, by leaving it out: the largest first."""
        found: dict[Term, float] = defaultdict(float)
        for at in np.flatnonzero(query.shares > 0)[:_MOST_INPUTS].tolist():
            if (cut := self.cut(query.inputs[at])) is None:
                continue
            segments, terms = cut
            tried = _longest_first(terms)[:_MOST_WORDS]
            scores = self.score(segments.build(_without_each(len(terms), tried)))
            one = replace(query, targets=query.targets[[at]], versus=query.versus[[at]])
            values = one.values(scores[:, None])[:, 0]
            for position, value in zip(tried, values[1:], strict=True):
                found[terms[position]] += (values[0] - value) * query.shares[at]
        return dict(sorted(found.items(), key=lambda item: -abs(item[1])))

    def holding(self, term: Term) -> Indices:
        """Return the training rows that hold a word or a category, or a number near this one."""
        if term.field is None:
            word = str(term.value)
            texts = enumerate(map(_all_text, self._rows.inputs))
            found = (at for at, text in texts if word in text and word in _words_in(text))
            return np.fromiter(found, np.intp)
        values = [Document.of(each).by_name.get(term.field) for each in self._rows.inputs]
        if isinstance(term.value, bool) or not isinstance(term.value, int | float):
            return np.flatnonzero([value == term.value for value in values])
        numbers = np.array([x if isinstance(x, int | float) else np.inf for x in values], float)
        gaps = np.abs(numbers - term.value)
        return np.flatnonzero(gaps <= np.quantile(gaps, _NEAR, method="lower"))

    def terms_of(self, inputs: Sequence[Input]) -> set[Term]:
        """Return the words of some inputs."""
        return {Term(None, word) for item in inputs for word in _words_in(_all_text(item))}

    def marks(
        self, row: int, found: Attribution, known: dict[Term, float], most: int
    ) -> list[tuple[Feature, float]]:
        """Return the features through which a row acts, each with its share of the strongest.

        Each is left out of the row, those that are `known` first. Where the row cannot be weighed
        again, they are those that it shares with the inputs, by how much they matter there.
        """
        if (cut := self.cut(self._rows.inputs[row])) is None:
            return []
        segments, terms = cut
        if found.weigh_edits:
            order = sorted(_longest_first(terms), key=lambda at: terms[at] not in known)[:most]
            weights = found.weigh_edits(row, segments.build(_without_each(len(terms), order)))
            strengths: Floats = np.zeros(len(terms))
            strengths[order] = (weights[0] - weights[1:]) * np.sign(found.weights[row])
        else:
            strengths = np.abs([known.get(term, 0) for term in terms])
        strengths = strengths / (strengths.max() if strengths.max() > 0 else np.inf)
        order = np.argsort(-strengths, kind="stable").tolist()
        return [
            (segments.features[x], float(strengths[x])) for x in order if strengths[x] >= _FAINTEST
        ]


def _all_text(item: Input) -> str:
    if isinstance(item, str):
        return item.casefold()
    return "\n".join(Document.of(item).texts.values()).casefold()


def _words_in(text: str) -> set[str]:
    return {text[start:end] for start, end in breaks.words(text)}


def _longest_first(terms: Sequence[Term]) -> list[int]:
    """Order terms by a guess at how much they say: a field's value, and then the longer words."""
    return sorted(
        range(len(terms)), key=lambda x: (terms[x].field is None, -len(str(terms[x].value)))
    )


def _without_each(size: int, positions: Sequence[int]) -> np.ndarray:
    """Return the mask that keeps everything, and then one without each position."""
    masks = np.ones((len(positions) + 1, size), dtype=bool)
    masks[np.arange(1, len(masks)), positions] = False
    return masks
