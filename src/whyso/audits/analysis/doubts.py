"""What limits an audit: explanations that are not to be trusted, and warnings."""

from collections.abc import Iterator, Sequence

import numpy as np

from whyso.audits.analysis.reliance import Training
from whyso.audits.analysis.subject import Subject
from whyso.audits.analysis.tally import Survey
from whyso.audits.classes import UNKNOWN
from whyso.audits.result import AuditFinding, Failure
from whyso.core.records import ResultWarning
from whyso.formatting import counted, joined

_EXAMPLES = 3
_FEW = 30  # Rows to test on.
_FAILING = 0.1
_OVERLAP = 0.2
_IDLE = "constant-output"
_FAULTS = {
    "stable": "another seed would change {}",
    "fits": "the weights do not fit the model in {}",
    "matters": "the top words matter no more than others in {}",
}


def untrusted(subject: Subject, survey: Survey) -> Iterator[AuditFinding]:
    if not (rows := survey.untrusted):
        return
    faults = [_FAULTS[check].format(f"{n:,}") for check, n in survey.failed_checks.most_common()]
    if _IDLE in survey.warnings:
        faults.append(f"no edit moved the model in {len(survey.warnings[_IDLE][1]):,}")
    yield AuditFinding(
        "untrusted",
        f"{len(rows):,} of {counted(len(survey.explained), 'explanation')} should not be trusted "
        f"on their own{': ' * bool(faults)}{joined(faults)}. No experiment depends on that.",
        subject.rows.numbered(rows),
        tuple(subject.shown(row, explained=True) for row in rows[:_EXAMPLES]),
    )


def is_below_chance(subject: Subject) -> bool:
    """Whether the model is clearly right less often than guessing would be."""
    truth, decided = subject.truth[subject.judged], subject.decided[subject.judged]
    size = len(subject.classes.labels)
    counts = np.bincount(truth, minlength=size), np.bincount(decided, minlength=size)
    by_luck = counts[0] @ counts[1] / (len(truth) or 1)
    return bool((truth == decided).sum() < by_luck - 3 * np.sqrt(by_luck))


def warnings_of(
    subject: Subject,
    survey: Survey,
    training: Training | None,
    *,
    free: int,
    failed: Sequence[Failure],
) -> Iterator[ResultWarning]:
    """`free` is the number of rows to test on."""
    # Of the rows outside a sample, only some were asked about, so those tell no share.
    rows_failed = {each.row for each in failed}
    in_sample = rows_failed - {*subject.rows.numbers[len(subject.scores) :].tolist()}
    if len(in_sample) > _FAILING * (len(subject.scores) + len(subject.rows.failures)):
        yield ResultWarning(
            "many-failures",
            f"{counted(len(rows_failed), 'row')} failed, and the rest may not speak for them. "
            "Mend the cause, and run the audit again.",
        )
    labelled = np.unique(subject.truth[subject.truth != UNKNOWN])
    if len(labelled) < 2 and (training or len(labelled)):
        yield ResultWarning(
            "one-label",
            "The audited rows lack two labels to tell apart, so it is not known whether a term "
            "still predicts its label. Only its place can make it a suspect.",
        )
    if free < _FEW:
        yield ResultWarning(
            "small-data",
            f"Only {counted(free, 'distinct text')} could serve for experiments, so few findings "
            "can be confirmed, and their absence says little. Give more rows.",
        )
    if is_below_chance(subject):
        yield ResultWarning(
            "below-chance",
            "The model is right less often than guessing would be. Check that its labels and the "
            "data's mean the same.",
        )
    seen = len({*subject.rows.keys} & {*training.rows.keys}) if training else 0
    if seen >= _OVERLAP * subject.rows.distinct.sum():
        yield ResultWarning(
            "seen-in-training",
            f"The training data holds {counted(seen, 'audited text')}. A shortcut still holds in "
            "those, which hides it. Audit rows that were not trained on.",
        )
    if others := sum(len(each.rows) for each in survey.others):
        yield ResultWarning(
            "mixed-scales",
            f"The mean weights are in {survey.tally.scale}, and leave out "
            f"{counted(others, 'explanation')} on another scale. The findings cover all. For mean "
            'weights over all, use the scale "probability".',
        )
    for code, (notice, rows) in survey.warnings.items():
        if code != _IDLE:
            where = f"{len(rows):,} of {counted(len(survey.explained), 'explained row')}"
            row = subject.rows.numbers[rows[0]]
            yield ResultWarning(code, f"This concerns {where}. For row {row}: {notice.message}")
