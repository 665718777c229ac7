"""Scoring masks without building or tokenising their texts.

A word vectoriser's rows are counted from the masks. A linear model behind it has a closed form.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import linear_model, naive_bayes, svm
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from whyso.core.layout import FIXED, CharacterClass, Layout
from whyso.core.segments import Segments
from whyso.core.types import Floats, Indices, Masks, Scores

# Patterns that match whole runs of word characters, and so never reach across two pieces.
_WORD_RUNS = re.compile(r"(\(\?u\))?(\\b)?(\\w)*\\w(\+|\*|\{\d+,\})(\\b)?")
_WORD_CHARACTER = re.compile(r"\w")
_MAX_BATCH_CELLS = 2_000_000
_LOGISTIC = (linear_model.LogisticRegression, linear_model.LogisticRegressionCV)
_MARGINS = (
    *_LOGISTIC,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
    svm.LinearSVC,
)
_REGRESSIONS = (
    linear_model.ElasticNet,
    linear_model.Lasso,
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.SGDRegressor,
    svm.LinearSVR,
)
_LINEAR_BY_METHOD = {
    "predict_proba": (*_LOGISTIC, naive_bayes.MultinomialNB),
    "decision_function": _MARGINS,
    "predict": _REGRESSIONS,
}


def is_word_vectoriser(step: Any) -> bool:
    """Tell whether a step is a word vectoriser with no code of the user's in it."""
    return (
        type(step) in (CountVectorizer, TfidfVectorizer)
        and step.analyzer == "word"
        and step.input == "content"
        and step.tokenizer is None
        and step.preprocessor is None
        and not callable(step.strip_accents)
    )


