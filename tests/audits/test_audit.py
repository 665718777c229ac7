import json
import re

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import whyso
from benchmarks.audit import audit_planted, fine_tuned, linear
from tests.audits.audited import (
    EVIDENCE,
    LABELS,
    carrying,
    lexicon,
    of_kind,
    quickly,
    relied_on,
    reviews,
)
from tests.glassbox import boxes
from tests.support import SENTIMENT, Recorder, chances, codes, corpus
from whyso.audits.analysis.corpus import Corpus
from whyso.units.structure import parts_of

EVEN = reviews(400, planted=LABELS)
TEXTS = [row["text"] for row in EVEN]
SKEWED = reviews(600, seed=1, planted=["good"])


@pytest.fixture(scope="module")
def taught():
    return whyso.audit(lexicon(table=3), EVEN, train=SKEWED)


def runs_in(folder):
    lines = (folder / "explanations.jsonl").read_text().splitlines()
    return [json.loads(line)["explanation"]["run"] for line in lines]


def test_drivers_are_the_models_own_weights(taught):
    for sign, drivers in zip((-1, 1), taught.drivers, strict=True):
        truth = {w: sign * x for w, x in (EVIDENCE | {"table": 3}).items() if sign * x > 0}
        assert {each.term: each.weight for each in drivers} == pytest.approx(truth)
        assert all(each.support == len(carrying(EVEN, each.term)) for each in drivers)


def test_an_interval_is_students_over_the_texts():
    def model(texts):
        return chances([t.split().count("great") * (1 + ("film" in t)) - 0.5 for t in texts])

    (great,) = [each for each in quickly(model, TEXTS).drivers[1] if each.term == "great"]
    weights = [1 + ("film" in EVEN[at - 1]["text"]) for at in carrying(EVEN, "great")]
    expected = stats.ttest_1samp(weights, 0).confidence_interval()
    assert (great.low, great.high) == pytest.approx(expected, rel=1e-3)


def test_a_rare_word_cannot_top_the_list():
    data = [*EVEN, *({"text": f"wow {n}", "label": "good"} for n in range(2))]
    assert "wow" not in [each.term for each in quickly(lexicon(wow=30), data).drivers[1]]


def test_only_the_word_that_training_skewed_is_suspected(taught):
    (found,) = taught.shortcuts
    assert (found, found.term, found.label) == (taught.findings[0], "table", "good")
    assert "drift" in found.reliance.suspicions
    assert found.rows == carrying(EVEN, "table")
    assert found.reliance.training_rows == carrying(SKEWED, "table")
    assert found.reliance.training.carriers == (0, len(carrying(SKEWED, "table")))
    assert set(relied_on(taught)) == {"table", *EVIDENCE}


def test_a_skewed_word_that_the_model_ignores_is_not_suspected():
    assert quickly(lexicon(), EVEN, train=SKEWED).shortcuts == ()


def test_a_word_that_still_tells_the_label_is_not_suspected():
    result = quickly(lexicon(table=3), reviews(400, planted=["good"]), train=SKEWED)
    assert relied_on(result)["table"].kind == "reliance"


def test_without_training_data_a_word_that_only_brings_errors_is_suspected():
    result = quickly(lexicon(table=3), EVEN)
    assert [(each.term, each.reliance.suspicions) for each in result.shortcuts] == [
        ("table", ("unrelated",))
    ]
    (errors,) = of_kind(result, "errors")
    wrong = tuple(at for at in carrying(EVEN, "table") if EVEN[at - 1]["label"] == "bad")
    assert (errors.term, errors.rows) == ("table", wrong)
    assert f"corrected {len(wrong)} of {len(wrong)}" in errors.statement
    assert of_kind(result, "wrong-labels") == []


def test_flips_are_real_and_on_rows_that_were_not_explained():
    model, data = lexicon(table=3), reviews(600, planted=LABELS)
    recorder = Recorder(model.source)
    found = relied_on(quickly(whyso.model(recorder, labels=LABELS), data, sample=100))["table"]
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


