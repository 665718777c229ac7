"""The long part of an audit: predicting the rows, and explaining those that are selected."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from whyso.audits.audited_model import AuditedModel
from whyso.audits.options import AuditOptions
from whyso.audits.rows import AuditRows
from whyso.audits.startup import StartedModel
from whyso.core.types import Indices
from whyso.formatting import counted, duration
from whyso.jobs.job import ResumableJob

_LONG_SECONDS = 120


def predict_rows(
    job: ResumableJob, model: StartedModel, rows: AuditRows, truth: Indices, options: AuditOptions
) -> AuditedModel:
    """Predict the rows of the sample, or all where the errors must be found first."""
    inputs = rows.inputs if options.errors_only else rows.inputs[: options.sample]
    scores = job.predict(inputs, "Predicting")
    failed = np.flatnonzero(np.isnan(scores).any(axis=1)).tolist()
    failures = {row: job.dispatcher.failures[inputs[row]] for row in failed}
    return AuditedModel(job, model.record, model.space, rows, truth, scores, failures)


def explain_rows(models: Sequence[AuditedModel], options: AuditOptions) -> list[AuditedModel]:
    """Select rows by the first model's decisions, and return the models with those explained."""
    first = models[0]
    eligible = np.flatnonzero(first.is_error) if options.errors_only else first.answered
    selected = eligible[: options.sample].tolist()
    inputs = [first.rows.inputs[row] for row in selected]
    for model, title in zip(models, ("Explaining", "Explaining the second model"), strict=False):
        model.job.explain(inputs, model.space.target, title, partial(_tell_estimate, model.job))
    return [replace(model, selected=selected) for model in models]


def _tell_estimate(job: ResumableJob, texts: int, seconds_each: float) -> None:
    workers = job.dispatcher.pool.size()
    total = seconds_each * texts / workers
    message = (
        f"{texts:,} texts to explain, at {seconds_each:.2g} s each: about {duration(total)} with "
        f"{counted(workers, 'worker')}, and then the experiments."
    )
    if total > _LONG_SECONDS:
        message += " --sample N and --errors-only explain fewer rows"
        if workers == 1 and (os.cpu_count() or 1) > 1:
            message += ", and --workers N uses more cores"
        message += ". A job that is stopped resumes where it was."
    job.progress.tell(message)
