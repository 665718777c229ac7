"""Leaving words out by having a masked language model put others in their place."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from math import ceil

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from whyso.core.errors import ModelError, quote
from whyso.core.layout import Layout
from whyso.core.masks import mask_keys
from whyso.core.memory import BatchLimit
from whyso.core.types import Masks
from whyso.models.hf.auxiliary import AuxiliaryEncoder
from whyso.models.hf.loading import keep_latest

_BATCH_SIZE = 256
_ROUNDS = 3
_NEAR = 2  # A fill never repeats a token this close to it.


class MaskedLanguageModel(AuxiliaryEncoder):
    """A masked language model, and which of its tokens are whole words or punctuation."""

    def __init__(self, name: str) -> None:
        super().__init__(name, AutoModelForMaskedLM, "a masked language model")
        tokenizer = self.tokenizer
        if self.missing or tokenizer.mask_token_id is None:
            raise ModelError(
                f"{quote(name, 200)} was not trained to fill in masks, or was saved without that "
                "part. Name a masked language model, such as FacebookAI/roberta-base."
            )
        # After another word, a token that starts a word of its own is written with a space.
        (word,), count = self.tokenize(["a"]), min(len(tokenizer), self.network.config.vocab_size)
        both = tokenizer.batch_decode(
            [[*word, token] for token in range(count)], clean_up_tokenization_spaces=False
        )
        start = len(tokenizer.decode(word))
        spaced = [text[start:] for text in both]
        self._texts = [text.strip() for text in spaced]
        self._words = self._allowing([x[:1] == " " and x.strip().isalnum() for x in spaced])
        self._punctuation = self._allowing([*map(_is_punctuation, self._texts)])
        self._ascii = self._allowing([*map(str.isascii, self._texts)])
        self._ids_by_text = defaultdict(list)
        for token, text in enumerate(self._texts):
            self._ids_by_text[text.casefold()].append(token)

    def likeliest(
        self, logits: torch.Tensor, original: str, count: int = 2 * _NEAR + 1
    ) -> tuple[float, list[int]]:
        """Return the best tokens to replace a word or a sign, and the first's log-probability."""
        bare = "".join(filter(str.isalnum, original))
        scores = logits[: len(self._texts)] + (self._words if bare else self._punctuation)
        if original.isascii():
            scores += self._ascii
        # The word itself would leave the text as it was.
        scores[self._ids_by_text.get((bare or original).casefold(), [])] = -torch.inf
        best = scores.topk(max(1, min(count, int(scores.isfinite().sum()))))
        return float(best.values[0] - logits.logsumexp(0)), best.indices.tolist()

    def spell(self, token: int, original: str) -> str:
        """Return a token's text, with a capital if the word that it replaces has one."""
        text: str = self._texts[token]
        return text[:1].upper() + text[1:] if original.istitle() else text

    def _allowing(self, allowed: list[bool]) -> torch.Tensor:
        """Return what to add to logits, to rule out all other tokens."""
        return torch.where(torch.tensor(allowed, device=self.network.device), 0.0, -torch.inf)


_load_model = keep_latest(2)(MaskedLanguageModel)