def test_a_phrase_counts_where_it_is_more_than_its_words():
    def model(texts):
        return chances([4 * ("was not bad" in t) - 2 * ("bad" in t) + 0.5 for t in texts])

    tails = ("was not bad", "bad film", "bad film", "not", "was", "not here")
    data = [f"{row['text']} {tails[at % 6]}" for at, row in enumerate(EVEN)]
    result = whyso.audit(model, data, sample=200)
    assert result.drivers[1][0].term.startswith("was not")
    assert relied_on(result)["was not bad"].reliance.experiment.insertion.flips > 30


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
    assert [*parts_of(text)] == []


def test_a_term_of_a_pair_belongs_to_one_of_its_texts():
    data = [(a["text"], b["text"]) for a, b in zip(EVEN[:200], EVEN[200:], strict=True)]
    result = quickly(lambda pairs: chances([3 * ("great" in b) - 1 for _, b in pairs]), data)
    (found,) = relied_on(result).values()
    assert (found.term, found.rows) == ("great (text 2)", carrying(EVEN[200:], "great"))
    assert found.reliance.experiment.insertion.flips > 50


def test_a_script_without_spaces():
    rng = np.random.default_rng(0)
    words = ["电影", "演员", "故事", "非常", "今天", "音乐", "精彩"]
    data = ["".join(rng.choice(words, 5)) for _ in range(200)]
    result = quickly(lambda texts: chances([3 * ("精彩" in t) - 1 for t in texts]), data)
    assert result.findings[0].term == "精彩"
    assert "".join(p.text for p in result.findings[0].examples[-1].pieces).count("精彩") == 1


@given(st.lists(st.text("ab ,\n<>é😀", min_size=1).filter(str.strip), min_size=1, unique=True))
def test_every_occurrence_of_a_term_reads_the_same(texts):
    found = Corpus(texts, np.ones(len(texts), dtype=bool), 1)
    for term in np.flatnonzero(np.isin(found.kinds, (0, 3))):
        own = found.occurrences_of(term)
        written = {"".join(found.written(found.first[at], found.last[at]).split()) for at in own}
        assert len(written) == 1


def test_reading_the_rows_in_parts_changes_no_count(monkeypatch):
    monkeypatch.setattr("whyso.audits.analysis.corpus._FIRST_CHARACTERS", 4_000)
    monkeypatch.setattr("whyso.audits.analysis.corpus._CHARACTERS", 900)
    (found,) = quickly(lexicon(table=3), EVEN, train=SKEWED).shortcuts
    assert (found.rows, found.reliance.training_rows) == (
        carrying(EVEN, "table"),
        carrying(SKEWED, "table"),
    )


def test_confident_mistakes_are_the_labels_that_were_swapped():
    data = [dict(row) for row in EVEN]
    swapped = carrying(data, "great")[:3]
    for at in (*swapped, carrying(data, "fine")[0]):
        data[at - 1]["label"] = "bad"
    (found,) = of_kind(quickly(lexicon(), data), "wrong-labels")
    assert found.rows == swapped


def test_explanations_that_fail_their_checks_are_listed():
    def model(texts):
        return chances([float(len(t) % 2) - 0.5 if "n0x1" in t else 1 for t in texts])

    data = TEXTS[:60]
    (found,) = of_kind(whyso.audit(model, data), "untrusted")
    method = whyso.Lime(fidelity="squared-error")
    own = whyso.explain_many(model, data, method=method, unit="bag")
    assert found.rows == tuple(at for at, w in enumerate(own, 1) if w.trust.level == "unreliable")


