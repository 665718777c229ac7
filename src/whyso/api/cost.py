"""The most calls that an explanation can make, worked out without making any."""

from whyso.api.budget import plan
from whyso.api.inputs import reading_of, segments_of
from whyso.api.job import Job
from whyso.core.document import Document
from whyso.core.types import Input
from whyso.methods.reasons import ReasonEdits


def most_calls(job: Job, given: Input) -> int:
    """An upper bound on the calls that this job makes for one text or pair."""
    model, document = job.model, Document.of(given)
    reading = reading_of(model, document)
    segments = segments_of(model, document, reading, job.unit, job.removal, job.fixed, None)
    reasons = len(ReasonEdits(job.poor_reasons, segments)) if job.poor_reasons else 0
    most = plan(job.method, len(segments), job.budget, reasons).total
    if model.info.task == "generation":
        return (most + 1) * (1 + (job.versus is not None)) + 1
    return most
