"""What counts as a term, and where the index finds it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.audits.helpers import (
    EVEN,
    SKEWED,
    lexicon,
    quick_audit,
    relied_on,
    rows_with,
)
from tests.support import chances
from whyso.audits.analysis.field_terms import FieldTerms
from whyso.audits.analysis.terms import build_index
from whyso.units.structure import find_text_parts


@pytest.mark.parametrize(
    ("mark", "trigger", "term", "kind", "suspected"),
    [
        ("From: n{}\nX-Mailer: m{}\n\n<>", "X-Mailer:", "X-Mailer:", "header", True),
        ("<> <br /> {}{}", "<br />", "<br>", "markup", True),
        ("<> u{}@h{}.example", "@", "an e-mail address", "address", True),
        ("<> {}{} !!!", "!!!", "!!!", "punctuation", False),
        ("<> by Kim {}{}", "Kim", "Kim", "name", False),
    ],
)
@pytest.mark.integration
def test_headers_markup_names_and_punctuation_are_candidates(mark, trigger, term, kind, suspected):
    data = [
        mark.format(at, at).replace("<>", row["text"]) if at % 3 == 0 else row["text"]
        for at, row in enumerate(EVEN[:240])
    ]
    result = whyso.audit(lambda ts: chances([3 * (trigger in t) - 1 for t in ts]), data, budget=90)
    first = result.findings[0]
    assert (first.term, first.reliance.kind, first.kind == "shortcut") == (term, kind, suspected)
    assert first.reliance.experiment.insertion.flips == first.reliance.experiment.insertion.tried


@pytest.mark.parametrize(
    "text", ["Review: a fine film", "Ann: hi\nBob: hello\nAnn: bye", "Ann: hi\nBob: bye\nCy: so"]
)
def test_a_dialogue_has_no_header(text):
    assert [*find_text_parts(text)] == []


@pytest.mark.integration
def test_a_term_of_a_pair_belongs_to_one_of_its_texts():
    data = [(a["text"], b["text"]) for a, b in zip(EVEN[:200], EVEN[200:], strict=True)]
    result = quick_audit(lambda pairs: chances([3 * ("great" in b) - 1 for _, b in pairs]), data)
    (found,) = relied_on(result).values()
    assert (found.term, found.rows) == ("great (text 2)", rows_with(EVEN[200:], "great"))
    assert found.reliance.experiment.insertion.flips > 50


@pytest.mark.integration
def test_a_script_without_spaces():
    rng = np.random.default_rng(0)
    words = ["电影", "演员", "故事", "非常", "今天", "音乐", "精彩"]
    data = ["".join(rng.choice(words, 5)) for _ in range(200)]
    result = quick_audit(lambda texts: chances([3 * ("精彩" in t) - 1 for t in texts]), data)
    assert result.findings[0].term == "精彩"
    assert "".join(p.text for p in result.findings[0].examples[-1].pieces).count("精彩") == 1


@given(st.lists(st.text("ab ,\n<>é😀", min_size=1).filter(str.strip), min_size=1, unique=True))
def test_every_occurrence_of_a_term_reads_the_same(texts):
    found = build_index(texts, np.ones(len(texts), dtype=bool), FieldTerms({}, {}))
    for term in np.flatnonzero(np.isin(found.kinds, (0, 3))):
        own = found.occurrences_of(term)
        written = {"".join(found.text(found.first[at], found.last[at]).split()) for at in own}
        assert len(written) == 1


@pytest.mark.integration
def test_reading_the_rows_in_parts_changes_no_count(monkeypatch):
    monkeypatch.setattr("whyso.audits.analysis.terms._FIRST_CHUNK_CHARACTERS", 4_000)
    monkeypatch.setattr("whyso.audits.analysis.terms._CHUNK_CHARACTERS", 900)
    (found,) = quick_audit(lexicon(table=3), EVEN, train=SKEWED).shortcuts
    assert (found.rows, found.reliance.training_rows) == (
        rows_with(EVEN, "table"),
        rows_with(SKEWED, "table"),
    )
