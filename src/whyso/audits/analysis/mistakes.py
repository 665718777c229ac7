"""What drives the errors, and which of them look like wrong labels."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from whyso.audits.analysis.corpus import Corpus
from whyso.audits.analysis.drivers import Ranking
from whyso.audits.analysis.edits import Editor
from whyso.audits.analysis.grounds import mistakes_with
from whyso.audits.analysis.subject import Subject
from whyso.audits.analysis.trials import Candidate
from whyso.audits.result import AuditFinding
from whyso.audits.statements import term_text
from whyso.formatting import counted

_TERMS = 4
_LOOKED_AT = 30
_TRIES = 50
_CHANCE = 0.01
_EXAMPLES = 4
_LISTED = 20
_DOUBTS = 10
_RARE = 0.2  # A model that is wrong more often, even when sure, is no judge of labels.


def error_findings(
    corpus: Corpus,
    subject: Subject,
    rankings: Sequence[Ranking],
    editor: Editor,
    explained: Collection[int],
) -> Iterator[AuditFinding]:
    """Terms that push wrong decisions, and come with more of them than other texts do.

    There is a ranking for each scale that the explanations are on.
    """
    errors, labels = subject.errors, subject.classes.labels
    found = [*dict.fromkeys(c for each in rankings for c in _telling(corpus, subject, each))]
    rest = errors
    for candidate in found:
        term, label = candidate
        rows = np.intersect1d(errors[subject.decided[errors] == label], corpus.carriers(term))
        rest = np.setdiff1d(rest, rows)
        edits = [*filter(None, (editor.removal(term, row) for row in rows[:_TRIES].tolist()))]
        after = subject.classes.decide(subject.score([edit.edited for edit in edits]))
        mended = int((after == subject.truth[[edit.row for edit in edits]]).sum())
        mistakes = mistakes_with(corpus, candidate, subject.truth, subject.decided)
        text, kind = corpus.describe(term)
        yield AuditFinding(
            "errors",
            f"{len(rows):,} of the {counted(len(errors), 'error')} hold {term_text(text, kind)}, "
            f"which pushes them towards {subject.name(label)}. Texts of other labels are taken for "
            f"that in {mistakes.rate:.0%} of cases with it, and {mistakes.usual:.0%} without. "
            f"Removing it corrected {mended} of {len(edits)}.",
            subject.rows.numbered(rows),
            tuple(subject.shown(row, row in explained) for row in rows[:_EXAMPLES].tolist()),
            term=text,
            label=labels[label],
        )
    if len(rest):
        numbers = subject.rows.numbers
        listed = sorted(rest.tolist(), key=lambda row: (row not in explained, numbers[row]))
        yield AuditFinding(
            "errors",
            f"No term stands out in the {counted(len(rest), 'other error' if found else 'error')}.",
            subject.rows.numbered(rest),
            tuple(subject.shown(row, row in explained) for row in listed[:_LISTED]),
        )


def _telling(corpus: Corpus, subject: Subject, ranking: Ranking) -> list[Candidate]:
    found = []
    for label in range(len(subject.classes.labels)):
        telling = (
            term
            for term in islice(ranking.best(label), _LOOKED_AT)
            if mistakes_with(corpus, Candidate(term, label), subject.truth, subject.decided).chance
            < _CHANCE
        )
        found += [Candidate(term, label) for term in ranking.apart(telling, _TERMS)]
    return sorted(found, key=lambda each: -ranking.scores[each])[:_TERMS]


def label_findings(
    corpus: Corpus, subject: Subject, shortcuts: Collection[Candidate], explained: Collection[int]
) -> Iterator[AuditFinding]:
    """Errors with as much support as the label gets, on average, where it is rightly decided.

    Those that a suspected shortcut accounts for are the model's fault, and are left out.
    """
    support = subject.classes.support(subject.scores)
    decided, judged = subject.decided, subject.judged
    if len(np.unique(support[judged])) <= 2:
        return  # A model that only says yes or no is sure of everything.
    own = support[np.arange(len(support)), decided[: len(support)]]
    right = np.setdiff1d(judged, subject.errors)
    counts = np.bincount(decided[right], minlength=support.shape[1])
    sums = np.bincount(decided[right], own[right], minlength=support.shape[1])
    bars = np.where(counts, sums / np.maximum(counts, 1), np.inf)
    sure = judged[own[judged] >= bars[decided[judged]] - 1e-9]
    rows = np.intersect1d(sure, subject.errors)
    for term, label in shortcuts:
        rows = rows[~(np.isin(rows, corpus.carriers(term)) & (decided[rows] == label))]
    if 0 < len(rows) <= _RARE * len(sure):
        surest = rows[np.argsort(-own[rows], kind="stable")][:_DOUBTS].tolist()
        yield AuditFinding(
            "wrong-labels",
            f"{counted(len(rows), 'row')} may be labelled wrongly: the model is at least as sure "
            "of another label there as it is, on average, where it is right.",
            subject.rows.numbered(rows),
            tuple(subject.shown(row, row in explained) for row in surest),
        )