class MaskFiller:
    """Replaces each word by the likeliest other word, and each sign by the likeliest other sign.

    No fill sees a word that was left out. The gaps close over a few rounds, since gaps that are
    filled all at once do not fit each other. A filler belongs to one run and remembers its fills,
    so that a mask always stands for the same text.
    """

    def __init__(self, name: str) -> None:
        self._model, self._batch_limit = _load_model(name), BatchLimit()
        self._fills: dict[Layout, dict[bytes, list[str]]] = {}

    def __call__(self, layout: Layout, masks: Masks) -> list[list[str]]:
        """Return for each mask the fill of each piece that it leaves out."""
        known, kept = self._fills.setdefault(layout, {}), layout.kept(masks)
        keys = mask_keys(kept)
        fresh = list({key: row for row, key in enumerate(keys) if key not in known}.items())
        for start in range(0, len(fresh), _BATCH_SIZE):
            batch_keys, rows = zip(*fresh[start : start + _BATCH_SIZE], strict=True)
            known.update(zip(batch_keys, self._fill(layout, kept[list(rows)]), strict=True))
        return [known[key] for key in keys]

    def suggest(self, layout: Layout, pieces: Sequence[int], count: int) -> list[list[str]]:
        """Return up to `count` replacements for each piece, masked alone amid its context."""
        model, tokens = self._model, self._tokenize(layout)
        ids, ends = [*chain(*tokens)], [0, *accumulate(map(len, tokens))]
        sequences, positions = [], []
        for at in pieces:
            before = ids[: ends[at]][-(model.window // 2) :]
            after = ids[ends[at + 1] :][: model.window - len(before) - 1]
            sequences.append([*before, model.tokenizer.mask_token_id, *after])
            positions.append(len(model.leading_ids) + len(before))
        found: list[list[str]] = [[] for _ in pieces]
        for row, _, logits in model.run(sequences, self._batch_limit):
            word = layout.pieces[pieces[row]]
            _, likeliest = model.likeliest(logits[positions[row]], word, count)
            found[row] = [*dict.fromkeys(model.spell(token, word) for token in likeliest)]
        return found

    def _tokenize(self, layout: Layout) -> list[list[int]]:
        pairs = zip(layout.gaps, layout.pieces, strict=False)
        return self._model.tokenize([f" {piece}" if gap else piece for gap, piece in pairs])

    def _fill(self, layout: Layout, kept: Masks) -> Iterator[list[str]]:
        tokens, mask_id = self._tokenize(layout), self._model.tokenizer.mask_token_id
        words = [piece.split() for piece in layout.pieces]
        sequences: list[list[int]] = []
        originals: list[dict[int, str]] = []  # Per sequence, the word at each masked position.
        for row in kept.tolist():
            ids: list[int] = []
            originals.append({})
            for is_kept, piece_ids, piece_words in zip(row, tokens, words, strict=True):
                if not is_kept:
                    originals[-1].update(enumerate(piece_words, len(ids)))
                ids += piece_ids if is_kept else [mask_id] * len(piece_words)
            sequences.append(ids)
        gaps = [dict(each) for each in originals]
        for rounds_left in range(_ROUNDS, 0, -1):
            self._close_gaps(sequences, gaps, rounds_left)
        for row, ids, masked in zip(kept, sequences, originals, strict=True):
            fills = (self._model.spell(ids[position], word) for position, word in masked.items())
            yield [" ".join(next(fills) for _ in words[at]) for at in np.flatnonzero(~row)]

    def _close_gaps(
        self, sequences: list[list[int]], gaps: list[dict[int, str]], rounds_left: int
    ) -> None:
        """Fill each sequence's surest gaps in place, as many as leave an equal share for later."""
        model, open_rows = self._model, [row for row, each in enumerate(gaps) if each]
        guesses = defaultdict(list)
        for at, start, logits in model.run(
            [sequences[row] for row in open_rows], self._batch_limit
        ):
            row = open_rows[at]
            for position, word in gaps[row].items():
                if start <= position < start + model.window:
                    in_window = position - start + len(model.leading_ids)
                    confidence, tokens = model.likeliest(logits[in_window], word)
                    guesses[row].append((-confidence, position, tokens))
        for row, found in guesses.items():
            ids = sequences[row]
            for _, position, tokens in sorted(found)[: ceil(len(found) / rounds_left)]:
                near = ids[max(0, position - _NEAR) : position + _NEAR + 1]
                ids[position] = next((token for token in tokens if token not in near), tokens[0])
                del gaps[row][position]


def _is_punctuation(text: str) -> bool:
    return bool(text) and not any(each.isalnum() or each == "\ufffd" for each in text)
