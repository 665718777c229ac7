import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whyso
from tests.citations.support import (
    ANSWER,
    OPENED,
    QUESTION,
    SOURCES,
    SPANS,
    by_rule,
    cite,
    cited,
    crates,
    reader,
    rendered,
    years,
)
from tests.support import SAMPLES, codes, damaged
from whyso.citations import support
from whyso.citations.claims import claim_spans

HIDDEN, OTHER = "Turn the brass dial.", "Ring the silver bell."


def counting(model):
    def counted(prompts):
        counted.prompts += prompts
        return model(prompts)

    counted.prompts = []
    return counted


def test_each_claim_gets_its_own_sentence_and_one_from_memory_gets_none():
    model = counting(reader)
    found = cite(model, QUESTION, SOURCES)
    assert (found.answer, found.generated, found.calls) == (ANSWER, True, len(model.prompts))
    assert [*map(cited, found.claims)] == [[OPENED], [SPANS], []]
    assert [each.grounded for each in found.claims] == [True, True, False]
    assert found.claims[2].origin == "memory" and found.claims[2].trust is None
    for claim in found.claims[:2]:
        (own,) = claim.citations
        assert found.answer[slice(*claim.span)] == claim.text and claim.trust.level == "reliable"
        assert SOURCES[own.source][slice(*own.span)] == own.text
        assert (own.without, own.alone, own.weight) == (0, 1, pytest.approx(1, abs=0.05))
    assert all(QUESTION in each for each in model.prompts)


@settings(max_examples=25)
@given(st.integers(2, 120), st.data())
def test_a_cause_that_shares_no_word_with_the_claim_is_found_wherever_it_stands(count, data):
    at, size, seed = (data.draw(st.integers(*x)) for x in ((0, count - 1), (1, 40), (0, 99)))
    sources = crates(count, {at: HIDDEN}, size)
    (claim,) = cite(by_rule(lambda x: HIDDEN in x), "When?", sources, seed=seed).claims
    assert cited(claim) == [HIDDEN] and claim.citations[0].source == at // size


@pytest.mark.parametrize("copies", [[OPENED] * 2, [OPENED] * 4, [OPENED, HIDDEN], [HIDDEN, OTHER]])
def test_sources_that_repeat_each_other_are_all_cited_and_share_the_weight(copies):
    sources = crates(40, zip((3, 31, 17, 24), copies, strict=False))
    model = by_rule(lambda prompt: any(each in prompt for each in copies))
    (claim,) = cite(model, "When?", sources, budget=None if OPENED in copies else 60).claims
    assert sorted(cited(claim)) == sorted(copies)
    for each in claim.citations:
        assert each.is_repeated and (each.without, each.alone) == (1, 1)
        assert each.weight == pytest.approx(1 / len(copies), abs=0.1)


@pytest.mark.parametrize("pair", [(OPENED, HIDDEN), (OTHER, HIDDEN)])
def test_two_sentences_that_work_only_together_are_both_cited(pair):
    model = by_rule(lambda prompt: all(each in prompt for each in pair))
    (claim,) = cite(model, "When?", crates(30, zip((4, 22), pair, strict=True)), budget=60).claims
    assert {*cited(claim)} == {*pair}
    assert {(x.without, x.alone, x.is_repeated) for x in claim.citations} == {(0, 0, False)}


def test_a_sentence_that_says_the_same_and_is_not_used_is_not_cited():
    sources = crates(20, {2: "It opened in 1967.", 15: HIDDEN})
    assert cited(cite(by_rule(lambda x: HIDDEN in x), "When?", sources).claims[0]) == [HIDDEN]


