"""How a pipeline turns a text into its terms' values, as plain data. Part of a stored format."""

from typing import Literal

from whyso.core.records import Count, Record


class TermTransform(Record, frozen=True, omit_defaults=True):
    """One step from the counts of terms towards their values, such as multiplying by the IDF."""

    kind: Literal["binarize", "log", "idf", "scale", "l1", "l2", "max"]
    above: float = 0.0  # For "binarize": a larger value becomes 1, and any other 0.
    factors: dict[str, float] = {}  # noqa: RUF012 (for "idf" and "scale"; msgspec copies it)


class VectorizerSettings(Record, frozen=True):
    """The settings of scikit-learn's CountVectorizer, and the steps that follow the counting."""

    analyzer: Literal["word", "char", "char_wb"]
    lowercase: bool
    strip_accents: Literal["ascii", "unicode"] | None
    token_pattern: str
    stop_words: tuple[str, ...]
    ngram_range: tuple[Count, Count]
    transforms: tuple[TermTransform, ...]
    vocabulary: tuple[str, ...]  # The terms that a norm runs over, unless factors list them.