class MaskVectoriser:
    """Tokenises each piece of a text once, and counts the tokens that a mask keeps."""

    def __init__(
        self, vectoriser: Any, layout: Layout, tokens: list[list[str]], masked: list[str]
    ) -> None:
        """`tokens` are those of each piece, and `masked` those that stand in for a piece."""
        self.vectoriser = vectoriser
        self._layout = layout
        stop_words = vectoriser.get_stop_words() or ()
        kept = [
            (at, place >= len(own), word)
            for at, own in enumerate(tokens)
            for place, word in enumerate(own + masked)
            if word not in stop_words
        ]
        self._pieces = np.array([at for at, _, _ in kept], dtype=np.intp)
        self._stand_in = np.array([stands_in for _, stands_in, _ in kept], dtype=bool)
        self._words = list(dict.fromkeys(word for _, _, word in kept))
        ids = {word: index for index, word in enumerate(self._words)}
        self._ids = np.array([ids[word] for _, _, word in kept], dtype=np.intp)
        self._columns = self._look_up(self._words)
        self.batch_size = max(1, _MAX_BATCH_CELLS // max(1, len(kept), len(tokens)))

    @classmethod
    def of(cls, vectoriser: Any, segments: Segments) -> "MaskVectoriser | None":
        """Return one for these segments, or None if an edit could create or change a token."""
        if not (
            is_word_vectoriser(vectoriser)
            and _WORD_RUNS.fullmatch(vectoriser.token_pattern)
            and segments.document.form == "text"
            and segments.removal.filler is None
        ):
            return None
        (layout,) = segments.layouts.values()
        prepare, tokenize = vectoriser.build_preprocessor(), vectoriser.build_tokenizer()
        pieces, token = list(map(prepare, layout.pieces)), prepare(segments.removal.token or "")
        if _could_fuse(layout, pieces) or (token and _token_could_fuse(layout, pieces, token)):
            return None
        return cls(vectoriser, layout, list(map(tokenize, pieces)), tokenize(token))

    def __call__(self, masks: Masks) -> Any:
        """Return the sparse rows that the vectoriser would give for the texts of these masks."""
        kept = self._layout.kept(masks)[:, self._pieces] ^ self._stand_in
        shortest, longest = self.vectoriser.ngram_range
        counts = self._word_counts(kept if shortest == 1 else np.zeros_like(kept))
        if longest > 1:
            counts = counts + self._ngram_counts(kept, shortest, longest)
        return self._apply_weighting(counts)

    def tokens(self) -> tuple[Indices, Indices, Masks]:
        """Return each known token's feature, its column, and whether it is a mask token."""
        columns = self._columns[self._ids]
        known = columns >= 0
        return self._layout.owners[self._pieces[known]], columns[known], self._stand_in[known]

    def _word_counts(self, kept: Masks) -> Any:
        known = np.flatnonzero(self._columns[self._ids] >= 0)
        columns, slots = np.unique(self._columns[self._ids[known]], return_inverse=True)
        incidence = sparse.csr_matrix(
            (np.ones(len(known), dtype=np.int32), (slots, known)), (len(columns), kept.shape[1])
        )
        dense = np.ascontiguousarray((incidence @ kept.T.astype(np.int32, order="C")).T)
        present = dense != 0
        cells = np.flatnonzero(present)
        starts = np.concatenate([[0], np.cumsum(np.count_nonzero(present, axis=1))])
        indices = np.tile(columns.astype(np.int32), len(kept))[cells]
        return sparse.csr_matrix((dense.ravel()[cells], indices, starts), self._shape(kept))

    def _ngram_counts(self, kept: Masks, shortest: int, longest: int) -> Any:
        """Count the n-grams of the kept tokens, also those that only a deletion creates."""
        rows, positions = np.nonzero(kept)
        ids = self._ids[positions]
        counts = self._word_counts(np.zeros_like(kept))
        ngrams, starts, codes = self._words, np.arange(len(ids)), ids
        for size in range(2, longest + 1):
            last = np.minimum(starts + size - 1, len(ids) - 1)
            whole = (starts + size <= len(ids)) & (rows[last] == rows[starts])
            starts = starts[whole]
            pairs = codes[whole] * len(self._words) + ids[last[whole]]
            distinct, codes = np.unique(pairs, return_inverse=True)
            heads, tails = np.divmod(distinct, len(self._words))
            ngrams = [
                f"{ngrams[head]} {self._words[tail]}"
                for head, tail in zip(heads.tolist(), tails.tolist(), strict=True)
            ]
            if size >= shortest:
                columns = self._look_up(ngrams)[codes]
                known = columns >= 0
                ones = np.ones(np.count_nonzero(known), dtype=np.int32)
                cells = (rows[starts[known]], columns[known])
                counts = counts + sparse.csr_matrix((ones, cells), self._shape(kept))
        return counts

    def _apply_weighting(self, counts: Any) -> Any:
        vectoriser = self.vectoriser
        if vectoriser.binary:
            counts.data.fill(1)
        counts = counts.astype(vectoriser.dtype)
        if not isinstance(vectoriser, TfidfVectorizer):
            return counts
        tfidf = TfidfTransformer(
            norm=vectoriser.norm, use_idf=vectoriser.use_idf, sublinear_tf=vectoriser.sublinear_tf
        ).fit(counts[:1])
        if vectoriser.use_idf:
            tfidf.idf_ = vectoriser.idf_
        return tfidf.transform(counts, copy=False)

    def _look_up(self, terms: list[str]) -> Indices:
        vocabulary = self.vectoriser.vocabulary_
        return np.array([vocabulary.get(term, -1) for term in terms], dtype=np.intp)

    def _shape(self, kept: Masks) -> tuple[int, int]:
        return len(kept), len(self.vectoriser.vocabulary_)


def _could_fuse(layout: Layout, pieces: list[str]) -> bool:
    """Tell whether a token could span two pieces, as in Chinese, or with character units."""
    if not all(pieces):
        return True
    # Only pieces with no white space between them can ever touch.
    runs = np.cumsum([bool(gap) for gap in layout.gaps[:-1]]).tolist()
    guards = (layout.keep_apart & (layout.starts == CharacterClass.WORD)).tolist()
    fixed, odd_ends = (
        (layout.owners == FIXED).tolist(),
        (layout.ends != CharacterClass.WORD).tolist(),
    )
    for _, members in groupby(range(len(pieces)), key=runs.__getitem__):
        run = list(members)
        if len(run) == 1:
            continue
        if any("Σ" in layout.pieces[at] for at in run):  # Its lower case depends on what follows.
            return True
        open_end = unguarded_end = touching = False
        for at in run:
            if _WORD_CHARACTER.match(pieces[at][0]) and (
                touching or unguarded_end or (open_end and not guards[at])
            ):
                return True
            touching = _WORD_CHARACTER.match(pieces[at][-1]) is not None
            if fixed[at]:  # It always stands between those before and after it.
                open_end = unguarded_end = False
            open_end |= touching
            unguarded_end |= touching and odd_ends[at]
    return False


def _token_could_fuse(layout: Layout, pieces: list[str], token: str) -> bool:
    """Tell whether a mask token could run into a neighbour that no white space parts it from."""

    def may_be_word(at: int, end: int) -> bool:
        own = [pieces[at]] if layout.owners[at] == FIXED else [pieces[at], token]
        return any(_WORD_CHARACTER.match(each[end]) for each in own)

    touching = (at for at, gap in enumerate(layout.gaps[1:-1]) if not gap)
    return any(may_be_word(at, -1) and may_be_word(at + 1, 0) for at in touching)


def is_linear(steps: Sequence[Any], method: str) -> bool:
    """Tell whether these steps are just one of scikit-learn's own linear models."""
    return len(steps) == 1 and type(steps[0]) in _LINEAR_BY_METHOD[method]


def has_closed_form(vectoriser: Any, steps: Sequence[Any], method: str) -> bool:
    """Tell whether `LinearMaskScorer` applies. It does not to n-grams, which deletions create."""
    return (
        is_linear(steps, method)
        and vectoriser.ngram_range == (1, 1)
        and np.dtype(vectoriser.dtype) != np.float32
        and not sparse.issparse(getattr(steps[0], "coef_", None))
    )


class LinearMaskScorer:
    """Scores masks from the coefficients: the terms' weighted sum, over the row's norm."""

    def __init__(self, rows: MaskVectoriser, final: Any, method: str, size: int) -> None:
        self._vectoriser, self._method = rows.vectoriser, method
        is_bayes = type(final) is naive_bayes.MultinomialNB
        coefficients = np.atleast_2d(final.feature_log_prob_ if is_bayes else final.coef_)
        self._intercepts = final.class_log_prior_ if is_bayes else final.intercept_
        self._norm = getattr(rows.vectoriser, "norm", None)
        owners, columns, stands_in = rows.tokens()
        columns, terms = np.unique(columns, return_inverse=True)
        free = owners != FIXED
        # The counts with every feature left out, and what keeping each one adds to them.
        self._base_counts = np.bincount(terms, free == stands_in, len(columns))
        signs = np.where(stands_in[free], -1.0, 1.0)
        self._increments = sparse.csr_array(
            (signs, (owners[free], terms[free])), (size, len(columns))
        )
        self._coefficients = coefficients[:, columns].T
        idf = rows.vectoriser.idf_ if getattr(rows.vectoriser, "use_idf", False) else None
        self._idf = np.ones(len(columns)) if idf is None else idf[columns]

    def __call__(self, masks: Masks) -> Scores:
        values = self._values(self._counts(masks)) * self._idf
        return self._scores(values @ self._coefficients, self._norm_terms(values).sum(axis=1))

    def switched(self, masks: Masks) -> Scores:
        """Score each mask with each feature switched in turn: (masks, features, labels)."""
        increments, counts = self._increments, self._counts(masks)
        values, terms = self._values(counts) * self._idf, increments.indices
        owners = np.repeat(np.arange(increments.shape[0]), np.diff(increments.indptr))
        before = values[:, terms]
        after = self._values(
            counts[:, terms] + np.where(masks[:, owners], -increments.data, increments.data)
        )
        after *= self._idf[terms]

        def per_feature(changes: Floats, factors: Floats) -> Floats:
            """Sum the changes of each feature's terms, each times its factor."""
            shape = (increments.shape[0], len(terms))
            summing = sparse.csr_array((factors, np.arange(len(terms)), increments.indptr), shape)
            return np.asarray(summing @ changes.T).T

        sums = np.stack(
            [per_feature(after - before, own[terms]) for own in self._coefficients.T], axis=2
        )
        norms = per_feature(self._norm_terms(after) - self._norm_terms(before), np.ones(len(terms)))
        sums += (values @ self._coefficients)[:, None]
        return self._scores(sums, norms + self._norm_terms(values).sum(axis=1)[:, None])

    def _counts(self, masks: Masks) -> Floats:
        return np.asarray((self._increments.T @ masks.T.astype(np.float64)).T + self._base_counts)

    def _values(self, counts: Floats) -> Floats:
        if self._vectoriser.binary:
            return np.minimum(counts, 1)
        if getattr(self._vectoriser, "sublinear_tf", False):
            return np.asarray(np.log(np.maximum(counts, 1)) + (counts > 0))
        return counts

    def _norm_terms(self, values: Floats) -> Floats:
        return values * values if self._norm == "l2" else values

    def _scores(self, sums: Floats, norms: Floats) -> Scores:
        if self._norm:
            # A row with any term in it is at least 1 long, so less than that is rounding.
            norms = np.where(norms > 0.5, norms, np.inf)
            sums = sums / (np.sqrt(norms) if self._norm == "l2" else norms)[..., None]
        logits = sums + self._intercepts
        if self._method == "predict":
            return np.asarray(logits)
        is_binary = logits.shape[-1] == 1
        if self._method == "decision_function":
            return np.concatenate([-logits, logits], axis=-1) if is_binary else logits
        if is_binary:
            second = special.expit(logits)
            return np.concatenate([1 - second, second], axis=-1)
        return np.asarray(special.softmax(logits, axis=-1))
