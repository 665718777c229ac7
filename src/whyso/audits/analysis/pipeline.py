"""All the steps of the analysis, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whyso.audits.analysis.errors import ErrorTerm, find_error_terms
from whyso.audits.analysis.experiments import TermEditor, run_experiments
from whyso.audits.analysis.field_terms import FieldTerms, weights_by_value
from whyso.audits.analysis.gate import GateTests, run_gate
from whyso.audits.analysis.ranking import ExplanationSummary, rank_terms, summarise_explanations
from whyso.audits.analysis.reliance import (
    LabelCounts,
    ModelDisagreement,
    ReliedOnTerm,
    compare_models,
    count_labels,
    find_reliance,
    nominate_candidates,
)
from whyso.audits.analysis.swaps import SwapTests, run_swaps
from whyso.audits.analysis.terms import CandidateTerm, TermIndex, build_index
from whyso.audits.analysis.training import (
    SuspectLabels,
    TrainingTraces,
    find_wrong_labels,
    suspect_labels,
    trace_training,
)
from whyso.audits.audited_model import AuditedModel
from whyso.audits.labels import UNKNOWN
from whyso.audits.result import Driver, Gate
from whyso.audits.rows import AuditRows
from whyso.core.types import Indices
from whyso.methods.pick import submodular_pick
from whyso.units.reasons import PoorReasons

_DRIVERS = 12
_REPRESENTATIVES = 5
_MANY_EXPLANATIONS = 200  # From so many on, a term needs more texts to count.
_EDIT_COUNT_RANGE = (40, 100)  # A term gets as many edits as there are explanations, within this.


class TrainingData(NamedTuple):
    """The training rows and their labels, with the index of the audited rows' terms in them."""

    rows: AuditRows
    truth: Indices
    term_index: TermIndex
    counts: LabelCounts | None


@dataclass(frozen=True)
class AuditAnalysis:
    """All that an audit found, as data. Unless it says otherwise, it is of the first model."""

    models: Sequence[AuditedModel]
    index: TermIndex
    training: TrainingData | None
    summaries: list[ExplanationSummary]  # One for each model.
    counts: LabelCounts | None
    relied_on: list[ReliedOnTerm]
    gate: Gate | None  # None without poor reasons, as are its tests.
    gate_tests: GateTests | None
    swaps: SwapTests | None  # None unless the model is a pairwise judge.
    error_terms: list[ErrorTerm]
    wrong_labels: list[int]  # The rows that may be labelled wrongly, the likeliest first.
    wrong_training_labels: SuspectLabels
    traces: TrainingTraces
    disagreement: ModelDisagreement | None  # None without a second model.
    drivers: tuple[tuple[Driver, ...], ...]  # For each label.
    representative: list[int]  # A few rows whose explanations together show most of the model.


def analyse(
    models: Sequence[AuditedModel],
    training: tuple[AuditRows, Indices] | None,
    seed: int,
    poor_reasons: PoorReasons | None,
    limit: float | None,
) -> AuditAnalysis:
    """Analyse the explanations of the selected rows, and run the experiments that they suggest.

    `training` is the training rows with their true labels.
    """
    first, rows, selected = models[0], models[0].rows, models[0].selected
    label_count, is_large = len(first.space.labels), len(selected) >= _MANY_EXPLANATIONS
    min_texts = 5 if is_large else 3
    fields = FieldTerms(first.field_kinds, weights_by_value(first))
    index = build_index(rows.inputs, rows.distinct, fields, min_texts=min_texts)
    trained_on = training_counts = None
    if training:
        training_rows, truth = training
        training_index = build_index(
            training_rows.inputs, training_rows.distinct, fields, keys=index.keys
        )
        training_counts = count_labels(training_index, truth, label_count)
        trained_on = TrainingData(training_rows, truth, training_index, training_counts)
    summaries = [summarise_explanations(index, model) for model in models]

    # Every model is tested on the candidates of all.
    candidates = _nominate(index, first, summaries, training_counts, 3 if is_large else 2)
    editors = [TermEditor(index, model, seed) for model in models]
    edit_count = int(np.clip(len(selected), *_EDIT_COUNT_RANGE))
    outcomes = [
        run_experiments(index, model, editor, candidates, edit_count)
        for model, editor in zip(models, editors, strict=True)
    ]
    counts = count_labels(index, first.truth, label_count)
    relied_on = find_reliance(index, first, outcomes[0], counts, training_counts)
    shortcuts = [each.candidate for each in relied_on if each.suspicions]

    gate = gate_tests = None
    if poor_reasons:
        gate, gate_tests = run_gate(first, poor_reasons, limit)
    by_scale, weights = summaries[0].by_scale, summaries[0].by_scale[0]
    error_rankings = [rank_terms(index, each.in_errors, each.word_sizes, 3) for each in by_scale]
    ranking = rank_terms(index, weights.overall, weights.word_sizes, min_texts)
    picked = submodular_pick(weights.top_words, _REPRESENTATIVES)
    error_terms = list(find_error_terms(index, first, editors[0], error_rankings))
    is_blamed = np.zeros(len(rows), dtype=bool)
    for term, label in shortcuts:
        is_blamed[index.rows_with(term)] |= first.decided[index.rows_with(term)] == label
    traces, suspects = TrainingTraces({}), SuspectLabels([], [])
    if trained_on:
        traces = trace_training(
            first, index, editors[0], trained_on[:3], shortcuts, error_terms, seed
        )
        suspects = suspect_labels(trained_on.rows, trained_on.truth, label_count, seed)
    return AuditAnalysis(
        models=models,
        index=index,
        training=trained_on,
        summaries=summaries,
        counts=counts,
        relied_on=relied_on,
        gate=gate,
        gate_tests=gate_tests,
        swaps=run_swaps(first),
        error_terms=error_terms,
        wrong_labels=find_wrong_labels(first, is_blamed, seed),
        wrong_training_labels=suspects,
        traces=traces,
        disagreement=compare_models(index, models, outcomes) if len(models) > 1 else None,
        drivers=tuple(ranking.drivers(label, _DRIVERS) for label in range(label_count)),
        representative=[weights.rows[at] for at in picked],
    )


def _nominate(
    index: TermIndex,
    model: AuditedModel,
    summaries: Sequence[ExplanationSummary],
    training: LabelCounts | None,
    min_texts: int,
) -> list[CandidateTerm]:
    """Return the candidates of every model and scale, from the discovery rows alone."""
    end = model.rows.discovery_end
    truth = np.where(np.arange(len(model.rows)) < end, model.truth, UNKNOWN)
    counts = count_labels(index, truth, len(model.space.labels))
    candidates: list[CandidateTerm] = []
    for weights in (each for summary in summaries for each in summary.by_scale):
        moments, word_sizes = weights.discovery or (weights.overall, weights.word_sizes)
        ranking = rank_terms(index, moments, word_sizes, min_texts, end)
        candidates += nominate_candidates(ranking, counts, training)
    return list(dict.fromkeys(candidates))
