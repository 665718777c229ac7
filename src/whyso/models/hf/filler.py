"""Leaving words out by having a masked language model put others in their place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from whyso.core.errors import ModelError, brief
from whyso.core.game import mask_keys
from whyso.core.layout import Layout
from whyso.core.types import Masks
from whyso.models.hf.helper import Helper, helper

_MASKS_AT_ONCE = 256


@dataclass(frozen=True)
class _Vocabulary:
    """The tokens that may be filled in: whole words, and signs."""

    texts: list[str]
    words: torch.Tensor
    signs: torch.Tensor
    spellings: dict[str, list[int]]


class Filler:
    """Gives each word the likeliest other word, and each sign the likeliest other sign.

    All the gaps of one mask are filled in one pass, so no fill sees a word that was left out.
    Fills are remembered, so a mask always stands for the same text.
    """

    def __init__(self, name: str) -> None:
        self._helper = helper(name, AutoModelForMaskedLM, "a masked language model")
        if self._helper.missing or self._helper.tokenizer.mask_token_id is None:
            raise ModelError(
                f"{brief(name, 200)} was not trained to fill in masks, or was saved without that "
                "part. Name a masked language model, such as FacebookAI/roberta-base."
            )
        self._vocabulary = _vocabulary(self._helper)
        self._known: dict[Layout, dict[bytes, list[str]]] = {}

    def __call__(self, layout: Layout, masks: Masks) -> list[list[str]]:
        known, kept = self._known.setdefault(layout, {}), layout.kept(masks)
        keys = mask_keys(kept)
        fresh = list({key: row for row, key in enumerate(keys) if key not in known}.items())
        for start in range(0, len(fresh), _MASKS_AT_ONCE):
            some, rows = zip(*fresh[start : start + _MASKS_AT_ONCE], strict=True)
            known.update(zip(some, self._fill(layout, kept[list(rows)]), strict=True))
        return [known[key] for key in keys]

    def _fill(self, layout: Layout, kept: Masks) -> Iterator[list[str]]:
        spaced = [" " * bool(gap) + piece for gap, piece in zip(layout.gaps, layout.pieces, strict=False)]
        tokens = self._helper.tokenize(spaced)
        words = [piece.split() for piece in layout.pieces]
        blank = self._helper.tokenizer.mask_token_id
        sequences: list[list[int]] = []
        gaps: list[dict[int, str]] = []  # Per sequence: what stood at each masked position.
        for row in kept.tolist():
            ids: list[int] = []
            gaps.append({})
            for keep, own, parts in zip(row, tokens, words, strict=True):
                if not keep:
                    gaps[-1].update(enumerate(parts, len(ids)))
                ids += own if keep else [blank] * len(parts)
            sequences.append(ids)

        shift = len(self._helper.before)
        filled: list[dict[int, str]] = [{} for _ in gaps]
        for at, start, logits in self._helper.run(sequences):
            for position in range(start, start + len(logits) - shift):
                if position in gaps[at] and position - start < self._helper.window:
                    filled[at][position] = self._best(logits[position - start + shift], gaps[at][position])
        for row, found in zip(kept, filled, strict=True):
            fills = (found[position] for position in sorted(found))
            yield [" ".join(next(fills) for _ in words[at]) for at in np.flatnonzero(~row)]

    def _best(self, logits: torch.Tensor, original: str) -> str:
        vocabulary = self._vocabulary
        is_word = any(map(str.isalnum, original))
        scores = logits[: len(vocabulary.texts)] + (vocabulary.words if is_word else vocabulary.signs)
        # The word itself would leave the text as it was.
        bare = "".join(filter(str.isalnum, original)) or original
        scores[vocabulary.spellings.get(bare.casefold(), [])] = -torch.inf
        text = vocabulary.texts[int(scores.argmax())]
        return text[:1].upper() + text[1:] if original.istitle() else text


@lru_cache(maxsize=2)
def _vocabulary(model: Helper) -> _Vocabulary:
    tokenizer = model.tokenizer
    count = min(len(tokenizer), model.network.config.vocab_size)
    anchor = model.tokenize(["a"])[0]
    lead = len(tokenizer.decode(anchor))
    # After another word, a token that starts a word of its own is written with a space.
    after = tokenizer.batch_decode(
        [[*anchor, token] for token in range(count)], clean_up_tokenization_spaces=False
    )
    texts = [text[lead:].strip() for text in after]
    words = [text[lead:][:1] == " " and own.isalnum() for text, own in zip(after, texts, strict=True)]
    signs = [bool(own) and not any(c.isalnum() or c == "\ufffd" for c in own) for own in texts]
    spellings: dict[str, list[int]] = {}
    for token, text in enumerate(texts):
        spellings.setdefault(text.casefold(), []).append(token)

    def allowing(allowed: list[bool]) -> torch.Tensor:
        return torch.where(torch.tensor(allowed, device=model.network.device), 0.0, -torch.inf)

    return _Vocabulary(texts, allowing(words), allowing(signs), spellings)
