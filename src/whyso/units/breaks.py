"""Finding the spans of a text's words, characters, sentences, lines and paragraphs."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import regex
from icu4py.breakers import CharacterBreaker, SentenceBreaker, WordBreaker

from whyso.core.layout import trim
from whyso.core.types import Span

# Punctuation and symbols that run together, as in "!!", "?!" and ":-)". Quotes and emoji don't.
_SIGN = regex.compile(
    r"[[\p{P}\p{S}]--[\p{Quotation_Mark}\p{Extended_Pictographic}\p{Regional_Indicator}]]",
    regex.VERSION1,
)
_NEWLINE = r"(?>\r\n|[\n\r\v\f\x85\u2028\u2029])"
_LINE_END = regex.compile(_NEWLINE)
_PARAGRAPH_END = regex.compile(rf"{_NEWLINE}(?:[^\S\n\r]*+{_NEWLINE})+|\u2029")
# Lower-cased corpora set a full stop apart ("fine . next"), where ICU wants a capital.
_LOOSE_STOP = regex.compile(r"(?<=\s[.])\s+(?=\p{Ll})")
# ICU knows "Mr." and "Prof.", but not these titles, nor initials.
_ABBREVIATION = regex.compile(r"(?r)(?:\b(?:Dr|St|Sr|Jr|Mt|Fig|vs)|(?<![\p{L}'’])(?!I)\p{Lu})\. +$")
_SOFT_LINE_BREAK = regex.compile(rf"(?<=[\p{{L}}\p{{M}},;][ \t]*){_NEWLINE}(?=[ \t]*\p{{Ll}})")
# Not the comma of "1,000", nor the hyphen of "well-made".
_CLAUSE_END = regex.compile(r"[,;:)](?=\s)|[，；：、،؛—]|(?<=\s)(?:-+|–)(?=\s)|--|\s(?=\()")


def words(text: str) -> list[Span]:
    """Return the spans of the words, in any script. A run of punctuation is one word."""
    spans: list[Span] = []
    after_sign = False
    end = 0
    for piece in WordBreaker(text, "en"):
        start, end = end, end + len(piece)
        if piece.isalnum():
            spans.append((start, end))
            after_sign = False
        elif not piece.isspace():
            span = (len(piece) > 1 and trim(text, (start, end))) or (start, end)
            sign = _SIGN.fullmatch(text, *span) is not None
            if sign and after_sign and spans[-1][1] == span[0]:
                span = spans.pop()[0], span[1]
            spans.append(span)
            after_sign = sign
    return spans


def word_runs(text: str) -> list[Span]:
    """Return the words as the lime package cuts them: runs of letters, digits and "_"."""
    return [match.span() for match in re.finditer(r"\w+", text)]


def characters(text: str) -> list[Span]:
    """Return the spans of the grapheme clusters, such as a letter with its accents."""
    return _trimmed(text, _spans(CharacterBreaker(text, "en")))


def sentences(text: str) -> list[Span]:
    """Return the spans of the sentences.

    One goes on past "Mr.", and past a line break before a lower-case letter.
    """
    unwrapped = _SOFT_LINE_BREAK.sub(lambda match: " " * len(match[0]), text)
    ends = {end for _, end in _spans(SentenceBreaker(unwrapped, "en@ss=standard"))}
    ends = {end for end in ends if not _ABBREVIATION.match(unwrapped, max(0, end - 12), end)}
    ends.update(match.end() for match in _LOOSE_STOP.finditer(text))
    return _trimmed(text, pairwise(sorted({0, *ends, len(text)})))


def clauses(text: str) -> list[Span]:
    """Return the spans of the parts of sentences between commas, colons, dashes and the like."""
    ends = {end for _, end in sentences(text)}
    ends.update(match.end() for match in _CLAUSE_END.finditer(text))
    return _trimmed(text, pairwise(sorted({0, *ends, len(text)})))


def lines(text: str) -> list[Span]:
    """Return the spans of the lines that are not blank."""
    return _between(text, _LINE_END)


def paragraphs(text: str) -> list[Span]:
    """Return the spans of the runs of lines between blank ones."""
    return _between(text, _PARAGRAPH_END)


def whole_characters(text: str, tokens: Iterable[Span]) -> list[Span]:
    """Widen a tokenizer's spans to whole characters, and join the tokens that share one."""
    around = [span for span in _spans(CharacterBreaker(text, "en")) for _ in range(*span)]
    spans: list[Span] = []
    for start, end in sorted(_trimmed(text, tokens)):
        start, end = around[start][0], around[end - 1][1]
        if spans and start < spans[-1][1]:
            previous = spans.pop()
            start, end = previous[0], max(end, previous[1])
        spans.append((start, end))
    return _trimmed(text, spans)


def _spans(pieces: Iterable[str]) -> Iterator[Span]:
    # ICU's own offsets count UTF-16 units, so the lengths are added up here instead.
    return pairwise(accumulate(map(len, pieces), initial=0))


def _between(text: str, separator: "regex.Pattern[str]") -> list[Span]:
    ends = (match.end() for match in separator.finditer(text))
    return _trimmed(text, pairwise([0, *ends, len(text)]))


def _trimmed(text: str, spans: Iterable[Span]) -> list[Span]:
    return [trimmed for span in spans if (trimmed := trim(text, span))]
