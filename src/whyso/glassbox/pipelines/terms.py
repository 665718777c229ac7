"""What can be read off a pipeline's transformers: its terms, and how a text gives them values."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import MaxAbsScaler, Normalizer, StandardScaler

from whyso.glassbox.vectorizer import TermTransform, VectorizerSettings
from whyso.models.sklearn.estimator import flatten_steps

_NORMS = ("l1", "l2", "max")
_SCALERS = (MaxAbsScaler, Normalizer, StandardScaler)


def named_terms(transformers: Sequence[Any]) -> tuple[list[str] | None, str | None]:
    """Return the term of each output column and a name for its value, or None for both."""
    steps = list(transformers)
    while steps and not isinstance(steps[0], CountVectorizer | FeatureUnion):
        del steps[0]
    if not steps:
        return None, None
    first = steps[0]
    if isinstance(first, FeatureUnion):
        members = [
            (name, named_terms(flatten_steps(step))[0]) for name, step in first.transformer_list
        ]
        if any(terms is None for _, terms in members):
            return None, None
        names = np.array([f"{name}: {term}" for name, terms in members for term in terms or ()])
        value = "value"
    else:
        names = first.get_feature_names_out()
        value = "presence, as 1 or 0" if first.binary else "count"
    for step in steps:
        if _is_selector(step):
            names = names[step.get_support()]
        elif isinstance(step, TfidfVectorizer | TfidfTransformer):
            value = "TF-IDF value"
        elif isinstance(step, _SCALERS):
            value = f"scaled {value}"
        elif step is not first:
            return None, None
    return [*map(str, names)], value


def describe_vectorizer(
    transformers: Sequence[Any], final: Any, used: Collection[str]
) -> VectorizerSettings | None:
    """Describe the transformers as plain data, as far as the terms in `used` depend on them.

    Returns None where they cannot be written down: a user's own code, or a union of vectorisers.
    """
    first, *rest = transformers
    if type(first) not in (CountVectorizer, TfidfVectorizer):
        return None
    if any(
        map(callable, (first.analyzer, first.tokenizer, first.preprocessor, first.strip_accents))
    ):
        return None
    if not all(type(step) in (TfidfTransformer, *_SCALERS) or _is_selector(step) for step in rest):
        return None
    transforms, normalised = _read_transforms(transformers, final)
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
    return VectorizerSettings(
        analyzer=first.analyzer,
        lowercase=bool(first.lowercase),
        strip_accents=first.strip_accents or None,
        token_pattern=first.token_pattern if by_word else "",
        stop_words=tuple(sorted(map(str, first.get_stop_words() or ()))) if by_word else (),
        ngram_range=(int(first.ngram_range[0]), int(first.ngram_range[1])),
        transforms=tuple(transforms),
        vocabulary=() if is_listed else vocabulary,
    )


def _is_selector(step: Any) -> bool:
    return hasattr(step, "get_support")


def _read_transforms(
    transformers: Sequence[Any], final: Any
) -> tuple[list[TermTransform], set[tuple[str, ...]]]:
    """Return the steps from counts to values, and each set of terms that a norm runs over."""
    binarize = final.binarize if isinstance(final, BernoulliNB) else None
    if binarize == 0:  # No scaling changes whether a term is present.
        return [TermTransform("binarize")], set()
    terms = transformers[0].get_feature_names_out()
    transforms = [TermTransform("binarize")] if transformers[0].binary else []
    normalised = set()
    for step in transformers:
        if _is_selector(step):
            terms = terms[step.get_support()]
        for transform in _transforms_of(step, terms.tolist()):
            transforms.append(transform)
            if transform.kind in _NORMS:
                normalised.add(tuple(terms.tolist()))
    if binarize is not None:
        transforms.append(TermTransform("binarize", float(binarize)))
    return transforms, normalised


def _transforms_of(step: Any, terms: list[str]) -> Iterator[TermTransform]:
    def by_term(factors: Any) -> dict[str, float]:
        return dict(zip(terms, np.asarray(factors, dtype=float).tolist(), strict=True))

    if isinstance(step, TfidfVectorizer | TfidfTransformer):
        if step.sublinear_tf:
            yield TermTransform("log")
        if step.use_idf:
            yield TermTransform("idf", factors=by_term(step.idf_))
    if isinstance(step, MaxAbsScaler | StandardScaler) and step.scale_ is not None:
        yield TermTransform("scale", factors=by_term(1 / step.scale_))
    if isinstance(step, TfidfVectorizer | TfidfTransformer | Normalizer) and step.norm:
        yield TermTransform(step.norm)
