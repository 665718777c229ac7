"""A model's revision, as a part of an audit's identity."""

from dataclasses import replace

import pytest

import whyso
from whyso.plugins import Provenance


def audit_at(revision, folder):
    model = whyso.model(lambda texts: [[0.2, 0.8] if "good" in x else [0.8, 0.2] for x in texts])
    model.info = replace(model.info, provenance=Provenance(revision))
    return whyso.audit(model, ["good soup", "cold soup"], method="occlusion", out=folder)


def test_an_audit_resumes_without_a_revision_but_not_with_another(tmp_path):
    for revision in (None, "first", None, "first"):
        audit_at(revision, tmp_path)
    with pytest.raises(whyso.FileError, match="revision was 'first' and is 'second'"):
        audit_at("second", tmp_path)
