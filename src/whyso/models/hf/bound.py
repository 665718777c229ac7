"""A model that was made for one input and one question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from whyso.core.document import Document
from whyso.core.model import Coverage, ModelInfo, ModelOutput
from whyso.core.types import Input, Span


@dataclass(frozen=True)
class BoundModel:
    """It fits `Model`, `Reads` and `Tokenizes`."""

    info: ModelInfo
    source: object
    score: Callable[[Sequence[Input]], ModelOutput]
    read: Callable[[Document], Coverage]
    token_spans: Callable[[str], list[Span] | None]
