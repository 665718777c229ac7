"""Finding the part of a text that a tokenizer keeps, from its ids alone."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from whyso.core.types import FieldName, Span
from whyso.models.fields import Texts


def search_read_spans(
    texts: Texts, names: Sequence[FieldName], ids_of: Callable[[Texts], object], *, left: bool
) -> dict[FieldName, Span]:
    """Return the span that is read of each truncated text: the shortest with the same ids.

    With `left`, the tokenizer drops the start of a text.
    """
    wanted, parts = ids_of(texts), [*texts]

    def shortened(text: str, size: int) -> str:
        return text[len(text) - size :] if left else text[:size]

    # Which text of a pair loses a last token depends on which is longer, so two rounds.
    for which in [*range(len(texts))] * len(texts):

        def is_enough(size: int, which: int = which) -> bool:
            part = shortened(parts[which], size)
            return ids_of((*parts[:which], part, *parts[which + 1 :])) == wanted

        size = bisect_left(range(len(parts[which])), True, key=is_enough)
        parts[which] = shortened(parts[which], size)
    return {
        name: (len(text) - len(part), len(text)) if left else (0, len(part))
        for name, text, part in zip(names, texts, parts, strict=False)
        if part.strip() != text.strip()
    }
