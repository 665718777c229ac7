"""Cutting an answer into claims, and finding the words of each that carry its content."""

import re
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from whyso.core.layout import trim
from whyso.core.types import Indices, Span
from whyso.units import breaks

_LIST_MARK = re.compile(r"(?:[-*•>]|\d{1,2}[.)])(?:\s+|\Z)")
_REFERENCE = r"(?i:source|doc|document|passage|chunk|ref)s?(?::|[ _#-]*\d)[^\])\n]{0,99}"
_FOOTNOTE = re.compile(
    rf"\[\^?\d+(?:[,–-] ?\d+)*\]|【[^】]*】|\[{_REFERENCE}\]|\({_REFERENCE}\)"
    r"|(?<=\])\(https?://[^\s)]*\)"
)
_LAYOUT = re.compile(
    r"^\*\*[^*\n\d.]+\*\*(?=[ \r]*\n\s*(?:[-*•|]|\d+[.)]) )"  # A bold title of a list.
    r"|^\|.*(?=\n\|[ :]*-[-|: ]*\r?$)"  # The head of a table.
    r"|^```\w*(?=\r?$)"
    r"|^[#* ]*(?:sources?|references?)[*:]*\s*\n"  # A list of footnotes, links or files.
    r"(?:(?:[-* ]*\[.*|[-*\d. ]{0,6}\S+\.[a-z]{2,4}\b\S*\r?)(?:\n|\Z))+",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(r"#+ .*|.*[:?؟？：]\**", re.DOTALL)
_COURTESY = re.compile(
    r"(?:sure|certainly|of course|okay|great question|(?:I )?hope (?:this|that) helps"
    r"|(?:please )?let me know\b\D*|thanks?(?: you)?(?: for [^,;]*)?)\W*",
    re.IGNORECASE,
)
_ABSTENTION = re.compile(
    r"(?:(?:I['’]m |I am )?sorry,? (?:but )?|unfortunately,? )?"
    r"(?:I (?:do not|don['’]t|cannot|can['’]t|could not|couldn['’]t) (?:know|answer|find|tell|say)"
    r"|the (?:\w+ )?(?:sources?|context|passages?|documents?|text) (?:do|does) ?n[o'’]t"
    r" (?:say|mention|contain|provide|specify|state|include))\b"
    r"(?:(?!\b(?:but|however|although|though)\b|, (?:it|they|he|she|there)\b)[^;])*",
    re.IGNORECASE,
)
# The library's list has words that can be the very point of a claim.
_TELLING = (
    "no not never nor none nothing nobody neither cannot one two three four five six eight nine ten"
    " eleven twelve fifteen twenty forty fifty sixty hundred first third last before after above"
    " below more less most least top bottom front back bill fire mill system interest without"
)
_FRAMING = (
    "does did according based given provided information source sources context passage answer"
)
_STOP_WORDS = ENGLISH_STOP_WORDS.difference(_TELLING.split()).union(_FRAMING.split())


def claim_spans(answer: str) -> list[Span]:
    """Return the sentences of an answer that assert something, cut again at semicolons.

    Headings, lists of references, questions, courtesies and admissions of not knowing are none.
    """
    found: list[Span] = []
    for pattern in (_LAYOUT, _FOOTNOTE):
        answer = pattern.sub(_blank, answer)
    sentences = breaks.sentences(answer)
    for start, end in sentences:
        if len(sentences) > 1 and (mark := _LIST_MARK.match(answer, start, end)):
            is_number = mark.end() == end and answer[:start].rpartition("\n")[2].strip()
            start = start if is_number else mark.end()
        text = answer[start:end]
        if any(each.fullmatch(text) for each in (_HEADING, _COURTESY, _ABSTENTION)):
            continue
        cuts = [match.end() for match in re.finditer(r";\s|；", text)]
        for low, high in zip([0, *cuts], [*cuts, len(text)], strict=True):
            if any(map(str.isalnum, text[low:high])):
                found += filter(None, [trim(answer, (start + low, start + high))])
    return found


def words_of(answer: str, claim: Span, words: Sequence[Span]) -> Indices:
    """Return the positions of a claim's words, but for its footnote marks and its emphasis."""
    marks = [match.span() for match in _FOOTNOTE.finditer(answer, *claim)]
    own = [
        at
        for at, (start, end) in enumerate(words)
        if start < claim[1]
        and end > claim[0]
        and answer[start:end].strip("*")
        and not any(low <= start < high for low, high in marks)
    ]
    return np.array(own, np.intp)


def content_words(answer: str, claim: Span, words: Sequence[Span]) -> Indices:
    """Return those of a claim's words that are no stop word, punctuation or footnote mark."""
    own = [
        at
        for at in words_of(answer, claim, words).tolist()
        if any(map(str.isalnum, answer[slice(*words[at])]))
    ]
    return np.array([at for at in own if is_content(answer[slice(*words[at])])] or own, np.intp)


def is_content(word: str) -> bool:
    """Tell whether a word says something by itself."""
    return word.casefold() not in _STOP_WORDS and any(map(str.isalnum, word))


def plain_claim(claim: str) -> str:
    """Return a claim without its footnote marks and its Markdown emphasis."""
    return re.sub(r" +(?=[.,;]|\Z)", "", _FOOTNOTE.sub("", claim).replace("**", "")).rstrip(";")


def _blank(match: re.Match[str]) -> str:
    """Return as many spaces, so that all else keeps its position."""
    return " " * len(match[0])
