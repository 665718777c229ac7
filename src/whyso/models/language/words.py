"""The words of a generated output, their tokens, and the white space around it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import regex

from whyso.core.types import Indices, Span
from whyso.models.language.base import Continuation, LanguageModel
from whyso.units import breaks

_UNSPACED_SCRIPT = regex.compile(
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\uff00-\uffef]"
)
_ENDS_WORD = regex.compile(r"""(?r)(?:[\w.,:;!?%=\p{Pe}\p{Pf}]|\S["'])\Z""")
_BEGINS_WORD = regex.compile(r"""["“(\p{Sc}-]?\w""")
_LIKELY_LOGPROB = -4.6  # The log of 1%.


def output_words(text: str, ends: Sequence[int]) -> tuple[list[Span], Indices]:
    """Return the spans of an output's words, and the first token of each.

    Words that share a token are one. White space goes with the word after it, as in most
    tokenizers. `ends` tells where each token ends.
    """
    words = breaks.words(text)
    starts = np.array([start for start, _ in words])
    stops = np.array([end for _, end in words])
    before, after = np.array([0, *ends[:-1]]), np.array(ends)
    # The first and the last word that each token holds a part of, or else the next.
    first = np.minimum(np.searchsorted(stops, before, side="right"), len(words) - 1)
    last = np.maximum(np.searchsorted(starts, after, side="left") - 1, first)
    tokens = np.flatnonzero(np.r_[True, first[1:] > np.maximum.accumulate(last)[:-1]])
    opening = [0, *first[tokens[1:]].tolist()]
    closing = [*opening[1:], len(words)]
    return [(words[a][0], words[b - 1][1]) for a, b in zip(opening, closing, strict=True)], tokens


def word_labels(text: str, spans: Sequence[Span]) -> list[str]:
    """Return a distinct label for each word: one that comes again is numbered."""
    seen, names = Counter[str](), []
    for start, end in spans:
        word = text[start:end]
        seen[word] += 1
        names.append(word if seen[word] == 1 else f"{word} ({seen[word]})")
    return names


def strip_output(output: Continuation) -> Continuation:
    """Drop the white space at the end of an output, which no view would show."""
    text = output.text.rstrip()
    if text == output.text:
        return output
    count = sum(end <= len(text) for end in output.ends) if len(text) in output.ends else 0
    return replace(output, text=text, ends=output.ends[:count], ids=output.ids[:count])


def with_leading_space(language: LanguageModel, prompt: str, output: str) -> str:
    """Return the output as it follows `prompt.rstrip(" ")`: with a space between words.

    It gets none where the model itself reads it as the rest of the prompt's last word.
    """
    if prompt.endswith(" "):
        return " " + output.lstrip(" ")
    are_two_words = _ENDS_WORD.search(prompt) and _BEGINS_WORD.match(output)
    if not are_two_words or _UNSPACED_SCRIPT.search(prompt[-1] + output[0]):
        return output
    joined, spaced = (language.tokenize_output(prompt, each) for each in (output, f" {output}"))
    if joined and spaced:
        (joined_logprobs,), (spaced_logprobs,) = language.scorer(prompt, [joined, spaced])([prompt])
        within_number = (prompt[-1] + output[0]).isdecimal()
        is_likely = within_number or joined_logprobs[0] > _LIKELY_LOGPROB
        if is_likely and joined_logprobs.sum() > spaced_logprobs.sum():
            return output
    return f" {output}"
