"""The training rows behind shortcuts and mistakes, and the rows whose label may be wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from whyso.audits.analysis.errors import ErrorTerm
from whyso.audits.analysis.experiments import TermEditor
from whyso.audits.analysis.terms import CandidateTerm, TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.audits.labels import UNKNOWN
from whyso.audits.rows import AuditRows
from whyso.core.errors import Error, SettingError
from whyso.core.internals import SupportsParameterGradients
from whyso.core.model import SupportsRefitting
from whyso.core.progress import Progress
from whyso.core.records import ModelRecord
from whyso.core.types import Indices, Masks
from whyso.data.labels import ModelLabels
from whyso.influences.query import NO_LABEL, Query, scale_of
from whyso.influences.result import Influence
from whyso.influences.rows import LabelledRows
from whyso.influences.tracer import Tracer, choose_attributor
from whyso.jobs.tasks import Explainers, Heartbeat, on_one_thread
from whyso.label_errors.scoring import score_labels

# What is traced: a shortcut, the errors that a term pushes, or the errors that none does.
Subject: TypeAlias = tuple[str, CandidateTerm | None]

_DOUBT = 0.1  # The chance of a wrong label, by the inputs alone.
_MOST_INPUTS, _MOST_SUBJECTS = 50, 12
# Gradients and refits are slow, and `whyso influence` does the rest.
_MOST_GRADIENTS, _MOST_REFITTED_ROWS, _MOST_REFITTED_SUBJECTS, _REFITS = 2_000, 5_000, 3, 40


class TrainingTraces(NamedTuple):
    """The influence of the training rows on each subject, and why any others have none."""

    found: Mapping[Subject, Influence]
    obstacle: str = ""


class SuspectLabels(NamedTuple):
    """Some rows whose label is likely wrong, the likeliest first, with a suggested label."""

    rows: list[int]
    suggested: list[int]


def suspect_labels(rows: AuditRows, truth: Indices, labels: int, seed: int) -> SuspectLabels:
    """Search some rows for wrong labels, by their inputs alone."""
    found = score_labels(rows.inputs, truth, labels, seed)
    return SuspectLabels(found.flagged.tolist(), found.suggested[found.flagged].tolist())


def find_wrong_labels(model: AuditedModel, is_blamed: Masks, seed: int) -> list[int]:
    """Return the errors that are likely wrong labels, the likeliest first.

    What misled a model in training would condemn a right label. So the other rows must doubt it
    too, and no shortcut may be to blame for the error.
    """
    if not model.is_error.any():
        return []
    scores = np.full((len(model.rows), len(model.space.labels)), np.nan)
    scores[: len(model.scores)] = model.space.label_scores(model.scores)
    found = score_labels(model.rows.inputs, model.truth, scores.shape[1], seed, scores, unseen=True)
    is_doubted = (model.decided == found.suggested) & ~is_blamed
    if found.without_model is not None:
        is_doubted &= found.without_model > _DOUBT
    return [row for row in found.flagged.tolist() if is_doubted[row]]


def trace_training(
    model: AuditedModel,
    index: TermIndex,
    editor: TermEditor,
    training: tuple[AuditRows, Indices, TermIndex],
    shortcuts: Sequence[CandidateTerm],
    error_terms: Sequence[ErrorTerm],
    seed: int,
) -> TrainingTraces:
    """Weigh the training rows for each shortcut and each group of errors, where the model runs."""
    if model.space.target is not None:
        return TrainingTraces({})
    queries: dict[Subject, Query | None] = {
        ("shortcut", each): _reliance_query(model, index, editor, each) for each in shortcuts
    }
    rest = np.flatnonzero(model.is_error)
    for each in error_terms:
        queries["errors", each.candidate] = _error_query(model, each.rows)
        rest = np.setdiff1d(rest, each.rows)
    queries["errors", None] = _error_query(model, rest)
    asked = {subject: query for subject, query in queries.items() if query}
    if not asked:
        return TrainingTraces({})
    rows, truth, terms = training
    holds = np.zeros(len(rows), dtype=bool)
    for _, candidate in asked:
        holds[terms.rows_with(candidate.term) if candidate else []] = True
    kept = np.flatnonzero(truth != UNKNOWN)
    labelled = LabelledRows(
        [rows.inputs[at] for at in kept.tolist()], truth[kept], kept, [""] * len(rows), rows.fields
    )
    facts = model.record, model.space.model_labels
    with model.job.progress.step("Tracing the training rows"):
        return model.job.dispatcher.call(
            partial(_trace, asked, labelled, holds[kept], *facts, seed)
        )


def _reliance_query(
    model: AuditedModel, index: TermIndex, editor: TermEditor, candidate: CandidateTerm
) -> Query | None:
    """Return the query of how far a term raises its label: in rows, against them without it."""
    rows = np.intersect1d(index.rows_with(candidate.term), model.answered)[:_MOST_INPUTS].tolist()
    if not (edits := [edit for row in rows if (edit := editor.removal(candidate.term, row))]):
        return None
    inputs = [*(model.rows.inputs[each.row] for each in edits), *(each.edited for each in edits)]
    targets, versus = np.full((len(inputs), 2), [candidate.label, NO_LABEL]).T
    shares = np.repeat([1, -1], len(edits)) / len(edits)
    return Query(inputs, targets, versus, shares, "log-odds", model.space.decision_rule)


def _error_query(model: AuditedModel, rows: Indices) -> Query | None:
    if not len(rows := rows[:_MOST_INPUTS]):
        return None
    inputs, shares = [model.rows.inputs[at] for at in rows.tolist()], np.ones(len(rows)) / len(rows)
    labels = model.decided[rows], model.truth[rows]
    return Query(inputs, *labels, shares, "log-odds", model.space.decision_rule)


def _trace(
    queries: Mapping[Subject, Query],
    rows: LabelledRows,
    holds: Masks,
    record: ModelRecord,
    labels: ModelLabels,
    seed: int,
    explainers: Explainers,
    _: Heartbeat,
) -> TrainingTraces:
    model, obstacle, found = explainers[0].model, "", {}
    if not isinstance(model, SupportsParameterGradients | SupportsRefitting):
        return TrainingTraces({})
    if isinstance(model, SupportsParameterGradients) and len(rows) > _MOST_GRADIENTS:
        obstacle = f"Only {_MOST_GRADIENTS:,} training rows were traced, first those with a term."
        rows = rows.subset(np.argsort(~holds, kind="stable")[:_MOST_GRADIENTS])
    try:
        with on_one_thread():
            method = "auto" if len(rows) <= _MOST_REFITTED_ROWS else "newton"
            attributor = choose_attributor(model, rows, record, Progress(), method)
            most = _MOST_REFITTED_SUBJECTS if attributor.name == "subsets" else _MOST_SUBJECTS
            if len(queries) > most:
                obstacle = f"Only {most} findings were traced to their training rows."
            tracer = Tracer(model, rows, labels, record, attributor)
            for subject, query in [*queries.items()][:most]:
                query = replace(query, scale=scale_of(model, record))
                found[subject] = tracer.trace(
                    query, Progress(), budget=_REFITS, check=True, seed=seed
                )
    except SettingError:
        obstacle = (
            "Findings were not traced to training rows: that takes many refits of this model."
        )
    except Error as error:
        return TrainingTraces(found, f"Findings were not traced to training rows. {error}")
    return TrainingTraces(found, obstacle and f"{obstacle} `whyso influence` does it in full.")