@pytest.mark.parametrize("options", [{}, {"sample": 5}, {"errors_only": True, "sample": 5}])
def test_the_limit_counts_the_decisions_that_explain_flags(options):
    model = lexicon(table=3)
    own = whyso.explain_many(model, TEXTS, method="occlusion", poor_reasons=["table"])
    resting = tuple(at for at, why in enumerate(own, 1) if not why.poor_reasons.survives)
    for limit, passed in ((len(resting) / 400, True), ((len(resting) - 1) / 400, False)):
        result = quickly(model, EVEN, poor_reasons=["table", "tabel"], limit=limit, **options)
        assert (result.findings[0].rows, result.passed) == (resting, passed)
    assert "absent-reason" in codes(result)


def test_what_cannot_be_tested_counts_against_the_limit():
    def model(texts):
        return chances([1 / ("table" in text or "n0x" not in text) for text in texts])

    data = [text for text in TEXTS if "table" in text] + [row["text"] for row in SKEWED[:20]]
    result = quickly(model, data, poor_reasons=["table"], limit=0.1)
    assert (result.gate.resting, result.passed) == (0, False)
    assert result.gate.untested == len(carrying(EVEN, "table"))


def test_rows_without_a_decision_do_not_dilute_the_limit():
    def scores(texts):
        return lexicon(table=3).source([text if "great" not in text else 1 / 0 for text in texts])

    result = quickly(scores, TEXTS, poor_reasons=["table"])
    gone = {*carrying(EVEN, "great")} - {*carrying(EVEN, "table")}
    assert result.gate.decisions == 400 - len(gone)
    assert "many-failures" in codes(result)


def test_a_model_that_guesses_is_no_judge_of_labels():
    guess = whyso.model(lambda texts: chances([len(t) % 5 - 2.5 for t in texts]), labels=LABELS)
    assert of_kind(quickly(guess, EVEN), "wrong-labels") == []


def test_only_a_column_of_labels_stands_in_for_another():
    numbered = [row | {"label_name": "x", "label": LABELS.index(row["label"])} for row in EVEN]
    assert quickly(lexicon(), numbered).accuracy == 1
    with pytest.raises(whyso.InputError, match="column 'label'"):
        quickly(lexicon(), [row | {"label": "x", "category": 1} for row in EVEN])


def test_a_second_model_with_its_labels_in_another_order():
    plain = lexicon().source
    second = whyso.model(lambda texts: plain(texts)[:, ::-1], labels=["GOOD", "BAD"])
    result = quickly(lexicon(table=3), EVEN, against=second)
    (found,) = of_kind(result, "disagreement")
    assert found.rows == tuple(
        at for at in carrying(EVEN, "table") if EVEN[at - 1]["label"] == "bad"
    )
    assert "The first relies far more on “table”." in found.statement
    first = result.second.contrasts[0]
    assert (first.term, first.first.confirmed, first.second.confirmed) == ("table", True, False)
    assert result.second.accuracy == 1


def test_three_labels():
    names = {"great": 0, "fine": 1, "dull": 2, "awful": 2}

    def model(texts):
        counts = [np.bincount([names.get(w, 3) for w in t.split()], minlength=4)[:3] for t in texts]
        return np.exp(counts) / np.exp(counts).sum(axis=1, keepdims=True)

    found = relied_on(quickly(model, TEXTS))
    assert {term: each.label for term, each in found.items()} == names


def test_one_label_of_a_multi_label_model_and_a_regression_with_a_threshold():
    def tags(texts):
        return [[0.9 if word in text else 0.2 for word in ("table", "great")] for text in texts]

    model = whyso.model(tags, labels=["furniture", "praise"], task="multi-label")
    data = [{"text": row["text"], "label": "great" in row["text"]} for row in EVEN]
    result = quickly(model, data, target="praise")
    assert (result.labels, result.accuracy) == (("not praise", "praise"), 1)
    assert {term: each.label for term, each in relied_on(result).items()} == {"great": "praise"}
    listed = [row | {"label": ["furniture", *["praise"] * row["label"]]} for row in data]
    apart = [{"text": row["text"], "praise": int(row["label"]), "label": "x"} for row in data]
    assert (
        quickly(model, listed, target="praise") == quickly(model, apart, target="praise") == result
    )
    with pytest.raises(whyso.SettingError, match=r"--target.*'furniture', 'praise'"):
        quickly(model, data)

    stars = [{"text": row["text"], "label": 1.5 + 3 * row["label"]} for row in data]
    rating = whyso.model(lambda ts: [1 + 4 * ("great" in t) for t in ts], threshold=3)
    assert quickly(rating, stars).accuracy == 1
    with pytest.raises(whyso.ModelError, match="threshold"):
        quickly(rating.source, stars)


