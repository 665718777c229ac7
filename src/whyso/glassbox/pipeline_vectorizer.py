"""Reading off a scikit-learn pipeline how it turns a text into the values of its terms."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.naive_bayes import BernoulliNB
from sklearn.preprocessing import MaxAbsScaler, Normalizer, StandardScaler

from whyso.glassbox.vectorizer import Transform, Vectorizer

_NORMS = ("l1", "l2", "max")
_SCALERS = (TfidfTransformer, MaxAbsScaler, Normalizer, StandardScaler)


def vectorizer_of(front: Sequence[Any], final: Any, used: Collection[str]) -> Vectorizer | None:
    """Describe the steps before the estimator, as far as the terms in `used` depend on them.

    Returns None where they cannot be written down: a user's own code, or a union of vectorisers.
    """
    first, *rest = front
    if type(first) not in (CountVectorizer, TfidfVectorizer) or not all(
        type(step) in _SCALERS or hasattr(step, "get_support") for step in rest
    ):
        return None
    if any(
        map(callable, (first.analyzer, first.tokenizer, first.preprocessor, first.strip_accents))
    ):
        return None
    terms, transforms = first.get_feature_names_out(), [Transform("binarize")] * first.binary
    normalised = set[tuple[str, ...]]()
    for step in front:
        terms = terms[step.get_support()] if hasattr(step, "get_support") else terms
        for each in _transforms(step, terms.tolist()):
            transforms.append(each)
            normalised |= {tuple(terms.tolist())} if each.kind in _NORMS else set()
    if isinstance(final, BernoulliNB) and final.binarize == 0:  # No scaling changes a presence.
        transforms, normalised = [Transform("binarize")], set()
    elif isinstance(final, BernoulliNB) and final.binarize is not None:
        transforms.append(Transform("binarize", float(final.binarize)))
    if len(normalised) > 1:
        return None
    vocabulary = next(iter(normalised), ())
    needed = {*used, *vocabulary}
    transforms = [
        replace(each, factors={term: x for term, x in each.factors.items() if term in needed})
        for each in transforms
    ]
    is_listed = any(each.factors.keys() == {*vocabulary} for each in transforms)
    by_word = first.analyzer == "word"
    return Vectorizer(
        analyzer=first.analyzer,
        lowercase=bool(first.lowercase),
        strip_accents=first.strip_accents or None,
        token_pattern=first.token_pattern if by_word else "",
        stop_words=tuple(sorted(map(str, first.get_stop_words() or ()))) if by_word else (),
        ngram_range=(int(first.ngram_range[0]), int(first.ngram_range[1])),
        transforms=tuple(transforms),
        vocabulary=() if is_listed else vocabulary,
    )


def _transforms(step: Any, terms: list[str]) -> Iterator[Transform]:
    def by_term(factors: Any) -> dict[str, float]:
        return dict(zip(terms, np.asarray(factors, dtype=float).tolist(), strict=True))

    if isinstance(step, TfidfVectorizer | TfidfTransformer):
        if step.sublinear_tf:
            yield Transform("log")
        if step.use_idf:
            yield Transform("idf", factors=by_term(step.idf_))
    if isinstance(step, MaxAbsScaler | StandardScaler) and step.scale_ is not None:
        yield Transform("scale", factors=by_term(1 / step.scale_))
    if isinstance(step, TfidfVectorizer | TfidfTransformer | Normalizer) and step.norm:
        yield Transform(step.norm)
