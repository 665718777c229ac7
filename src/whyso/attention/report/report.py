"""The report of attention: one row over the text. The viewer shares its wording."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whyso.attention.result import Attention
from whyso.core.internals import Token
from whyso.formatting import (
    counted,
    inline_text,
    number,
    number_ranges,
    one_line,
    sanitize,
    sentences,
    warning_texts,
)
from whyso.views.blocks import (
    BarChart,
    Block,
    Highlights,
    Legend,
    Only,
    Panel,
    Paragraph,
    Report,
    Subheading,
    WarningBox,
)
from whyso.views.chart import TOP_FEATURES, BarSpec, place_bars
from whyso.views.passage import Passage, TextRun

# A title, and what a weight means.
KIND_TEXTS = {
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
LABEL_NOTE = "Attention is the same for every label, and does not tell for from against."
POOLING_NOTE = "A word has the sum of its tokens' columns, and the mean of their rows."
PART_NOTES = {
    "self": "",
    "encoder": "This is the encoder's attention within the input. The model also has "
    "cross-attention, from its output to the input: choose the part “cross” (--part cross).",
    "decoder": "This is the decoder's attention within the output. A row is the step that reads "
    "its token and writes the next. For attention to the input, choose the part “cross”.",
    "cross": "This is cross-attention, from the decoder to the input.",
}
_PART_NAMES = {"self": "self-attention", "cross": "cross-attention"}


class ShownToken(NamedTuple):
    """A token as it is written out, after the text that lies before it."""

    gap: str
    text: str
    name: str
    special: bool
    word: int


def build_report(attention: Attention) -> Report:
    """Return the row in focus as colours over the text, with its largest weights."""
    row, keys = attention.row.tolist(), shown_tokens(attention, attention.tokens)
    # Special tokens often take most of a row, and would leave the text itself blank.
    largest = max((abs(w) for w, key in zip(row, keys, strict=True) if not key.special), default=0)
    runs = []
    for at, (key, weight) in enumerate(zip(keys, row, strict=True)):
        strength = max(-1, min(1, weight / (largest or 1)))
        runs += [TextRun(key.gap), TextRun(key.text, at, strength, signed=False)]
    passage = Passage(None, [run for run in runs if run.text])
    text = Highlights([passage], {at: f"{weight:.3g}" for at, weight in enumerate(row)})
    legend = Legend("weight", "negative" if min(row) < 0 else "", signed=False)

    warnings = [
        warning
        for warning in attention.warnings
        if warning.code != "equals-raw" or attention.kind == "effective"
    ]
    blocks: list[Block] = [WarningBox(message, "Note") for message in warning_texts(warnings)]
    blocks.append(Panel([text, legend]))
    top = sorted(range(len(row)), key=lambda at: -abs(row[at]))[:TOP_FEATURES]
    if specs := [BarSpec(keys[i].name, row[i], note=str(i), signed=False) for i in top if row[i]]:
        blocks += [Subheading(f"Top {attention.unit}s", "position"), BarChart(*place_bars(specs))]
    blocks.append(Only(["terminal"], [*_ablation(attention)]))  # The viewer has its own grid.

    query = shown_tokens(attention, attention.queries)[attention.query]
    source = f"{step_prefix(attention)}“{inline_text(query.name, 40)}”"
    title = f"{KIND_TEXTS[attention.kind][0]} attention from {source} (position {attention.query})"
    return Report(title, blocks, footer(attention), _meaning(attention))


def shown_tokens(attention: Attention, tokens: Sequence[Token]) -> list[ShownToken]:
    """Return tokens that each have something to see, even white space or part of a character."""
    texts = {field.name: str(field.value) for field in attention.fields}
    shown: list[ShownToken] = []
    field, position = None, 0
    for token in tokens:
        gap, text = " " if shown else "", token.text
        if token.field is not None:
            start, end = token.spans[0]
            if token.field == field:
                gap = texts[token.field][position:start]
                text = texts[token.field][max(position, start) : end]
            position = end if token.field != field else max(position, end)
        field = token.field
        if not text:
            text = "·"
        elif text.isspace():
            text = "↵" if "\n" in text else "␣"
        name = one_line(token.text or token.piece, 40) or text
        shown.append(ShownToken(sanitize(gap), sanitize(text), name, token.special, token.word))
    return shown


def footer(attention: Attention) -> str:
    """Return the model, the part of it, and the length of the text."""
    part = _PART_NAMES.get(attention.part, attention.part)
    units = counted(len(attention.tokens), attention.unit)
    return f"{one_line(attention.model, 100)} · {part} · {units}"


def step_prefix(attention: Attention) -> str:
    """Return the words that go before a row's token, to say which step of a decoder it is."""
    if attention.part != "cross":
        return ""
    # A start token, which belongs to no word, heads rows that are named by what they read.
    return f"the step that {'reads' if attention.queries[0].word < 0 else 'writes'} "


def ablation_title(attention: Attention) -> str:
    """Return what the ablation measured."""
    assert attention.ablation
    scale, intact = attention.ablation.scale, attention.ablation.intact
    name = inline_text(attention.ablation.target, 60)
    name = f"“{name}”" if scale == "log-probability" else name
    return f"What the {scale} of {name}, {number(intact, abs(intact))}, loses without each head"


def _meaning(attention: Attention) -> str:
    layer_count, head_count = attention.weights.shape[:2]
    heads = number_ranges("head", attention.heads)
    if head_count < len(attention.heads):
        heads += " merged"
    start = "The mean over" if layer_count * head_count > 1 else "From"
    return sentences(
        KIND_TEXTS[attention.kind][1],
        f"{start} {number_ranges('layer', attention.layers)}, with {heads}.",
        POOLING_NOTE if attention.unit == "word" else "",
        LABEL_NOTE,
        PART_NOTES[attention.part],
    )


def _ablation(attention: Attention) -> Iterator[Block]:
    if not attention.ablation:
        return
    effects, specs = attention.ablation.effects, []
    for index in np.argsort(-np.abs(effects), axis=None)[:TOP_FEATURES]:
        layer, head = divmod(int(index), effects.shape[1])
        name = f"layer {attention.layers[layer]}, head {attention.heads[head]}"
        specs.append(BarSpec(name, effects[layer, head]))
    yield Subheading("Heads that matter most")
    yield BarChart(*place_bars(specs))
    yield Paragraph(f"{ablation_title(attention)}. These effects do not add up.", "muted")
