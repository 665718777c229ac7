"""Reliance is confirmed by experiments, and only a skewed term is a suspected shortcut."""

import numpy as np
import pytest

import whyso
from benchmarks.audit import audit_planted, fine_tuned, linear
from tests.audits.helpers import (
    EVEN,
    EVIDENCE,
    LABELS,
    SKEWED,
    TEXTS,
    lexicon,
    of_kind,
    quick_audit,
    relied_on,
    reviews,
    rows_with,
)
from tests.support import Recorder, chances, corpus


def test_only_the_word_that_training_skewed_is_suspected(with_training):
    (found,) = with_training.shortcuts
    assert (found, found.term, found.label) == (with_training.findings[0], "table", "good")
    assert "drift" in found.reliance.suspicions
    assert found.rows == rows_with(EVEN, "table")
    assert found.reliance.training_rows == rows_with(SKEWED, "table")
    assert found.reliance.training.carriers == (0, len(rows_with(SKEWED, "table")))
    assert set(relied_on(with_training)) == {"table", *EVIDENCE}


@pytest.mark.integration
def test_a_skewed_word_that_the_model_ignores_is_not_suspected():
    assert quick_audit(lexicon(), EVEN, train=SKEWED).shortcuts == ()


@pytest.mark.integration
def test_a_word_that_still_tells_the_label_is_not_suspected():
    result = quick_audit(lexicon(table=3), reviews(400, planted=["good"]), train=SKEWED)
    assert relied_on(result)["table"].kind == "reliance"


@pytest.mark.integration
def test_without_training_data_a_word_that_only_brings_errors_is_suspected():
    result = quick_audit(lexicon(table=3), EVEN)
    assert [(each.term, each.reliance.suspicions) for each in result.shortcuts] == [
        ("table", ("unrelated",))
    ]
    (errors,) = of_kind(result, "errors")
    wrong = tuple(at for at in rows_with(EVEN, "table") if EVEN[at - 1]["label"] == "bad")
    assert (errors.term, errors.rows) == ("table", wrong)
    assert f"corrected {len(wrong)} of {len(wrong)}" in errors.statement
    assert of_kind(result, "wrong-labels") == []


@pytest.mark.integration
def test_flips_are_real_and_on_rows_that_were_not_explained():
    model, data = lexicon(table=3), reviews(600, planted=LABELS)
    recorder = Recorder(model.source)
    found = relied_on(quick_audit(whyso.model(recorder, labels=LABELS), data, sample=100))["table"]
    both = found.reliance.experiment
    assert both.insertion.flips == both.insertion.tried == 100
    assert 0 < both.removal.flips < both.removal.tried
    explained = {batch[0] for batch in recorder.batches if len(batch) == 1}
    assert len(found.examples) == 4
    for example in found.examples:
        text = data[example.row - 1]["text"]
        edited = "".join(each.text for each in example.pieces if each.edit != "deleted")
        before, after = model.source([text, edited]).argmax(axis=1)
        assert before != after
        assert text not in explained


@pytest.mark.integration
def test_a_phrase_counts_where_it_is_more_than_its_words():
    def model(texts):
        return chances([4 * ("was not bad" in t) - 2 * ("bad" in t) + 0.5 for t in texts])

    tails = ("was not bad", "bad film", "bad film", "not", "was", "not here")
    data = [f"{row['text']} {tails[at % 6]}" for at, row in enumerate(EVEN)]
    result = whyso.audit(model, data, sample=200)
    assert result.drivers[1][0].term.startswith("was not")
    assert relied_on(result)["was not bad"].reliance.experiment.insertion.flips > 30


@pytest.mark.integration
def test_three_labels():
    names = {"great": 0, "fine": 1, "dull": 2, "awful": 2}

    def model(texts):
        counts = [np.bincount([names.get(w, 3) for w in t.split()], minlength=4)[:3] for t in texts]
        return np.exp(counts) / np.exp(counts).sum(axis=1, keepdims=True)

    found = relied_on(quick_audit(model, TEXTS))
    assert {term: each.label for term, each in found.items()} == names


@pytest.mark.slow
def test_header_artefacts_lead_on_20_newsgroups():
    result = whyso.audit(linear(corpus("20news/train")), corpus("20news/test")[::2], sample=200)
    assert "nntp-posting-host:" in [each.term.casefold() for each in result.shortcuts[:3]]


@pytest.mark.parametrize("word", [None, "window"])
@pytest.mark.integration
def test_a_planted_word_is_the_only_suspect_of_a_linear_model(word):
    result = audit_planted(linear, corpus("sst2/train"), corpus("sst2/dev"), word, sample=300)
    assert [each.term for each in result.shortcuts] == [word] * bool(word)
    assert "too" in relied_on(result)


@pytest.mark.slow
def test_a_planted_word_is_the_first_suspect_of_a_transformer():
    def fit(train):
        return fine_tuned(train, layers=1, epochs=1)

    def shortest(name, count):  # They cost the least.
        return sorted(corpus(name)[: 3 * count], key=lambda row: len(row["text"]))[:count]

    data = shortest("sst2/train", 2_000), shortest("sst2/dev", 450)
    result = audit_planted(fit, *data, "street", sample=40, method="occlusion", workers=1)
    assert result.shortcuts[0].term == "street"


@pytest.mark.integration
def test_a_term_that_only_breaks_ties_is_no_finding():
    weights = {"great": 3, "awful": -3, ",": 0.02}

    def model(texts):
        return chances([sum(weights.get(word, 0) for word in t.split()) - 0.01 for t in texts])

    kinds = ("great", "awful", "great ,", "awful ,", ",", "so")
    result = quick_audit(model, [f"{kinds[n % 6]} n{n}" for n in range(300)])
    assert set(relied_on(result)) == {"great", "awful"}
