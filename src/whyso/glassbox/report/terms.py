"""How a model cuts a text into words or terms, and what value each gets."""

from collections.abc import Iterator

from whyso.glassbox.notation import quoted
from whyso.glassbox.report.listing import safe, significant
from whyso.glassbox.vectorizer import Transform, Vectorizer
from whyso.views.sheet.blocks import Block, Line, Listing, Prose

GLASS_BOX = (
    "Put the text in lower case, and write ’ as '. A word is a run of letters, digits and "
    "underscores. A run of other signs, such as “?!”, is a word too, and a lone _ is such a sign. "
    "But each quotation mark or emoji stands alone.",
    "A lone . : or ' between two letters does not cut a word, nor does a lone . , ; or ' between "
    "two digits. So “Server down.Please help!” has the four words “server”, “down.please”, “help” "
    "and “!”, and not “down”. These are Unicode's word boundaries, which cut Chinese, Japanese and "
    "Thai by a dictionary.",
)
_USUAL_PATTERN = r"(?u)\b\w\w+\b"
_SHOWN = 24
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


def instructions(own: Vectorizer) -> Iterator[Block]:
    """The steps from a text to the value of each term."""
    case = "Put the text in lower case." if own.lowercase else "Keep the text's letter case."
    yield Prose(" ".join(filter(None, (case, _ACCENTS[own.strip_accents], *_cuts(own)))), "plain")
    counting = "Count how often each term occurs. Ignore any that is not listed below."
    yield Prose(" ".join((counting, *map(_step, own.transforms))), "plain")


def tables(own: Vectorizer) -> Iterator[Block]:
    """The lists that those steps refer to."""
    for each in own.transforms:
        if each.factors:
            yield Prose(f"Each term's {_TABLES[each.kind]}", "heading")
            factors = sorted(each.factors.items())
            lines = [Line(safe(quoted(term)), significant(x)) for term, x in factors]
            yield Listing(lines, _SHOWN, in_columns=True)
    for title, words in {"All terms": own.vocabulary, "Stop words": own.stop_words}.items():
        if words:
            yield Prose(title, "heading")
            yield Listing([Line(safe(quoted(word))) for word in words], _SHOWN, in_columns=True)


def _cuts(own: Vectorizer) -> Iterator[str]:
    least, most = own.ngram_range
    lengths = f"{least} to {most}" if least < most else str(most)
    if own.analyzer == "char":
        yield "Replace each run of two or more white-space characters by one space."
        yield f"A term is any {lengths} characters in a row."
    elif own.analyzer == "char_wb":
        yield "Cut it at white space, and put a space before and after each piece."
        yield f"A term is any {lengths} characters in a row within such a piece."
        yield from ["A piece that is shorter is a term itself."] * (least > 3)
    else:
        if own.token_pattern == _USUAL_PATTERN:
            yield "A word is a run of two or more letters, digits or underscores. Drop all else."
        else:
            pattern = safe(own.token_pattern)
            yield f"The words are what Python's re.findall finds with the expression {pattern} ."
        yield from ["Drop the stop words that are listed below."] * bool(own.stop_words)
        yield (
            f"A term is any {lengths} of the words that are left, in a row."
            if most > 1
            else ("Each word is a term.")
        )


def _step(own: Transform) -> str:
    if own.kind == "binarize":
        return f"Replace each value above {own.above:g} by 1, and any other by 0."
    return _STEPS.get(own.kind) or f"Multiply each value by its term's {_TABLES[own.kind]}."