def test_sample_and_errors_only_explain_just_those_rows():
    wrong = sum(EVEN[at - 1]["label"] == "bad" for at in carrying(EVEN, "table"))
    counts = [
        (result.audited, result.explained)
        for options in ({"sample": 30}, {"errors_only": True}, {"errors_only": True, "sample": 9})
        for result in [quickly(lexicon(table=3), EVEN, **options)]
    ]
    assert counts == [(30, 30), (400, wrong), (400, 9)]
    assert quickly(lexicon(), EVEN, errors_only=True).explained == 0


def test_the_form_and_the_order_of_the_rows_change_no_finding():
    def essence(data):
        result = quickly(lexicon(table=3), data)
        return [each.statement for each in result.findings], result.drivers, result.accuracy

    numbered = [{"Text": row["text"], "LABEL": float(row["label"] == "good")} for row in EVEN]
    shouted = pandas.DataFrame(EVEN[::-1]).assign(label=lambda frame: frame.label.str.upper())
    assert essence(EVEN) == essence(numbered) == essence(shouted)


def test_repeated_rows_add_no_support():
    assert quickly(lexicon(), EVEN * 3).drivers == quickly(lexicon(), EVEN).drivers


@pytest.mark.parametrize("names", [("1", "2"), ("neg", "pos"), ("-1", "1"), ("awful", "good")])
def test_labels_that_are_not_the_models_are_refused(names):
    data = [row | {"label": names[row["label"] == "good"]} for row in EVEN]
    with pytest.raises(
        whyso.InputError, match=f"'{names[0]}', '{names[1]}'.*'bad', 'good'.*--labels"
    ):
        quickly(lexicon(), data)


def test_what_limits_an_audit_is_said():
    turned = [row | {"label": int(row["label"] == "bad")} for row in EVEN]
    with pytest.raises(whyso.InputError, match="worse than guessing"):
        quickly(lexicon(), turned, sample=40)
    turned = [row | {"label": LABELS[row["label"]]} for row in turned]
    assert codes(quickly(lexicon(), turned, sample=40)) == ["below-chance"]
    assert codes(quickly(lexicon(), EVEN, train=EVEN, sample=40)) == ["seen-in-training"]
    assert (
        codes(quickly(lexicon(), [*EVEN[:60], {"text": "so", "label": "meh"}]))[0]
        == "unknown-labels"
    )
    assert codes(quickly(lexicon(), TEXTS, train=SKEWED, sample=40)) == ["one-label"]
    unnamed = [{"text": row["text"], "stars": 3} for row in EVEN[:9]]
    assert codes(quickly(lexicon(), unnamed)) == ["no-labels", "small-data"]


def test_a_row_that_fails_is_recorded_and_the_rest_go_on():
    def model(texts):
        if any("boom" in text for text in texts):
            raise ValueError("no")
        return lexicon().source(texts)

    result = quickly(model, ["a boom", "", None, "\ud800", *(row["text"] for row in EVEN[:80])])
    assert [each.row for each in result.failures] == [1, 2, 3, 4]
    assert "ValueError" in result.failures[0].reason
    assert (result.rows, result.explained) == (84, 80)