def test_calls_grow_as_the_logarithm_of_the_sentences():
    model = by_rule(lambda prompt: HIDDEN in prompt)
    found = [cite(model, "When?", crates(count, {count // 3: HIDDEN})) for count in (25, 400)]
    assert [cited(each.claims[0]) for each in found] == [[HIDDEN]] * 2
    assert found[1].calls <= found[0].calls + 4 * 4


@settings(max_examples=25)
@given(st.integers(4, 60), st.integers(1, 30))
def test_the_budget_is_kept_or_refused(budget, count):
    model = counting(reader)
    try:
        found = cite(model, QUESTION, [*SOURCES, *crates(count)], budget=budget)
    except whyso.BudgetError:
        assert budget < 20
    else:
        assert found.calls == len(model.prompts) and cited(found.claims[0]) == [OPENED]
    assert len(model.prompts) <= budget


def test_the_seed_fixes_the_result():
    sources = [*SOURCES, *crates(20)]
    assert cite(reader, QUESTION, sources, seed=3) == cite(reader, QUESTION, sources, seed=3)


def test_a_model_that_answers_at_random_is_not_relied_on():
    replies = iter(["It opened in 1967."] * 2 + ["No idea."] * 99)
    found = cite(lambda prompts: [next(replies) for _ in prompts], "When?", SOURCES)
    assert "random-model" in codes(found) and found.claims[0].trust.level == "unreliable"


def test_a_false_figure_stands_out_and_a_true_one_is_supported():
    answer = "It opened in 1999. It is 410 metres long."
    false, true = cite(reader, QUESTION, SOURCES, answer, entailment=years).claims
    assert (false.grounded, false.is_contradicted, false.nearest[0].text) == (False, True, OPENED)
    assert [answer[slice(*span)] for span in false.unsourced] == ["1999"]
    assert (true.grounded, true.support.relation) == (True, "supports")


def test_a_misread_source_is_cited_and_contradicts():
    model = by_rule(lambda prompt: OPENED in prompt, "1976")
    (claim,) = cite(model, "When was it opened?", SOURCES, entailment=years).claims
    assert cited(claim) == [OPENED] and claim.is_contradicted


def test_the_rest_works_where_the_default_entailment_model_cannot_be_had(monkeypatch, tmp_path):
    monkeypatch.setattr(support, "DEFAULT_ENTAILMENT", str(tmp_path / "missing"))
    found = whyso.cite(reader, QUESTION, SOURCES)
    assert "support-unchecked" in codes(found) and found.entailment is None
    assert found.claims == cite(reader, QUESTION, SOURCES).claims


def test_a_model_that_tells_no_entailment_is_refused_before_any_call():
    model = counting(reader)
    with pytest.raises(whyso.ModelError, match='"entailment"'):
        cite(model, QUESTION, SOURCES, entailment=lambda pairs: [[0.4, 0.6]] * len(pairs))
    assert not model.prompts


class Passage:
    page_content = f"{OPENED} {SPANS}"


@pytest.mark.parametrize(
    ("sources", "key"),
    [
        (SOURCES[0], 0),
        (np.array(SOURCES[::-1]), 1),
        ({"wiki": SOURCES[0], "empty": ""}, "wiki"),
        ({np.int64(7): SOURCES[0]}, 7),
        ([{"title": "Orla", "text": SOURCES[0], "score": 0.3}], 0),
        (iter(["No.", Passage()]), 1),
    ],
)
def test_sources_come_as_retrievers_give_them(sources, key):
    own = cite(reader, QUESTION, sources).claims[0].citations[0]
    assert (own.source, own.text) == (key, OPENED)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((reader, QUESTION), whyso.InputError, "Give the sources"),
        ((reader, " ", SOURCES), whyso.InputError, "question must"),
        ((reader, QUESTION, []), whyso.InputError, "nothing to cite"),
        ((reader, QUESTION, [3]), whyso.InputError, "source 0"),
        ((reader, QUESTION, SOURCES, " "), whyso.InputError, "answer must"),
        ((reader, QUESTION, ["It is old. " * 5001]), whyso.InputError, "limit is 5,000"),
        ((reader, QUESTION, SOURCES, "Go on. " * 201), whyso.InputError, "limit is 200"),
        ((lambda texts: [0.5] * len(texts), QUESTION, SOURCES), whyso.ModelError, "replies"),
        ((lambda text: "Yes", QUESTION, SOURCES), whyso.ModelError, "list of prompts"),
        (
            (whyso.model(reader, labels=["a", "b"]), QUESTION, SOURCES),
            whyso.ModelError,
            "no answer",
        ),
    ],
)
def test_what_cannot_be_cited_is_refused_with_its_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        cite(*arguments)


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        ("1967", ["1967"]),
        (
            "Sure! Here it is:\n1. It is old; it is grey.\n- Yes [2].",
            ["It is old;", "it is grey.", "Yes [2]."],
        ),
        ("I don't know. Is it old?", []),
        ("The sources do not say, but it is old.", ["The sources do not say, but it is old."]),
        ("桥很旧。它很长。", ["桥很旧。", "它很长。"]),
    ],
)
def test_an_answer_is_cut_into_what_it_asserts(answer, claims):
    assert [answer[start:end] for start, end in claim_spans(answer)] == claims


