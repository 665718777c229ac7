"""The report of a whole model: its card, how it reads a text, and all of it that can be read."""

from collections.abc import Iterator

from msgspec import UNSET

from whyso.formatting import counted, one_line, sentences, with_interval
from whyso.glassbox.kinds import describe_size
from whyso.glassbox.report.listing import ModelListing, four_digits, uncut_text, word_text
from whyso.glassbox.result import GlassBox, Overview, ReadabilityCard
from whyso.glassbox.structures import TermTransform, VectorizerSettings
from whyso.views.blocks import (
    Block,
    Checklist,
    Heading,
    Listing,
    ListingLine,
    Paragraph,
    Report,
    VerdictBox,
    WarningBox,
    skipped_row_notes,
    warning_boxes,
)

_STATUS = {"yes": "passed", "partly": "partly", "no": "failed", "unknown": "not checked"}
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
    **{kind: f"Multiply each value by its term's {name}." for kind, name in _TABLES.items()},
    "log": "Replace each value v other than 0 by 1 + ln v.",
    "l1": "Divide each value by the sum of all values.",
    "l2": "Divide each value by the square root of the sum of the squares of all values.",
    "max": "Divide each value by the largest value.",
}


def build_report(result: GlassBox | Overview) -> Report:
    """Return how readable a model is, how it reads a text, and the model itself."""
    return _glassbox_report(result) if isinstance(result, GlassBox) else _overview_report(result)


def _glassbox_report(box: GlassBox) -> Report:
    blocks = [
        *_held_out_scores(box),
        *warning_boxes(box.warnings),
        *skipped_row_notes(box.unscored),
        *_card(box.card),
        *_reading_steps(None),
        Heading("The whole model"),
        *ModelListing(box.labels, None, exclusive=True).blocks(box.body),
    ]
    title = describe_size(box.kind, box.size).capitalize()
    return Report(title, blocks, f"Trained on {counted(box.rows, 'row')}.")


def _overview_report(overview: Overview) -> Report:
    card, body, vectorizer = overview.card, overview.body, overview.vectorizer or None
    value = overview.value and one_line(overview.value)
    if overview.version == 1 and (value or body is None) and card.simulatable.degree != "unknown":
        card = card.with_omission("all of the model. Make the overview again")
    blocks = _card(card)
    if body is not None:
        if vectorizer or not value:
            blocks += [*_reading_steps(vectorizer), Heading("The whole model")]
        else:
            blocks.append(Heading("Its last step"))
        if (threshold := overview.threshold) is not None:
            text = f"Its threshold of {threshold:g} decides, and not the likeliest label."
            blocks.append(WarningBox(text))
        cutoff = None if overview.cutoff is UNSET else overview.cutoff
        listing = ModelListing(overview.labels, value, overview.exclusive, threshold, cutoff)
        blocks += listing.blocks(body)
        if vectorizer:
            blocks += _term_lists(vectorizer)
    return Report(one_line(overview.name, 100), blocks, "The three terms are those of Lipton 2016.")


def _card(card: ReadabilityCard) -> list[Block]:
    named = {
        "Transparent training": card.transparent,
        "Decomposable": card.decomposable,
        "Simulatable": card.simulatable,
    }
    items = [
        (name, _STATUS[own.degree], f"{own.degree}. {one_line(own.reason, 500)}")
        for name, own in named.items()
    ]
    return [Heading("How readable it is"), Checklist(items)]


def _held_out_scores(box: GlassBox) -> Iterator[Block]:
    if box.trial is None:
        return
    parts = []
    if agreement := box.trial.agreement:
        parts.append(
            f"It agrees with {one_line(box.imitates, 100)} on {with_interval(agreement)} of "
            f"{agreement.rows:,} held-out rows, and says nothing of that model on the others."
        )
    if accuracy := box.trial.accuracy:
        parts.append(
            f"Its accuracy is {with_interval(accuracy)} on {accuracy.rows:,} held-out rows."
        )
    yield VerdictBox(sentences(*parts))
    if box.refitted:
        yield Paragraph(
            "That was measured before the model was trained again, on all rows.", "muted"
        )


def _reading_steps(vectorizer: VectorizerSettings | None) -> Iterator[Block]:
    """Yield the steps from a text to each term's value, or with None to a glass box's words."""
    yield Heading("How it reads a text")
    if vectorizer is None:
        yield from map(Paragraph, _GLASS_BOX)
        return
    case = "Put the text in lower case." if vectorizer.lowercase else "Keep the text's letter case."
    accents = _ACCENTS[vectorizer.strip_accents]
    yield Paragraph(sentences(case, accents, *_cutting_steps(vectorizer)))
    counting = "Count how often each term occurs. Ignore any that is not listed below."
    yield Paragraph(sentences(counting, *map(_transform_step, vectorizer.transforms)))


def _term_lists(vectorizer: VectorizerSettings) -> Iterator[Block]:
    """Yield the lists that the reading steps refer to."""
    for each in vectorizer.transforms:
        if each.factors:
            yield Heading(f"Each term's {_TABLES[each.kind]}")
            factors = sorted(each.factors.items())
            lines = [ListingLine(word_text(term), four_digits(x)) for term, x in factors]
            yield Listing(lines, _TERMS_SHOWN, in_columns=True)
    lists = {"All terms": vectorizer.vocabulary, "Stop words": vectorizer.stop_words}
    for title, words in lists.items():
        if words:
            yield Heading(title)
            lines = [ListingLine(word_text(word)) for word in words]
            yield Listing(lines, _TERMS_SHOWN, in_columns=True)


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
    return _STEPS[transform.kind]
