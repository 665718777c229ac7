"""The result of `probe`. Its structs are a stored format."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple, TypeAlias

from msgspec import Meta, Struct

from whyso.core.records import Count, Record, ResultWarning, SkippedRows, Value
from whyso.core.result import TabularResult

_Number: TypeAlias = Annotated[float, Meta(ge=-1e12, le=1e12)]
Edge: TypeAlias = tuple[Count, Count]


class Curve(Record, frozen=True):
    """One measure's value at each layer, with the values of its controls."""

    values: tuple[_Number, ...]
    margins: tuple[_Number, ...] | None = None  # Half of each value's 95% interval.
    untrained: tuple[_Number, ...] | None = None  # The same architecture, with random weights.
    control: tuple[_Number, ...] | None = None  # On labels that were drawn at random for each word.
    baseline: _Number | None = None  # What needs no model: the words alone, or their order.


class Probe(Record, frozen=True):
    """The results for one annotation. The best layer is that of its first curve."""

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


class LayerScores(NamedTuple):
    """One task's scores at one layer, and for the distance task a typical recovered tree."""

    values: dict[str, float]
    parse: Parse | None = None


def by_layer(layers: Sequence[LayerScores], measure: str) -> tuple[float, ...]:
    """Return one measure's value at each layer."""
    return tuple(layer.values[measure] for layer in layers)


class Probing(TabularResult, Struct, frozen=True, kw_only=True):
    """The scores of probes at each layer. That a property is decodable does not mean it is used.

    Attributes:
        model: The model's name.
        layers: The layers that were probed. 0 is the embeddings.
        probes: For each annotation, its `kind`, its `curves` by measure, its `best` layer, a
            `verdict` in words, and its number of `classes`. A curve has `values` and `margins` per
            layer, and the controls `untrained`, `control` and `baseline`.
        parse: For a distance probe, a typical sentence: its `words`, its `gold` edges, and those
            `recovered` from the best `layer`. Otherwise None.
        trained: The number of training sentences or texts.
        tested: The number of test sentences or texts.
        unscored: The sentences that were skipped, grouped by source (`what`) and `reason`.
        warnings: Each with a `code` and a `message`.
        settings: The settings of the run, such as its seed.
        versions: The versions of whyso and of the libraries that the scores depend on.

    Examples:
        >>> result = whyso.probe("distilbert/distilgpt2", "treebank.conllu", layers=1)
        >>> result.layers, [*result.probes]
        ((1,), ['upos', 'distance', 'depth'])
    """

    _VIEWS: ClassVar[str] = "whyso.probes.report:PROBINGS"

    format: Literal["whyso.probing"] = "whyso.probing"
    version: Literal[1] = 1
    model: str
    layers: Annotated[tuple[Count, ...], Meta(min_length=1)]
    probes: Annotated[dict[str, Probe], Meta(min_length=1)]
    parse: Parse | None
    trained: Count
    tested: Count
    unscored: tuple[SkippedRows, ...]
    warnings: tuple[ResultWarning, ...]
    settings: dict[str, Value]
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Probing of {self.model!r}: {', '.join(map(repr, self.probes))}>"


def validate_probing(probing: Probing) -> Iterator[str]:
    """Yield the faults of a stored probing that its types cannot rule out."""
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
