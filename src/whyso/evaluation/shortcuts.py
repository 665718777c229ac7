"""`plant`, which makes data in which it is known what a model must use (Bastings et al. 2022)."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from whyso.core.errors import InputError, quote_all, unknown_choice
from whyso.core.settings import check_between, check_count
from whyso.data.examples import TextColumns
from whyso.data.labels import label_key
from whyso.data.loading import read_examples

_KINDS = ("single", "context", "order")
_LABEL_WORDS, _CONTEXT_WORD = ("zorvex", "quilmap"), "brandlok"
_DECOY_SHARE = 0.25


def plant(
    data: Any,
    kind: str = "single",
    *,
    share: float = 0.2,
    text: TextColumns = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Insert made-up words that decide the label into a share of the rows of two-label data.

    Train a model on the result, plant in every test row with `share=1`, and `evaluate` on those:
    a good method finds the planted words.

    Args:
        data: A file, a data frame or a list of mappings, with one text and one label per row.
        kind: "single", where one word names the label; "context", where it does so only beside
            another word; or "order", where the label is which of two words comes first.
        share: The share of the rows that get the shortcut. Their labels are drawn anew, so that
            nothing else predicts them.
        text: The column of the texts. By default it is found by name.
        label: The column of the labels. By default it is found by name.
        encoding: The encoding of the files. By default it is detected.
        seed: The seed for the rows, their labels and the places of the words.

    Returns:
        One dict per row, with its "text", its "label", and as "truth" the [start, end] spans of
        the shortcut. The truth is empty in a row without the shortcut.

    Raises:
        SettingError: If `kind`, `share` or `seed` is not valid.
        FileError: If the data cannot be read.
        InputError: If a row lacks its text or label or already holds a planted word, or if there
            are not exactly two labels.

    Examples:
        >>> row = whyso.plant("reviews.csv", share=1)[0]
        >>> [(start, end)] = row["truth"]
        >>> row["text"][start:end], row["label"]
        ('quilmap', 'positive')
    """
    if not isinstance(kind, str) or kind not in _KINDS:
        raise unknown_choice("kind of shortcut", kind, _KINDS)
    share = check_between("share", share, 0, 1)
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    examples = read_examples(data, text, label, encoding)
    for example in examples:
        labelled = isinstance(example.label, Hashable) and label_key(example.label)
        if example.fault or not isinstance(example.input, str) or not labelled:
            raise InputError(f"Each row needs one text and one label, and {example.name} has not.")
        if any(word in example.input.lower() for word in (*_LABEL_WORDS, _CONTEXT_WORD)):
            raise InputError(f"{example.name} holds a planted word already. Give clean rows.")
    labels = sorted({example.label for example in examples}, key=str)
    if len(labels) != 2:
        raise InputError(
            f"A shortcut tells two labels apart, and the data has {quote_all(labels, 5)}."
        )
    rows = []
    for example in examples:
        side, is_planted = int(rng.integers(2)), rng.random() < share
        words = {
            "single": [_LABEL_WORDS[side]],
            "context": [*rng.permutation([_LABEL_WORDS[side], _CONTEXT_WORD])],
            "order": [_LABEL_WORDS[side], _LABEL_WORDS[1 - side]],
        }[kind]
        if is_planted:
            edited, spans = _insert(str(example.input), words, rng)
            rows.append({"text": edited, "label": labels[side], "truth": spans})
        else:
            # Some rows get one of the two words, so that it means nothing alone.
            decoy = str(rng.choice(words))
            decoys = [decoy] if kind != "single" and rng.random() < _DECOY_SHARE else []
            edited, _ = _insert(str(example.input), decoys, rng)
            rows.append({"text": edited, "label": example.label, "truth": []})
    return rows


def _insert(text: str, words: list[str], rng: np.random.Generator) -> tuple[str, list[list[int]]]:
    """Insert words in order, each before a random word. Return the text and their spans."""
    starts = [match.start() for match in re.finditer(r"\S+", text)] or [0]
    spans, shift = [], 0
    for word, start in zip(words, sorted(rng.choice(starts, len(words)).tolist()), strict=True):
        text = f"{text[: start + shift]}{word} {text[start + shift :]}"
        spans.append([start + shift, start + shift + len(word)])
        shift += len(word) + 1
    return text, spans
