"""Scoring masks without building or tokenising their texts.

A word vectoriser's rows are counted from the masks. A linear model behind it has a closed form.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, compress, repeat
from operator import itemgetter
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
_CACHED_CELLS = 65_536  # Arrays of so many floats stay in the processor's cache.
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
        sizes = np.fromiter(map(len, tokens), np.intp, len(tokens))
        words = [*chain.from_iterable([own + masked for own in tokens] if masked else tokens)]
        pieces = np.repeat(np.arange(len(tokens)), sizes + len(masked))
        stand_in = np.arange(len(words)) >= (np.cumsum(sizes + len(masked)) - len(masked))[pieces]
        if stop_words := vectoriser.get_stop_words():
            kept = [word not in stop_words for word in words]
            words, pieces, stand_in = [*compress(words, kept)], pieces[kept], stand_in[kept]
        self._words, self._pieces, self._stand_in = words, pieces, stand_in
        self._columns = self._look_up(words)
        self.batch_size = max(1, _MAX_BATCH_CELLS // max(1, len(words), len(tokens)))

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
        # In one call. NUL ends a word as the end of a text does, and no preprocessor changes it.
        pieces = prepare("\0".join(layout.pieces)).split("\0")
        if len(pieces) != len(layout.pieces):
            pieces = list(map(prepare, layout.pieces))
        token = prepare(segments.removal.token or "")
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
        known = self._columns >= 0
        return self._layout.owners[self._pieces[known]], self._columns[known], self._stand_in[known]

    def _word_counts(self, kept: Masks) -> Any:
        known = np.flatnonzero(self._columns >= 0)
        columns, slots = np.unique(self._columns[known], return_inverse=True)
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
        numbers = {word: number for number, word in enumerate(dict.fromkeys(self._words))}
        words, ids = [*numbers], np.array([*map(numbers.get, self._words)], np.intp)[positions]
        counts = self._word_counts(np.zeros_like(kept))
        ngrams, starts, codes = words, np.arange(len(ids)), ids
        for size in range(2, longest + 1):
            last = np.minimum(starts + size - 1, len(ids) - 1)
            whole = (starts + size <= len(ids)) & (rows[last] == rows[starts])
            starts = starts[whole]
            pairs = codes[whole] * len(words) + ids[last[whole]]
            distinct, codes = np.unique(pairs, return_inverse=True)
            heads, tails = np.divmod(distinct, len(words))
            ngrams = [
                f"{ngrams[head]} {words[tail]}"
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
        return np.array([*map(self.vectoriser.vocabulary_.get, terms, repeat(-1))], dtype=np.intp)

    def _shape(self, kept: Masks) -> tuple[int, int]:
        return len(kept), len(self.vectoriser.vocabulary_)


def _could_fuse(layout: Layout, pieces: list[str]) -> bool:
    """Tell whether a token could span two pieces, as in Chinese, or with character units."""
    if not all(pieces):
        return True
    places, is_apart = np.arange(len(pieces)), np.array([*map(bool, layout.gaps)])
    is_apart[[0, -1]] = True
    if "Σ" in "".join(compress(layout.pieces, (~(is_apart[:-1] & is_apart[1:])).tolist())):
        return True  # Its lower case depends on what follows.
    starts, ends = (_are_word_characters(map(itemgetter(end), pieces)) for end in (0, -1))

    def latest(marked: Masks) -> Indices:
        """Return for each piece but the first the last marked one before it, or -1."""
        return np.maximum.accumulate(np.where(marked, places, -1))[:-1]

    # A piece can touch no other beyond white space, or beyond a piece that always stands.
    barriers = latest(is_apart[:-1] | (layout.owners == FIXED))
    reach = np.where(is_apart[1:-1], places[1:], barriers)
    is_guarded = layout.keep_apart & (layout.starts[1:] == CharacterClass.WORD)
    unguarded = latest(ends & (layout.ends != CharacterClass.WORD))
    nearest = np.where(is_guarded & ~ends[:-1], unguarded, latest(ends))
    return bool((starts[1:] & (nearest >= reach)).any())


def _are_word_characters(characters: Iterable[str]) -> Masks:
    r"""Tell for each character whether `\w` matches it."""
    array = np.frombuffer("".join(characters).encode("utf-32-le", "surrogatepass"), "<U1")
    return np.asarray(np.strings.isalnum(array) | (array == "_"))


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
    """Scores masks from the coefficients: the terms' weighted sum, over the row's norm.

    Its arrays have the masks on their last axis, along which sparse products are fastest.
    """

    def __init__(self, rows: MaskVectoriser, final: Any, method: str, size: int) -> None:
        self._vectoriser, self._method = rows.vectoriser, method
        is_bayes = type(final) is naive_bayes.MultinomialNB
        coefficients = np.atleast_2d(final.feature_log_prob_ if is_bayes else final.coef_)
        self._intercepts = np.ravel(final.class_log_prior_ if is_bayes else final.intercept_)
        self._norm = getattr(rows.vectoriser, "norm", None)
        owners, columns, stands_in = rows.tokens()
        columns, terms = np.unique(columns, return_inverse=True)
        free = owners != FIXED
        # The counts with every feature left out, and what keeping each one adds to them.
        self._base_counts = np.bincount(terms, free == stands_in, len(columns))[:, None]
        cells, tokens = np.unique((terms * size + owners)[free], return_inverse=True)
        self._terms, self._owners = np.divmod(cells, size)
        increments = np.bincount(tokens, np.where(stands_in[free], -1.0, 1.0), len(cells))
        starts = np.searchsorted(self._terms, np.arange(len(columns) + 1))
        self._increments = sparse.csr_array(
            (increments, self._owners, starts), (len(columns), size), dtype=np.float64
        )
        has_idf = getattr(rows.vectoriser, "use_idf", False)
        idf = rows.vectoriser.idf_[columns] if has_idf else np.ones(len(columns))
        self._coefficients = coefficients[:, columns] * idf
        self._norm_weights = self._norm_terms(idf)
        self.batch_size = max(1, _CACHED_CELLS // max(len(columns), size))

    def __call__(self, masks: Masks) -> Scores:
        values = self._values(self._counts(masks))
        norms = self._norm_weights @ self._norm_terms(values)
        return np.ascontiguousarray(self._scores(self._coefficients @ values, norms))

    def switched(self, masks: Masks) -> Scores:
        """Score each mask with each feature switched in turn: (masks, features, labels)."""
        terms, counts = self._terms, self._counts(masks)
        values = self._values(counts)
        signs = 1 - 2 * masks.T[self._owners].astype(np.int8)
        after = self._values(counts[terms] + signs * self._increments.data[:, None])
        before = values[terms]
        summing = sparse.csc_array(
            (np.ones(len(terms)), self._owners, np.arange(len(terms) + 1)),
            (masks.shape[1], len(terms)),
        )

        def totals(factors: Floats, unswitched: Floats, changes: Floats) -> Floats:
            """Sum the terms, each times its factor, with each feature's changes in turn."""
            summing.data = factors[terms]
            sums = np.asarray(summing @ changes)
            sums += factors @ unswitched
            return sums

        changes = after - before
        sums = np.array([totals(own, values, changes) for own in self._coefficients])
        if self._norm == "l2":
            changes *= after + before
        return self._scores(sums, totals(self._norm_weights, self._norm_terms(values), changes))

    def _counts(self, masks: Masks) -> Floats:
        counts: Floats = self._increments @ np.ascontiguousarray(masks.T)
        counts += self._base_counts
        return counts

    def _values(self, counts: Floats) -> Floats:
        if self._vectoriser.binary:
            return np.minimum(counts, 1)
        if getattr(self._vectoriser, "sublinear_tf", False):
            return np.asarray(np.log(np.maximum(counts, 1)) + (counts > 0))
        return counts

    def _norm_terms(self, values: Floats) -> Floats:
        return values * values if self._norm == "l2" else values

    def _scores(self, logits: Floats, norms: Floats) -> Scores:
        """Turn sums of (labels, ..., masks) into scores of (masks, ..., labels), using them up."""
        if self._norm:
            # A row with any term in it is at least 1 long, and the sums of an empty one are 0.
            np.maximum(norms, 0.5, out=norms)
            logits /= np.sqrt(norms, out=norms) if self._norm == "l2" else norms
        logits += self._intercepts.reshape(-1, *[1] * norms.ndim)
        if self._method == "predict_proba" and len(logits) == 1:
            scores = np.empty((2, *norms.shape))
            with np.errstate(over="ignore"):  # `expit` is not vectorised.
                np.reciprocal(1 + np.exp(-logits[0]), out=scores[1])
            np.subtract(1, scores[1], out=scores[0])
            return scores.T
        if self._method == "predict_proba":
            return np.asarray(special.softmax(logits, axis=0).T)
        is_binary = self._method == "decision_function" and len(logits) == 1
        return (np.concatenate([-logits, logits]) if is_binary else logits).T
