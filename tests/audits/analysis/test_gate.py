"""The gate passes only on what it tested."""

from contextlib import suppress

import pytest

import whyso
from tests.audits.helpers import (
    EVEN,
    LABELS,
    SKEWED,
    TEXTS,
    Plain,
    by_north,
    gate,
    lexicon,
    of_kind,
    quick_audit,
    relied_on,
    reviews,
    rows_with,
)
from tests.support import chances, codes
from whyso.core.model import Coverage
from whyso.data.examples import Example
from whyso.data.reason_files import encode_reason_file, read_reason_file
from whyso.units.reasons import entry_for_term


class Truncating(Plain):
    def score(self, inputs):
        return super().score([text[:10] for text in inputs])

    def coverage(self, document):
        return Coverage({"text": (0, 10)} if len(document.input) > 10 else {})


def holding(part):
    return lambda texts: [[0.1, 0.9] if part in text else [0.9, 0.1] for text in texts]


def passes(part, data, reasons):
    return whyso.audit(
        holding(part), data, poor_reasons=reasons, limit=0, method="occlusion"
    ).passed


@pytest.mark.parametrize("options", [{}, {"sample": 5}, {"errors_only": True, "sample": 5}])
@pytest.mark.integration
def test_the_limit_counts_the_decisions_that_explain_flags(options):
    model = lexicon(table=3)
    own = whyso.explain_many(model, TEXTS, method="occlusion", poor_reasons=["table"])
    resting = tuple(at for at, why in enumerate(own, 1) if not why.poor_reasons.survives)
    for limit, passed in ((len(resting) / 400, True), ((len(resting) - 1) / 400, False)):
        result = quick_audit(model, EVEN, poor_reasons=["table", "tabel"], limit=limit, **options)
        assert (result.findings[0].rows, result.passed) == (resting, passed)
    assert "absent-reason" in codes(result)


@pytest.mark.integration
def test_what_cannot_be_tested_counts_against_the_limit():
    def model(texts):
        return chances([1 / ("table" in text or "n0x" not in text) for text in texts])

    data = [text for text in TEXTS if "table" in text] + [row["text"] for row in SKEWED[:20]]
    result = quick_audit(model, data, poor_reasons=["table"], limit=0.1)
    assert (result.gate.resting, result.passed) == (0, False)
    assert result.gate.untested == len(rows_with(EVEN, "table"))


@pytest.mark.integration
def test_rows_without_a_decision_do_not_dilute_the_limit():
    def scores(texts):
        return lexicon(table=3).source([text if "great" not in text else 1 / 0 for text in texts])

    result = quick_audit(scores, TEXTS, poor_reasons=["table"])
    gone = {*rows_with(EVEN, "great")} - {*rows_with(EVEN, "table")}
    assert result.gate.decisions == 400 - len(gone)
    assert "many-failures" in codes(result)


@pytest.mark.parametrize("entry", ["north, south", "- north", "1. north", '"north"'])
@pytest.mark.integration
def test_a_typed_list_fails_the_model_that_the_clean_list_fails(entry):
    assert gate(reasons=["post", entry]).gate == gate(reasons=["post", "north"]).gate
    assert not gate(reasons=["post", entry]).passed


@pytest.mark.parametrize(
    "entry", ["north south", "north/south", "Regions: north", "#north", '"north, south"']
)
@pytest.mark.integration
def test_an_entry_that_no_row_holds_is_refused_where_its_words_would_fail(entry):
    with pytest.raises(whyso.SettingError, match=r"with 'north' listed.*\(phrase\)"):
        gate(reasons=["post", entry])
    assert gate(reasons=["post", f"{entry} (phrase)"]).passed


def test_a_groups_word_or_one_with_a_full_stop_is_doubted_too():
    for reasons in (["north."], whyso.PoorReasons(groups="post, north (region)")):
        with pytest.raises(whyso.SettingError, match="with 'north' listed"):
            gate(
                lambda texts: by_north([t[:10] for t in texts]),
                ["from north", "from west, by post, north."],
                reasons,
            )


def test_a_reason_that_no_row_holds_passes_where_no_reading_of_it_would_fail():
    result = gate(reasons=["post", "south", "west end"])
    assert result.passed
    assert "absent-reason" in codes(result)


def test_a_row_that_cannot_be_read_counts_if_it_may_hold_a_reason(tmp_path):
    (path := tmp_path / "d.csv").write_text("text,label\nby post,0\nfrom west,0\nwell, north,1\n")
    for reasons in (["post", "north"], ["north"]):
        result = gate(data=path, reasons=reasons)
        assert (result.gate.decisions, result.gate.untested, result.passed) == (3, 1, False)
    assert "1 could not be read" in result.findings[0].statement


@pytest.mark.parametrize(
    ("row", "untested"),
    [
        ("north \ud800", 1),
        ("west \ud800", 0),
        ("x " * 500_000 + "north", 1),
        ({"text": ["from", "north"]}, 1),
        ("", 0),
        ({"text": None}, 0),
    ],
    ids=range(6),
)
@pytest.mark.integration
def test_a_row_that_is_refused_counts_only_if_it_holds_a_reason(row, untested):
    result = gate(data=["by post", "from west", row], reasons=["post", "north"])
    assert (result.gate.untested, result.passed) == (untested, not untested)


