"""A chat request as a question with its sources."""

import re
from itertools import pairwise

from whyso.citations.context import Context, SourceText, read_sources, sentences_in
from whyso.core.chat import role_of
from whyso.core.document import Document
from whyso.core.errors import InputError, quote
from whyso.core.records import Feature
from whyso.core.types import Span

_LABELLED = re.compile(
    r"^[#*<\s]*(?:(?:user )?(?:question|query)|q)(?:\**:\**|>)\s*(\S.*)",
    re.IGNORECASE | re.MULTILINE,
)
_ANSWERED = re.compile(r".*(?:\n\s*)?\b(?:A|Answer)\**:\**[ \t]*\w")  # As in a list of FAQs.
_SHORT = 30  # A shorter source may come again by chance, as in the question.
_ASKS = re.compile(r""".*[?？؟]["'”)]*""", re.DOTALL)
_COMMANDS = re.compile(
    r"(?:please|summari[sz]e|explain|list|describe|tell|write|give|answer|compare|find|name)\b.*",
    re.IGNORECASE | re.DOTALL,
)


def context_of_request(request: object, sources: object = None) -> Context:
    """Make the context of a request. Without `sources`, all its texts but the question are those.

    Raises:
        InputError: If the request cannot be read, or does not hold each of the sources.
    """
    document = Document.of(request)
    texts = {str(name): text for name, text in document.texts.items()}
    if sources is not None:
        located = _locate(texts, sources)
        question = _question(_blanked(texts, located))
        return Context(document, question.text if question else "", located)
    question = _question(texts)
    listed = tuple(
        SourceText(name, name, (0, len(text)))
        for name, text in texts.items()
        if text.strip()
        and not (question and (name, text.strip()) == (question.field, question.text))
    )
    if not listed:
        raise InputError("The request holds nothing but its question, so there is nothing to cite.")
    return Context(document, question.text if question else "", listed, question)


def _question(texts: dict[str, str]) -> Feature | None:
    """Return the sentence that the user asks last. The rest of that message may be sources."""
    own = [name for name in texts if role_of(name) == "user" and texts[name].strip()]
    last = [name for name in own if name.partition(",")[0] == own[-1].partition(",")[0]]
    for name in reversed(last):
        text = texts[name]
        if found := [x for x in _LABELLED.finditer(text) if not _ANSWERED.match(text, x.start(1))]:
            line = [_feature(texts, name, span) for span in sentences_in(text, found[-1].span(1))]
            return next((x for x in line if _ASKS.fullmatch(x.text)), line[0] if line else None)
    spans = [(name, x) for name in last for x in sentences_in(texts[name], (0, len(texts[name])))]
    ends = [_feature(texts, name, span) for name, span in (*spans[-1:], *spans[:1], *spans[-2:-1])]
    asking = (each for form in (_ASKS, _COMMANDS) for each in ends if form.fullmatch(each.text))
    return ends[0] if len(spans) == 1 else next(asking, None)


def _feature(texts: dict[str, str], name: str, span: Span) -> Feature:
    return Feature(texts[name][slice(*span)], name, (span,))


def _locate(texts: dict[str, str], sources: object) -> tuple[SourceText, ...]:
    """Find each source in the request. One that is given twice must be there twice."""
    found, free = [], dict(texts)
    given = [(key, title, text.strip()) for key, title, text in read_sources(sources)]
    # The longest first, since one may hold another.
    for key, title, text in sorted(given, key=lambda source: -len(source[2])):
        if not text:
            continue
        name = next((name for name in free if text in free[name]), None)
        if name is None:
            raise InputError(
                f"The request does not hold the source {quote(key)}, {quote(text)}, word for word. "
                "Give it as the model saw it, or leave the sources out to use the whole request."
            )
        start = free[name].index(text)
        found.append(SourceText(key, name, (start, start + len(text)), title))
        free[name] = free[name].replace(text, "\0" * len(text), 1)
    for key, _, text in given:
        if len(text) > _SHORT and any(text in rest for rest in free.values()):
            raise InputError(
                f"The request holds the source {quote(key)} more often than it is given. Give each "
                "copy, or leave the sources out to use the whole request."
            )
    return tuple(sorted(found, key=lambda each: ([*texts].index(str(each.field)), each.span)))


def _blanked(texts: dict[str, str], sources: tuple[SourceText, ...]) -> dict[str, str]:
    """Return the texts with a line break in place of each source."""
    rest = {}
    for name, text in texts.items():
        cuts = [0, *(at for each in sources if each.field == name for at in each.span), len(text)]
        rest[name] = "\n".join(text[start:end] for start, end in [*pairwise(cuts)][::2])
    return rest
