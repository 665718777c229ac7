"""`whyso attention`."""

import pytest

import whyso
from tests.support import whyso_says


@pytest.mark.integration
def test_attention_prints_a_row_and_saves_every_kind_for_the_viewer(folder):
    options = "--query=unwatchable --words --layers=3-5 --out=a.html --out=a.npz"
    said = whyso_says(f"attention 'it is unwatchable' {options}")
    assert "Raw attention from “unwatchable” (position 3)" in said
    saved = whyso.load("a.npz")
    assert (saved.layers, len(saved.kinds), saved.unit) == ((3, 4, 5), 6, "word")
    assert "<canvas" in (folder / "a.html").read_text("utf-8")
