"""The white space around an output."""

from dataclasses import replace

import regex

from whyso.models.language.base import Continuation, Language

_UNSPACED = regex.compile(
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\uff00-\uffef]"
)
_ENDS_WORD = regex.compile(r"""(?r)(?:[\w.,:;!?%=\p{Pe}\p{Pf}]|\S["'])\Z""")
_BEGINS_WORD = regex.compile(r"""["“(\p{Sc}-]?\w""")
_LIKELY = -4.6  # The log of 1%.


def trimmed(output: Continuation) -> Continuation:
    """Without white space at its end, which no view would show."""
    text = output.text.rstrip()
    if text == output.text:
        return output
    count = sum(end <= len(text) for end in output.ends) if len(text) in output.ends else 0
    return replace(output, text=text, ends=output.ends[:count], ids=output.ids[:count])


def spaced(language: Language, prompt: str, output: str) -> str:
    """The output as it follows `prompt.rstrip(" ")`: with the space that parts two words.

    It gets none where the model itself reads it as the rest of the prompt's last word.
    """
    if prompt.endswith(" "):
        return " " + output.lstrip(" ")
    apart = _ENDS_WORD.search(prompt) and _BEGINS_WORD.match(output)
    if not apart or _UNSPACED.search(prompt[-1] + output[0]):
        return output
    joined, parted = (language.forced(prompt, each) for each in (output, f" {output}"))
    if joined and parted:
        (own,), (other,) = language.scorer(prompt, [joined, parted])([prompt])
        within_number = (prompt[-1] + output[0]).isdecimal()
        if (within_number or own[0] > _LIKELY) and own.sum() > other.sum():
            return output
    return f" {output}"
