"""Finished audits that several files of tests read."""

import pytest

import whyso
from tests.audits.helpers import DATA, EVEN, NASTY, SKEWED, TRAIN, lexicon, quick_audit


@pytest.fixture(scope="session")
def with_training():
    return whyso.audit(lexicon(table=3), EVEN, train=SKEWED)


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    nasty = [{"id": "=id<b>", "text": text, "label": "good"} for text in NASTY]
    asked = {"train": TRAIN, "against": lexicon(), "poor_reasons": ["table"], "limit": 0.01}
    formats = ["jsonl", "csv", "xlsx", "parquet"]
    quick_audit(
        lexicon(table=3), [*nasty, {"text": ""}, *DATA], out=folder, export=formats, **asked
    )
    return folder