def test_a_blank_row_holds_no_pattern_and_no_field():
    data = [{"text": "by 5", "label": 0}, {"text": "", "label": 1}]
    reasons = whyso.PoorReasons(patterns=r"\d", fields="text")
    assert gate(data=data, reasons=reasons).passed


def test_a_row_whose_content_is_unknown_counts():
    data = [Example("a", "by post"), Example("b", fault="it is not JSON")]
    assert gate(data=data, reasons=["post"]).gate.untested == 1


def test_a_reason_only_past_the_models_limit_is_untested():
    data = ["by post and then north", "post, and then by post", "from west"]
    result = gate(Truncating(by_north), data, ["post", "north"])
    assert (result.gate.resting, result.gate.untested) == (0, 1)
    assert "past the model's limit" in result.findings[0].statement
    assert "absent-reason" not in codes(result)


@pytest.mark.integration
def test_rows_outside_the_sample_do_not_dilute_the_limit_unless_they_are_decisions():
    def model(texts):
        return by_north([text if "odd" not in text else 1 / 0 for text in texts])

    data = [*(f"{'odd' if n % 50 == 0 else 'even'} {n}" for n in range(1, 1_300)), "from north"]
    result = gate(model, data, limit=0.1, sample=3)
    assert result.gate.decisions == sum("odd" not in text for text in data)


def test_the_finding_tells_the_share_of_the_rows_that_hold_a_reason():
    data = [f"{'she' if n < 3 else 'one'} wrote {n}" for n in range(200)]
    reasons = whyso.PoorReasons(groups=[("he", "she")])
    result = gate(lambda ts: chances([2 * ("she" in t) - 1 for t in ts]), data, reasons, sample=3)
    assert "3 of 200 decisions (1.5%)" in result.findings[0].statement
    assert "3 of the 3 rows that hold it" in result.findings[0].statement


@pytest.mark.integration
def test_a_model_that_lists_its_labels_by_score_is_read_by_name():
    def ranked(texts):
        return [
            dict(sorted(zip(LABELS, row, strict=True), key=lambda pair: -pair[1]))
            for row in lexicon(table=3).source(texts).tolist()
        ]

    data = reviews(140, planted=LABELS)
    own, plain = (gate(m, data, ["table"]) for m in (ranked, lexicon(table=3)))
    assert (own.accuracy, own.gate) == (plain.accuracy, plain.gate)


@pytest.mark.parametrize(
    ("mark", "trigger", "term"),
    [
        ("<> https://h{0}.example/{0}", "https://h", "a link"),
        ("<> u{0}@h{0}.example", "@", "an e-mail address"),
        ("<> <br /> {0}", "<br />", "<br>"),
        ("From: n{0}\nX-Mailer: m{0}\n\n<>", "X-Mailer: m", "X-Mailer:"),
        ("<> {0} !!!", " !!!", "!!!"),
    ],
)
@pytest.mark.integration
def test_a_marked_finding_fails_the_gate_on_just_its_rows(tmp_path, mark, trigger, term):
    def model(texts):
        return chances([3 * (trigger in text) - 1 for text in texts])

    # The other rows hold the terms' names, which are not the terms.
    data = [
        mark.format(at).replace("<>", row["text"])
        if at % 3 == 0
        else f"{row['text']} a link, x-mailer: so!!!!" + " not" * (at % 2)
        for at, row in enumerate(reviews(90))
    ]
    whyso.audit(model, data, budget=60, out=tmp_path)
    finding = relied_on(whyso.load(tmp_path / "summary.json"))[term]
    (tmp_path / "list.txt").write_bytes(
        encode_reason_file([entry_for_term(finding.term, finding.reliance.kind)])
    )
    (found,) = of_kind(
        gate(model, data, read_reason_file(tmp_path / "list.txt"), sample=2), "poor-reasons"
    )
    assert found.rows == finding.rows == tuple(range(1, 91, 3))
    assert "30 of the 30 rows" in found.statement
    assert gate(model, data, [term], sample=2).findings[0].rows == finding.rows


def test_a_marked_finding_of_a_pair_is_tested_in_its_own_text():
    data = [("great", "fine"), ("fine", "great"), ("dull", "dull")]
    result = gate(lambda pairs: by_north([""] * len(pairs)), data, ["great (text 2)"])
    assert "0 of the 1 row that holds it" in result.findings[0].statement


@pytest.mark.parametrize(
    ("entry", "part"),
    [(";D", ";"), ("3,5", ","), ("1. FC Köln", "1."), ("*sigh*", "*"), ("서울", "서울")],
)
def test_an_entry_is_tested_as_it_was_typed(entry, part):
    assert not passes(part, [f"by post {entry}{'에서' * (entry == '서울')}", "from west"], [entry])


@pytest.mark.parametrize("entry", ["_north_", "region:north", "north_south", r"\bnorth\b"])
@pytest.mark.integration
def test_a_decorated_entry_never_passes(entry):
    with suppress(whyso.SettingError):
        assert not passes("north", ["from north", "by post"], ["post", entry])


def test_a_text_in_the_wrong_cell_counts_against_the_limit(tmp_path):
    (tmp_path / "d.csv").write_text("text,label\nby post,0\nfrom west,0\n,from north\n")
    assert not passes("north", tmp_path / "d.csv", ["north", "post"])