def test_an_answer_without_a_claim_has_a_report():
    found = cite(reader, QUESTION, SOURCES, "I do not know.")
    assert found.claims == () and "makes no claim" in rendered(found, "txt")


def test_it_is_saved_and_opened_whole(tmp_path):
    found = cite(reader, QUESTION, dict(zip("ab", SOURCES, strict=True)), entailment=years)
    found.save(tmp_path / "cited.json")
    assert whyso.load(tmp_path / "cited.json") == found
    assert found.to_frame().sentence.tolist()[:2] == [OPENED, SPANS]


def test_the_stored_samples_open():
    found, log = (whyso.load(SAMPLES / f"{name}-v1.json") for name in ("citations", "citation-log"))
    assert [*map(cited, found.claims)] == [[OPENED], [SPANS], []]
    assert (log.passed, len(log.failures), log.ungrounded.rows) == (False, 1, 3)


@given(st.sampled_from(["citations", "citation-log"]), st.data())
def test_a_damaged_file_is_refused_or_shown(tmp_path_factory, name, data):
    path = tmp_path_factory.getbasetemp() / "damaged-citations.json"
    path.write_text(damaged(SAMPLES / f"{name}-v1.json", data))
    try:
        found = whyso.load(path)
    except whyso.FileError:
        return
    assert all("\x1b" not in rendered(found, format) for format in ("txt", "html"))


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        (
            "It is old.[2] It is grey [Source: a, p. 3].",
            ["It is old.", "It is grey [Source: a, p. 3]."],
        ),
        ("**Facts**\n\n- Old\n- Grey\n\n**Sources:**\n[1] Guide\n- a.pdf", ["Old", "Grey"]),
        ("**Paris**\n\nSources:\n- Coal", ["**Paris**", "Coal"]),
        ("| Name | Year |\r\n|---|---|\r\n| Orla | 1967 |", ["| Orla | 1967 |"]),
        ('```json\n{"year": 1967}\n```', ['{"year": 1967}']),
        ("Thanks for asking, it opened in 1999.", ["Thanks for asking, it opened in 1999."]),
        ("I don't know why, it closed.", ["I don't know why, it closed."]),
        ("متى افتتح؟", []),
    ],
)
def test_markdown_is_no_claim_and_a_courtesy_hides_none(answer, claims):
    assert [answer[start:end] for start, end in claim_spans(answer)] == claims


@pytest.mark.parametrize("mark", ["(Source 1)", "[doc2]", "[3](https://a.example/b4)"])
def test_the_answers_own_references_need_no_source(mark):
    (claim,) = cite(reader, QUESTION, SOURCES, f"It opened in 1967 {mark}.").claims
    assert cited(claim) == [OPENED]


@pytest.mark.parametrize(("said", "held"), [("410m", "410 metres"), ("12.5", "12.50")])
def test_a_number_may_be_written_otherwise(said, held):
    model = by_rule(lambda prompt: held in prompt, f"Its size is {held}.")
    sources = ["It is grey.", f"Its size is {held}."]
    assert cite(model, "What?", sources, f"Its size is {said}.").claims[0].grounded