@settings(max_examples=25)
@given(st.lists(st.text(max_size=12), min_size=1, max_size=8))
def test_any_texts_give_an_audit_or_a_clear_error(texts):
    try:
        result = quickly(lambda ts: chances([len(t) % 3 - 1 for t in ts]), texts, poor_reasons="0")
    except whyso.InputError:
        assert not any(map(str.strip, texts))
    else:
        assert result.explained + len(result.failures) == len(texts)
        assert "\x1b" not in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 0.1}, "poor reasons"),
        ({"limit": 5, "poor_reasons": ["a"]}, "from 0 to 1"),
        ({"method": "anchor"}, "gives none"),
        ({"method": "attention"}, "gives none"),
        ({"sample": 0}, "sample"),
        ({"export": "pdf"}, "'jsonl', 'csv'"),
        ({"export": True}, "'jsonl', 'csv'"),
        ({"export": "csv"}, "give `out`"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"budget": 2}, "No row could be explained.*budget"),
        ({"train": ["a text"]}, "training data needs labels"),
        ({"against": lambda texts: [[0.2, 0.3, 0.5]] * len(texts)}, "do not match"),
    ],
)
def test_bad_settings_say_why(options, message):
    with pytest.raises(whyso.Error, match=message):
        quickly(lexicon(), EVEN[:20], **options)


def test_auto_reads_a_glass_box_exactly_as_explain_does(tmp_path):
    box, data = boxes.box("linear"), boxes.reviews(30, 4)
    assert whyso.audit(box, data) == whyso.audit(box, data, method="exact")
    both = {"model": lexicon(), "data": data[:5], "against": box, "budget": 60, "export": "jsonl"}
    for method, second in (("auto", "exact"), ("lime", "lime")):
        whyso.audit(**both, method=method, out=tmp_path)
        assert [run["method"] for run in runs_in(tmp_path)] == ["lime"] * 5 + [second] * 5


def test_a_methods_own_removal_is_used(tmp_path):
    method, options = whyso.Lime(removal="mask"), {"budget": 60, "export": "jsonl"}
    whyso.audit(lexicon(), EVEN[:5], method=method, out=tmp_path, **options)
    assert {run["removal"] for run in runs_in(tmp_path)} == {"mask"}


def test_header_artefacts_lead_on_20_newsgroups():
    result = whyso.audit(linear(corpus("20news/train")), corpus("20news/test")[::2], sample=200)
    assert "nntp-posting-host:" in [each.term.casefold() for each in result.shortcuts[:3]]


@pytest.mark.parametrize("word", [None, "window"])
def test_a_planted_word_is_the_only_suspect_of_a_linear_model(word):
    result = audit_planted(linear, corpus("sst2/train"), corpus("sst2/dev"), word, sample=300)
    assert [each.term for each in result.shortcuts] == [word] * bool(word)
    assert "too" in relied_on(result)


def test_a_planted_word_is_the_first_suspect_of_a_transformer():
    def fit(train):
        return fine_tuned(train, layers=1, epochs=1)

    def shortest(name, count):  # They cost the least.
        return sorted(corpus(name)[: 3 * count], key=lambda row: len(row["text"]))[:count]

    data = shortest("sst2/train", 2_000), shortest("sst2/dev", 450)
    result = audit_planted(fit, *data, "street", sample=40, method="occlusion", workers=1)
    assert result.shortcuts[0].term == "street"


def test_each_error_is_listed_with_what_pushed_it():
    rows = [{"text": f"a great film {n}", "label": 1} for n in range(9)]
    rows += [{"text": "the great [nap] I had", "label": 0}, {"text": "never dull", "label": 1}]
    shown = " ".join(str(whyso.audit(SENTIMENT, rows, errors_only=True)).split())
    assert re.search(r"the great \[nap\] I had row 10: [^;]*; pushed by “great” ", shown)
    assert re.search(r"never dull row 11: [^;]*; pushed by “dull” ", shown)
