"""What a model's layers hold, as probes tell it. These structs are a stored format."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, TypeAlias

from msgspec import Meta, Struct

from whyso.core.records import Count, Record, ResultWarning, SkippedRows, Value
from whyso.core.result import TabularResult

Figure: TypeAlias = Annotated[float, Meta(ge=-1e12, le=1e12)]
Edge: TypeAlias = tuple[Count, Count]


class Curve(Record, frozen=True):
    """One measure at each layer, beside its controls."""

    values: tuple[Figure, ...]
    margins: tuple[Figure, ...] | None = None  # Half of each value's 95% interval.
    untrained: tuple[Figure, ...] | None = None  # The same architecture, with random weights.
    control: tuple[Figure, ...] | None = None  # On labels that were drawn at random for each word.
    baseline: Figure | None = None  # What needs no model: the words alone, or their order.


class Probe(Record, frozen=True):
    """One task. Its first curve chooses the best layer."""

    kind: Literal["word", "text", "distance", "depth"]
    curves: Annotated[dict[str, Curve], Meta(min_length=1)]
    best: Count
    verdict: str
    classes: Count | None = None


class Parse(Record, frozen=True):
    """A sentence's gold tree, and the one that a layer gives. Edges join positions of words."""

    layer: Count
    words: tuple[str, ...]
    gold: tuple[Edge, ...]
    recovered: tuple[Edge, ...]


class Probing(TabularResult, Struct, frozen=True, kw_only=True):
    """What can be decoded from each layer. That is no proof that the model uses it."""

    _VIEWS: ClassVar[str] = "whyso.probes.report:PROBINGS"

    format: Literal["whyso.probing"] = "whyso.probing"
    version: Literal[1] = 1
    model: str
    layers: Annotated[tuple[Count, ...], Meta(min_length=1)]  # 0 is the embeddings.
    probes: Annotated[dict[str, Probe], Meta(min_length=1)]
    parse: Parse | None
    trained: Count  # Sentences or texts.
    tested: Count
    unscored: tuple[SkippedRows, ...]
    warnings: tuple[ResultWarning, ...]
    settings: dict[str, Value]
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Probing of {self.model!r}: {', '.join(map(repr, self.probes))}>"


def validate_probing(probing: Probing) -> Iterator[str]:
    """What the types cannot tell."""
    for probe in probing.probes.values():
        rows = (
            row
            for c in probe.curves.values()
            for row in (c.values, c.margins, c.untrained, c.control)
        )
        if probe.best not in probing.layers or any(
            row is not None and len(row) != len(probing.layers) for row in rows
        ):
            yield "a curve does not match its layers"
    if (parse := probing.parse) and not (
        parse.gold and all(a < b < len(parse.words) for a, b in (*parse.gold, *parse.recovered))
    ):
        yield "its tree does not match its words"
