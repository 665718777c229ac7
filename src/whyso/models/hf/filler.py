"""Leaving words out by having a masked language model put others in their place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from math import ceil

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from whyso.core.errors import ModelError, quote
from whyso.core.layout import Layout
from whyso.core.masks import mask_keys
from whyso.core.types import Masks
from whyso.models.hf.helper import Helper, helper

_MASKS_AT_ONCE = 256
_ROUNDS = 3
_NEAR = 2  # A fill never repeats a token this close to it.


@dataclass(frozen=True)
class _Vocabulary:
    """The tokens that may be filled in: whole words, and signs."""

    texts: list[str]
    words: torch.Tensor
    signs: torch.Tensor
    ascii: torch.Tensor
    spellings: dict[str, list[int]]


class MaskFiller:
    """Gives each word the likeliest other word, and each sign the likeliest other sign.

    No fill sees a word that was left out. The gaps close over a few rounds, since gaps that are
    filled all at once do not fit each other.
    Fills are remembered, so a mask always stands for the same text.
    """

    def __init__(self, name: str) -> None:
        self._helper = helper(name, AutoModelForMaskedLM, "a masked language model")
        if self._helper.missing or self._helper.tokenizer.mask_token_id is None:
            raise ModelError(
                f"{quote(name, 200)} was not trained to fill in masks, or was saved without that "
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

    def suggest(self, layout: Layout, pieces: Sequence[int], count: int) -> list[list[str]]:
        """Each piece is masked alone, in the middle of as much text as the model reads."""
        helper, tokens = self._helper, self._tokens(layout)
        ids, ends = [*chain(*tokens)], [0, *accumulate(map(len, tokens))]
        sequences, places = [], []
        for at in pieces:
            before = ids[: ends[at]][-(helper.window // 2) :]
            after = ids[ends[at + 1] :][: helper.window - len(before) - 1]
            sequences.append([*before, helper.tokenizer.mask_token_id, *after])
            places.append(len(helper.before) + len(before))
        found: list[list[str]] = [[] for _ in pieces]
        for row, _, logits in helper.run(sequences):
            word = layout.pieces[pieces[row]]
            _, likeliest = self._likeliest(logits[places[row]], word, count)
            found[row] = [*dict.fromkeys(self._written(token, word) for token in likeliest)]
        return found

    def _tokens(self, layout: Layout) -> list[list[int]]:
        pairs = zip(layout.gaps, layout.pieces, strict=False)
        return self._helper.tokenize([" " * bool(gap) + piece for gap, piece in pairs])

    def _fill(self, layout: Layout, kept: Masks) -> Iterator[list[str]]:
        tokens = self._tokens(layout)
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
        originals = [dict(own) for own in gaps]

        for rounds_left in range(_ROUNDS, 0, -1):
            self._round(sequences, gaps, rounds_left)
        for row, ids, stood in zip(kept, sequences, originals, strict=True):
            fills = (self._written(ids[position], word) for position, word in stood.items())
            yield [" ".join(next(fills) for _ in words[at]) for at in np.flatnonzero(~row)]

    def _round(self, sequences: list[list[int]], gaps: list[dict[int, str]], left: int) -> None:
        """Close the surest of each sequence's gaps, as many as leave an equal share for later."""
        open_rows = [row for row, own in enumerate(gaps) if own]
        shift, window = len(self._helper.before), self._helper.window
        guesses: dict[int, list[tuple[float, int, list[int]]]] = {row: [] for row in open_rows}
        for at, start, logits in self._helper.run([sequences[row] for row in open_rows]):
            row = open_rows[at]
            for position, word in gaps[row].items():
                if start <= position < start + window:
                    sureness, tokens = self._likeliest(logits[position - start + shift], word)
                    guesses[row].append((-sureness, position, tokens))
        for row, found in guesses.items():
            ids = sequences[row]
            for _, position, tokens in sorted(found)[: ceil(len(found) / left)]:
                near = ids[max(0, position - _NEAR) : position + _NEAR + 1]
                ids[position] = next((token for token in tokens if token not in near), tokens[0])
                del gaps[row][position]

    def _likeliest(
        self, logits: torch.Tensor, original: str, count: int = 2 * _NEAR + 1
    ) -> tuple[float, list[int]]:
        vocabulary = self._vocabulary
        kind = vocabulary.words if any(map(str.isalnum, original)) else vocabulary.signs
        scores = logits[: len(vocabulary.texts)] + kind
        if original.isascii():
            scores += vocabulary.ascii
        # The word itself would leave the text as it was.
        bare = "".join(filter(str.isalnum, original)) or original
        scores[vocabulary.spellings.get(bare.casefold(), [])] = -torch.inf
        best = scores.topk(max(1, min(count, int(scores.isfinite().sum()))))
        return float(best.values[0] - logits.logsumexp(0)), best.indices.tolist()

    def _written(self, token: int, original: str) -> str:
        text = self._vocabulary.texts[token]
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
    words = [
        text[lead:][:1] == " " and own.isalnum() for text, own in zip(after, texts, strict=True)
    ]
    signs = [bool(own) and not any(c.isalnum() or c == "\ufffd" for c in own) for own in texts]
    spellings: dict[str, list[int]] = {}
    for token, text in enumerate(texts):
        spellings.setdefault(text.casefold(), []).append(token)

    def allowing(allowed: list[bool]) -> torch.Tensor:
        return torch.where(torch.tensor(allowed, device=model.network.device), 0.0, -torch.inf)

    plain = allowing([text.isascii() for text in texts])
    return _Vocabulary(texts, allowing(words), allowing(signs), plain, spellings)
