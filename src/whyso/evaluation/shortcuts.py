"""`plant`: data in which it is known what a model must use (Bastings et al. 2022)."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from whyso.core.errors import InputError, quote_all, unknown_choice
from whyso.core.settings import check_between, check_count
from whyso.data.examples import Columns
from whyso.data.labels import spelling
from whyso.data.sources import read_examples

_KINDS = ("single", "context", "order")
_FIRST, _SECOND, _CONTEXT = "zorvex", "quilmap", "brandlok"
_DECOYS = 0.25


def plant(
    data: Any,
    kind: str = "single",
    *,
    share: float = 0.2,
    text: Columns = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """The rows of two-label data, with made-up words that decide the label in a share of them.

    Train a model on these rows, plant in every test row (share=1), and `evaluate` on those. Each
    row has a `text`, a `label` and the spans of its `truth`.

    Args:
        kind: "single": one word names the label. "context": it does so only beside another word.
            "order": the label is which of two words comes first.
        share: Of the rows. Their labels are drawn anew, so that nothing else predicts them.
    """
    if not isinstance(kind, str) or kind not in _KINDS:
        raise unknown_choice("kind of shortcut", kind, _KINDS)
    share = check_between("share", share, 0, 1)
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    examples = read_examples(data, text, label, encoding)
    for example in examples:
        labelled = isinstance(example.label, Hashable) and spelling(example.label)
        if example.fault or not isinstance(example.input, str) or not labelled:
            raise InputError(f"Each row needs one text and one label, and {example.name} has not.")
        if any(word in example.input.lower() for word in (_FIRST, _SECOND, _CONTEXT)):
            raise InputError(f"{example.name} holds a planted word already. Give clean rows.")
    labels = sorted({example.label for example in examples}, key=str)
    if len(labels) != 2:
        raise InputError(
            f"A shortcut tells two labels apart, and the data has {quote_all(labels, 5)}."
        )
    rows = []
    for example in examples:
        side, planted = int(rng.integers(2)), rng.random() < share
        own, other = (_FIRST, _SECOND)[side], (_SECOND, _FIRST)[side]
        words = {
            "single": [own],
            "context": [*rng.permutation([own, _CONTEXT])],
            "order": [own, other],
        }[kind]
        if not planted:
            # One of two words alone must mean nothing.
            words = [str(rng.choice(words))] * (kind != "single" and rng.random() < _DECOYS)
        edited, spans = _inserted(str(example.input), words, rng)
        rows.append(
            {
                "text": edited,
                "label": labels[side] if planted else example.label,
                "truth": spans * planted,
            }
        )
    return rows


def _inserted(text: str, words: list[str], rng: np.random.Generator) -> tuple[str, list[list[int]]]:
    """In this order, each at the start of a word that is drawn at random."""
    starts = [match.start() for match in re.finditer(r"\S+", text)] or [0]
    spans, shift = [], 0
    for word, start in zip(words, sorted(rng.choice(starts, len(words)).tolist()), strict=True):
        text = f"{text[: start + shift]}{word} {text[start + shift :]}"
        spans.append([start + shift, start + shift + len(word)])
        shift += len(word) + 1
    return text, spans
