"""Where two models disagree, and what each relies on."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from whyso.audits.analysis.corpus import Corpus
from whyso.audits.analysis.reliance import without_overlap
from whyso.audits.analysis.subject import Subject
from whyso.audits.analysis.trials import Candidate, Outcome
from whyso.audits.classes import UNKNOWN
from whyso.audits.result import AuditFinding, Contrast
from whyso.audits.statements import term_text
from whyso.core.types import Indices
from whyso.formatting import counted, joined

_EXAMPLES = 4
_NAMED = 4
_FEWER = 3  # A model relies on a term far less where it flips under a third as many decisions.


def disagreeing(first: Subject, second: Subject) -> Indices:
    both = np.intersect1d(first.answered, second.answered)
    return np.asarray(both[first.decided[both] != second.decided[both]])


def contrasts_of(
    corpus: Corpus, subject: Subject, one: dict[Candidate, Outcome], other: dict[Candidate, Outcome]
) -> dict[Contrast, tuple[float, float]]:
    """The terms that either relies on, with both rates of flips, the widest difference first."""
    ranked = sorted(one, key=lambda each: -abs(one[each].rate - other[each].rate))
    confirmed = [c for c in ranked if one[c].experiment.confirmed or other[c].experiment.confirmed]
    found = {}
    for each in without_overlap(corpus, {c: max(one[c].rate, other[c].rate) for c in confirmed}):
        both, label = (one[each], other[each]), subject.classes.labels[each.label]
        contrast = Contrast(*corpus.describe(each.term), label, *(own.experiment for own in both))
        found[contrast] = both[0].rate, both[1].rate
    return found


def disagreement(
    first: Subject,
    second: Subject,
    contrasts: dict[Contrast, tuple[float, float]],
    explained: Collection[int],
) -> AuditFinding:
    rows = disagreeing(first, second)
    examples = (
        subject.shown(row, row in explained, f"the {which} model ")
        for row in rows[:_EXAMPLES].tolist()
        for which, subject in (("first", first), ("second", second))
    )
    statement = " ".join(_sentences(first, second, rows, contrasts))
    return AuditFinding("disagreement", statement, first.rows.numbered(rows), (*examples,))


def _sentences(
    first: Subject, second: Subject, rows: Indices, contrasts: dict[Contrast, tuple[float, float]]
) -> Iterator[str]:
    both = len(np.intersect1d(first.answered, second.answered))
    yield f"The two models disagree on {len(rows):,} of {counted(both, 'row')}."
    if len(rows):
        pairs = Counter(
            zip(first.decided[rows].tolist(), second.decided[rows].tolist(), strict=True)
        )
        (one, other), count = pairs.most_common(1)[0]
        yield f"In {count:,} the first says {first.name(one)} and the second {first.name(other)}."
    if len(known := rows[first.truth[rows] != UNKNOWN]):
        right = [int((each.decided[known] == first.truth[known]).sum()) for each in (first, second)]
        yield f"The first is right in {right[0]:,}, and the second in {right[1]:,}."
    for side, which in enumerate(("first", "second")):
        own = [
            term_text(each.term, each.kind)
            for each, rates in contrasts.items()
            if (each.first, each.second)[side].confirmed and rates[side] > _FEWER * rates[1 - side]
        ]
        if own:
            yield f"The {which} relies far more on {joined(own[:_NAMED])}."
