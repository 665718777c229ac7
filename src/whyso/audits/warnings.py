"""The warnings of an audit: what limits its findings."""

from collections.abc import Iterator, Sequence

import numpy as np

from whyso.audits.analysis.pipeline import AuditAnalysis
from whyso.audits.label_space import UNKNOWN
from whyso.audits.result import RowFailure
from whyso.core.errors import quote_all
from whyso.core.records import ResultWarning
from whyso.formatting import counted

_MIN_HELD_OUT = 30
_MAX_FAILED_SHARE = 0.1
_MAX_TRAINED_ON_SHARE = 0.2


def audit_warnings(
    analysis: AuditAnalysis, failures: Sequence[RowFailure]
) -> Iterator[ResultWarning]:
    """Yield the warnings about the data and the model, and then those of the explanations."""
    model, summary, training = analysis.models[0], analysis.summaries[0], analysis.training
    rows, audited = model.rows, len(model.scores)
    if training and (unreadable := training.rows.unreadable):
        message = f"{len(unreadable):,} training row(s) are left out. {unreadable[0].reason}"
        yield ResultWarning("unread-training", message)
    if analysis.gate_tests and (absent := analysis.gate_tests.absent):
        yield ResultWarning(
            "absent-reason",
            f"No row holds {quote_all(sorted(absent), 8)}, so nothing is known of the "
            "model's reliance on that. Check the spelling.",
        )
    # Of the rows outside a sample, only some were asked about, so those tell no share.
    failed = {each.row for each in failures}
    failed_in_sample = failed - set(rows.numbers[audited:].tolist())
    if len(failed_in_sample) > _MAX_FAILED_SHARE * (audited + len(rows.unreadable)):
        yield ResultWarning(
            "many-failures",
            f"{counted(len(failed), 'row')} failed, and the rest may not speak for them. "
            "Mend the cause, and run the audit again.",
        )
    true_labels = np.unique(model.truth[model.truth != UNKNOWN])
    if len(true_labels) < 2 and (training or len(true_labels)):
        yield ResultWarning(
            "one-label",
            "The audited rows lack two labels to tell apart, so it is not known whether a term "
            "still predicts its label. Only its place can make it a suspect.",
        )
    if (held_out := len(rows.held_out)) < _MIN_HELD_OUT:
        yield ResultWarning(
            "small-data",
            f"Only {counted(held_out, 'distinct text')} could serve for experiments, so few "
            "findings can be confirmed, and their absence says little. Give more rows.",
        )
    if model.is_below_chance:
        yield ResultWarning(
            "below-chance",
            "The model is right less often than guessing would be. Check that its labels and the "
            "data's mean the same.",
        )
    trained_on = len(set(rows.keys) & set(training.rows.keys)) if training else 0
    if trained_on >= _MAX_TRAINED_ON_SHARE * rows.distinct.sum():
        yield ResultWarning(
            "seen-in-training",
            f"The training data holds {counted(trained_on, 'audited text')}. A shortcut still "
            "holds in those, which hides it. Audit rows that were not trained on.",
        )
    if on_other_scales := sum(len(each.rows) for each in summary.by_scale[1:]):
        yield ResultWarning(
            "mixed-scales",
            f"The mean weights are in {summary.by_scale[0].scale}, and leave out "
            f"{counted(on_other_scales, 'explanation')} on another scale. The findings cover all. "
            'For mean weights over all, use the scale "probability".',
        )
    for code, (warning, affected) in summary.warnings.items():
        if code != "constant-output":  # The finding on unreliable explanations tells of that.
            share = f"{len(affected):,} of {counted(len(summary.explained), 'explained row')}"
            number = rows.numbers[affected[0]]
            yield ResultWarning(code, f"This concerns {share}. For row {number}: {warning.message}")
