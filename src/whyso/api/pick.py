"""`pick`: choosing the few explanations that show most of a model."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from whyso.core.bodies import Selection
from whyso.core.errors import Error, InputError, quote, quote_all
from whyso.core.explanation import Explanation
from whyso.core.settings import check_count
from whyso.methods.pick import submodular_pick

_TOP = 10


def pick(explanations: Iterable[Explanation | Error], n: int) -> list[Explanation]:
    """Choose the explanations that together show most of a model (Ribeiro et al. 2016).

    Each is chosen for the important words, among its ten largest weights, that those before it
    do not show.

    Args:
        explanations: Explanations of texts, with weights on one scale. The errors that
            `explain_many` yields are passed over.
        n: The most to choose.

    Returns:
        The chosen explanations, best first.

    Raises:
        InputError: If one has no weights or is of an image, or if their scales differ.

    Examples:
        >>> def model(texts):
        ...     return [2 * text.count("great") - text.count("dull") for text in texts]
        >>> found = whyso.explain_many(model, ["great film", "great book", "dull play"])
        >>> [why.input for why in whyso.pick(found, 2)]
        ['great film', 'dull play']
    """
    n = check_count("n", n, least=1)
    if not isinstance(explanations, Iterable):
        raise InputError(f"pick takes a list of explanations, not {quote(explanations)}.")
    usable = [each for each in explanations if not isinstance(each, Error)]
    for each in usable:
        if not isinstance(each, Explanation):
            raise InputError(f"pick takes explanations, not {quote(each)}. Use explain_many first.")
        if isinstance(each.body, Selection):
            raise InputError(f'pick needs weights, and {each.run.method!r} gives none. Use "lime".')
        if each.image:
            raise InputError("Images share no features, so there is nothing to cover. Give texts.")
    if len(scales := sorted({each.scale for each in usable})) > 1:
        raise InputError(
            f"Weights on the scales {quote_all(scales)} cannot be added up. Explain every input on "
            'one scale, as with whyso.Lime(scale="probability").'
        )
    return [usable[at] for at in submodular_pick([*map(weights_by_word, usable)], n)]


def weights_by_word(why: Explanation) -> dict[Hashable, float]:
    """Return the sizes of an explanation's leading weights, by field and lower-case word."""
    weights: dict[Hashable, float] = defaultdict(float)
    for feature in why.top(_TOP):
        # A weight that may be noise would let any rare word count as something new.
        # From excerpts, though, even the largest have wide intervals.
        if why.run.estimator == "excerpts" or abs(feature.weight) > 2 * (feature.stderr or 0):
            words = [feature.text]
            if feature.group:
                text = next(str(each.value) for each in why.fields if each.name == feature.field)
                words = [text[start:end] for start, end in feature.spans]
            for word in words:
                weights[feature.field, word.casefold()] += abs(feature.weight) / len(words)
    return weights
