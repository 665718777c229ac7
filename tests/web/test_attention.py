"""Attention as a job of the workbench."""

import pytest

import whyso
from tests.support import words
from tests.tiny import deep
from whyso.web.workbench.attention import attention_parts
from whyso.web.workbench.models import ServedModels
from whyso.web.workbench.schemas import JobRequest


@pytest.fixture(scope="module")
def models():
    return ServedModels({"bert": whyso.model(deep("bert"))})


def finished(models, text):
    job = models.make_job(JobRequest((text,), view="attention"))
    job.run()
    return job


def test_a_job_reads_every_kind(models):
    (revision,) = finished(models, "a dog sleeps").revisions
    assert revision.result.kinds == whyso.read_attention(deep("bert"), "a dog", "all").kinds
    assert attention_parts(models.get(0)) == []


def test_a_long_text_is_refused(models):
    assert "up to 512 tokens" in finished(models, words(600)).error
