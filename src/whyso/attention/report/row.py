"""What the views of attention say: the text as its tokens, and one row over it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from whyso.attention.result import Attention
from whyso.core.internals import Token
from whyso.formatting import counted, in_prose, messages, number, one_line, sanitize, span_of
from whyso.views.chart import TOP_FEATURES, Bar, BarSpec, bars
from whyso.views.passage import Passage, TextRun

# A title, and what a weight means.
KINDS = {
    "raw": ("Raw", "The model's own weights. A large one can carry almost nothing."),
    "effective": (
        "Effective",
        "The part of raw attention that can affect the output. It can be negative.",
    ),
    "ineffective": ("Ineffective", "The part of raw attention that the values cancel."),
    "norm": ("Norm", "The length of the vector that each weight carries."),
    "residual-norm": (
        "Residual norm",
        "The length of what each token adds, with the residual stream and any LayerNorm.",
    ),
    "rollout": ("Rollout", "Raw attention multiplied through the layers."),
    "alti": ("ALTI", "Each token's share in a position's state, followed through the layers."),
}
BLIND = "Attention is the same for every label, and does not tell for from against."
POOLING = "A word has the sum of its tokens' columns, and the mean of their rows."
_PARTS = {
    "self": "",
    "encoder": "This is the encoder's attention within the input. The model also has "
    "cross-attention, from its output to the input: choose the part “cross” (--part cross).",
    "decoder": "This is the decoder's attention within the output. A row is the step that reads "
    "its token and writes the next. For attention to the input, choose the part “cross”.",
    "cross": "This is cross-attention, from the decoder to the input.",
}


@dataclass(frozen=True)
class Shown:
    """A token as it is written out, after the text that lies before it."""

    gap: str
    text: str
    name: str
    special: bool
    word: int


@dataclass(frozen=True)
class Row:
    title: str
    meaning: str
    passage: Passage
    has_negative: bool
    bars: list[Bar]
    zero: float
    warnings: list[str]
    footer: str


def shown(attention: Attention, tokens: Sequence[Token]) -> Iterator[Shown]:
    """Each has something to see, even white space or a part of a character."""
    texts = {field.name: str(field.value) for field in attention.fields}
    field, position = None, 0
    for at, token in enumerate(tokens):
        gap, text = " " * bool(at), token.text
        if token.field is not None:
            start, end = token.spans[0]
            if token.field == field:
                gap = texts[token.field][position:start]
                text = texts[token.field][max(position, start) : end]
            position = end if token.field != field else max(position, end)
        field = token.field
        if not text.strip():
            text = "↵" if "\n" in text else "␣" if text else "·"
        name = token.text or token.piece
        yield Shown(
            sanitize(gap), sanitize(text), one_line(name, 40) or text, token.special, token.word
        )


def footer(attention: Attention) -> str:
    part = {"self": "self-attention", "cross": "cross-attention"}.get(
        attention.part, attention.part
    )
    units = counted(len(attention.tokens), attention.unit)
    return f"{one_line(attention.model, 100)} · {part} · {units}"


def origin(attention: Attention) -> str:
    """The words that go before a row's token, to say which step of a decoder the row is."""
    if attention.part != "cross":
        return ""
    # A start token, which belongs to no word, heads rows that are named by what they read.
    return f"the step that {'reads' if attention.queries[0].word < 0 else 'writes'} "


def part_note(attention: Attention) -> str:
    """Which part of an encoder-decoder this is, and what else there is. Empty for other models."""
    return _PARTS[attention.part]


def ablation_title(attention: Attention) -> str:
    """What the ablation measured."""
    assert attention.ablation
    scale, intact = attention.ablation.scale, attention.ablation.intact
    name = in_prose(attention.ablation.target, 60)
    name = f"“{name}”" if scale == "log-probability" else name
    return f"What the {scale} of {name}, {number(intact, abs(intact))}, loses without each head"


def row_of(attention: Attention) -> Row:
    """The row in focus."""
    row, keys = attention.row.tolist(), list(shown(attention, attention.tokens))
    # Special tokens often take most of a row, and would leave the text itself blank.
    largest = max((abs(w) for w, key in zip(row, keys, strict=True) if not key.special), default=0)
    runs = [
        run
        for at, (key, weight) in enumerate(zip(keys, row, strict=True))
        for run in (
            TextRun(key.gap),
            TextRun(key.text, at, max(-1, min(1, weight / (largest or 1))), signed=False),
        )
        if run.text
    ]
    top = sorted(range(len(row)), key=lambda at: -abs(row[at]))[:TOP_FEATURES]
    entries = [BarSpec(keys[at].name, row[at], note=str(at), signed=False) for at in top if row[at]]
    query = list(shown(attention, attention.queries))[attention.query]
    title, meaning = KINDS[attention.kind]
    layers, heads = attention.weights.shape[:2]
    where = span_of("head", attention.heads) + " merged" * (heads < len(attention.heads))
    where = f"{span_of('layer', attention.layers)}, with {where}"
    where = f"{'The mean over' if layers * heads > 1 else 'From'} {where}."
    notes = (meaning, where, POOLING * (attention.unit == "word"), BLIND, part_note(attention))
    source = f"{origin(attention)}“{in_prose(query.name, 40)}”"
    return Row(
        f"{title} attention from {source} (position {attention.query})",
        " ".join(filter(None, notes)),
        Passage(None, runs),
        min(row) < 0,
        *bars(entries),
        messages(
            each
            for each in attention.warnings
            if each.code != "equals-raw" or attention.kind == "effective"
        ),
        footer(attention),
    )
