"""A model that was made for one input and one question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from whyso.core.document import Document
from whyso.core.model import Answer, ModelInfo, Reading
from whyso.core.types import Input, Span


@dataclass(frozen=True)
class BoundModel:
    """It fits `Model`, `Reads` and `Tokenizes`."""

    info: ModelInfo
    source: object
    score: Callable[[Sequence[Input]], Answer]
    read: Callable[[Document], Reading]
    token_spans: Callable[[str], list[Span] | None]
