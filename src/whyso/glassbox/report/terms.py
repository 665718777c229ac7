"""How a model cuts a text into words or terms, and what value each gets."""

from collections.abc import Iterator

from whyso.formatting import sentences
from whyso.glassbox.notation import quote_word
from whyso.glassbox.report.listing import four_digits, uncut_text
from whyso.glassbox.vectorizer import TermTransform, VectorizerSettings
from whyso.views.blocks import Block, Heading, Listing, ListingLine, Paragraph

_GLASS_BOX = (
    "Put the text in lower case, and write ’ as '. A word is a run of letters, digits and "
    "underscores. A run of other signs, such as “?!”, is a word too, and a lone _ is such a sign. "
    "But each quotation mark or emoji stands alone.",
    "A lone . : or ' between two letters does not cut a word, nor does a lone . , ; or ' between "
    "two digits. So “Server down.Please help!” has the four words “server”, “down.please”, “help” "
    "and “!”, and not “down”. These are Unicode's word boundaries, which cut Chinese, Japanese and "
    "Thai by a dictionary.",
)
_USUAL_PATTERN = r"(?u)\b\w\w+\b"
_TERMS_SHOWN = 24
_ACCENTS = {
    None: "",
    "unicode": "Take the accents off its letters (Unicode's NFKD, without the combining marks).",
    "ascii": "Take the accents off its letters (Unicode's NFKD), and drop all that is not ASCII.",
}
_TABLES = {"idf": "IDF", "scale": "scale factor"}
_STEPS = {
    "log": "Replace each value v other than 0 by 1 + ln v.",
    "l1": "Divide each value by the sum of all values.",
    "l2": "Divide each value by the square root of the sum of the squares of all values.",
    "max": "Divide each value by the largest value.",
}


def reading_steps(vectorizer: VectorizerSettings | None) -> Iterator[Block]:
    """Yield the steps from a text to each term's value, or with None to a glass box's words."""
    yield Heading("How it reads a text")
    if vectorizer is None:
        yield from map(Paragraph, _GLASS_BOX)
        return
    case = "Put the text in lower case." if vectorizer.lowercase else "Keep the text's letter case."
    yield Paragraph(
        sentences(case, _ACCENTS[vectorizer.strip_accents], *_cutting_steps(vectorizer))
    )
    counting = "Count how often each term occurs. Ignore any that is not listed below."
    yield Paragraph(sentences(counting, *map(_transform_step, vectorizer.transforms)))


def term_lists(vectorizer: VectorizerSettings) -> Iterator[Block]:
    """Yield the lists that the reading steps refer to."""
    for each in vectorizer.transforms:
        if each.factors:
            yield Heading(f"Each term's {_TABLES[each.kind]}")
            factors = sorted(each.factors.items())
            lines = [
                ListingLine(uncut_text(quote_word(term)), four_digits(x)) for term, x in factors
            ]
            yield Listing(lines, _TERMS_SHOWN, in_columns=True)
    for title, words in {
        "All terms": vectorizer.vocabulary,
        "Stop words": vectorizer.stop_words,
    }.items():
        if words:
            yield Heading(title)
            yield Listing(
                [ListingLine(uncut_text(quote_word(word))) for word in words],
                _TERMS_SHOWN,
                in_columns=True,
            )


def _cutting_steps(vectorizer: VectorizerSettings) -> Iterator[str]:
    least, most = vectorizer.ngram_range
    lengths = f"{least} to {most}" if least < most else str(most)
    if vectorizer.analyzer == "char":
        yield "Replace each run of two or more white-space characters by one space."
        yield f"A term is any {lengths} characters in a row."
    elif vectorizer.analyzer == "char_wb":
        yield "Cut it at white space, and put a space before and after each piece."
        yield f"A term is any {lengths} characters in a row within such a piece."
        if least > 3:
            yield "A piece that is shorter is a term itself."
    else:
        if vectorizer.token_pattern == _USUAL_PATTERN:
            yield "A word is a run of two or more letters, digits or underscores. Drop all else."
        else:
            pattern = uncut_text(vectorizer.token_pattern)
            yield f"The words are what Python's re.findall finds with the expression {pattern} ."
        if vectorizer.stop_words:
            yield "Drop the stop words that are listed below."
        if most > 1:
            yield f"A term is any {lengths} of the words that are left, in a row."
        else:
            yield "Each word is a term."


def _transform_step(transform: TermTransform) -> str:
    if transform.kind == "binarize":
        return f"Replace each value above {transform.above:g} by 1, and any other by 0."
    return (
        _STEPS.get(transform.kind)
        or f"Multiply each value by its term's {_TABLES[transform.kind]}."
    )
