"""Judges that reason first or answer in JSON, and the swap of a pairwise judge's candidates."""

import json

import pytest
from scipy import stats

import whyso
from tests import tiny
from tests.cli.running import run
from tests.models.language.test_prompted import scripted_model
from tests.servers import language_model, prompt_of, scripted
from tests.support import by_text, codes, rendered

TEXT, LABELS = "Paris is big", ["fail", "pass"]
PAIR = {"question": "Where?", "answer_a": "in Paris", "answer_b": "in Rome"}


def reasoned(text):
    verdict = "pass" if "Paris" in text else "fail"
    return f"It could pass or fail.\n```json\n{json.dumps({'result': {'verdict': verdict}})}\n```"


def replies(texts):
    return [*map(reasoned, texts)]


def pairwise(decide, fields=("answer_a", "answer_b"), labels=("A", "B", "tie"), **options):
    """A judge that writes the label at the position which `decide` gives."""

    def judge(rows):
        return [f"So: [[{labels[decide(*(row[x] for x in fields))]}]]" for row in rows]

    return whyso.model(judge, verdict=r"\[\[(.+)\]\]", labels=labels, **options)


def fair(a, b):
    return 2 if ("Paris" in a) == ("Paris" in b) else int("Paris" in b)


def test_a_function_of_replies_is_explained_by_its_verdicts():
    judge = whyso.model(replies, verdict="result.verdict", labels=LABELS)
    both = whyso.compare(judge, TEXT, methods=["shapley", "counterfactual"])
    why, change = both.explanations.values()
    assert by_text(why) == pytest.approx({"Paris": 1, "is": 0, "big": 0}, abs=1e-9)
    assert (why.target, why.scale, codes(why)) == ("pass", "probability", ["compared-outputs"])
    assert why.model.verdict == "the key 'result.verdict'"
    assert change.edited() == "is big"


def test_grades_and_booleans_need_no_labels():
    def judge(prompts):
        assert all(prompt.startswith("Rate: ") for prompt in prompts)
        grades = (1 + 3 * ("Paris" in x) + 0.5 * ("big" in x) for x in prompts)
        return [json.dumps({"grade": x, "ok": x > 3}) for x in grades]

    graded = whyso.model(judge, template="Rate: {text}", verdict="grade", threshold=3)
    why = whyso.explain(graded, TEXT, method="shapley")
    assert why.prediction == {"the grade": 4.5}
    assert why.weights == pytest.approx([3, 0, 0.5], abs=1e-9)
    assert whyso.explain(graded, TEXT, method="counterfactual").edited() == "is big"
    why = whyso.explain(whyso.model(judge, template="Rate: {text}", verdict="ok"), TEXT)
    assert (why.target, why.top(1)[0].text) == (True, "Paris")


def test_an_edit_without_a_verdict_stops_the_run():
    def judge(texts):
        return [reasoned(text) if "big" in text else "Too short to say." for text in texts]

    with pytest.raises(whyso.ModelError, match=r"no answer for 'Paris is'.*Too short"):
        whyso.explain(
            whyso.model(judge, verdict="result.verdict", labels=LABELS), TEXT, method="occlusion"
        )


def test_the_default_reading_names_the_option():
    with pytest.raises(whyso.ModelError, match="verdict="):
        whyso.explain(whyso.model(replies, labels=LABELS), TEXT)
    with scripted(language_model(lambda _: "It could pass or fail, I think")) as server:
        judge = whyso.model(f"{server.url}/chat/completions", template="{text}", labels=LABELS)
        with pytest.raises(whyso.ModelError, match="verdict="):
            whyso.explain(judge, TEXT)


def test_a_model_of_scores_refuses_it():
    for source in ("http://127.0.0.1:9/rerank", tiny.tiny("bert")):
        with pytest.raises(whyso.SettingError, match="verdict is for a model that writes"):
            whyso.model(source, verdict="grade")


@pytest.mark.parametrize("route", ["chat/completions", "completions"])
def test_a_hosted_judge_writes_each_rationale_anew(route):
    with scripted(language_model(reasoned)) as server:
        options = {"template": "Judge: {text}", "verdict": "result.verdict", "labels": LABELS}
        judge = whyso.model(f"{server.url}/v1/{route}", **options)
        why = whyso.explain(judge, TEXT, method="occlusion")
    assert why.weights.tolist() == [1, 0, 0]
    assert not any("could" in prompt_of(x.body) or x.body.get("logprobs") for x in server.requests)


def test_a_cut_reply_has_no_verdict():
    with scripted(language_model(lambda _: "[[pass]]| or| rather| [[fail]]")) as server:
        options = {"verdict": r"\[\[(\w+)", "labels": LABELS, "max_tokens": 2}
        with pytest.raises(whyso.ModelError, match="Raise max_tokens"):
            whyso.explain(whyso.model(f"{server.url}/chat/completions", **options), TEXT)


def test_a_local_judge_is_read_after_its_reasoning():
    def verdict_of(text, verdict, **options):
        options |= {"verdict": verdict, "labels": ["bad", "good"], "template": "{text} ?"}
        return whyso.model(scripted_model(), **options).score([text]).scores.tolist()

    assert verdict_of("thinks soup", "(good|bad)") == [[0, 1]]
    assert verdict_of("wavers soup", r"Verdict : (\w+)") == [[1, 0]]
    with pytest.raises(whyso.ModelError, match="several verdicts"):
        verdict_of("wavers soup", "(good|bad)")
    with pytest.raises(whyso.ModelError, match="had not finished"):
        verdict_of("wavers soup", "(good|bad)", max_tokens=2)


@pytest.mark.parametrize(
    ("decide", "after", "same_winner", "said"),
    [
        (fair, "B", True, "“B”, so the winner does not change"),
        (lambda a, b: 0, "A", False, "“A” again, which is then the other candidate"),
        (lambda a, b: 2, "tie", True, "“tie” again, still a tie"),
        (lambda a, b: 0 if "Paris" in a else 2, "tie", False, "“tie”, so the winner changes"),
    ],
)
def test_a_label_names_a_place(decide, after, same_winner, said, tmp_path):
    why = whyso.explain(pairwise(decide), PAIR, method="occlusion")
    assert (why.swap.after, why.swap.same_winner) == (after, same_winner)
    assert ("position-bias" in codes(why)) != same_winner
    why.save(tmp_path / "why.json")
    loaded = whyso.load(tmp_path / "why.json")
    assert loaded.swap == why.swap
    assert all(said in rendered(loaded, format).decode() for format in ("html", "text", "csv"))


@pytest.mark.parametrize(
    ("fields", "labels", "is_found"),
    [
        (("response1", "response2"), (1, 2), True),
        (("firstAnswer", "secondAnswer"), ("first", "second", "both bad"), True),
        (("a", "b"), ("Model A", "Model B", "C"), True),
        (("sentence1", "sentence2"), (1, 2), False),
        (("answer_1", "answer_2"), (0, 1, 2), False),
        (("answer_a", "answer_b"), ("yes", "no"), False),
        (("answer_a", "answer_b"), ("A", "B", "unsafe"), False),
        (("option_a", "option_b", "option_c"), ("A", "B", "C"), False),
        (("answer_a", "answer_b", "context_a", "context_b"), ("A", "B"), False),
    ],
)
def test_only_certain_names_are_swapped(fields, labels, is_found):
    judge = pairwise(lambda a, b: 0, fields[:2], labels)
    why = whyso.explain(judge, {name: f"on {name}" for name in fields}, method="occlusion")
    assert (why.swap and why.swap.fields) == (fields if is_found else None)


def test_candidates_can_be_named_or_turned_off():
    named = {"A>>B": 0, "A>B": 0, "B>A": 1}
    judge = pairwise(lambda a, b: 2 * ("Paris" in b), (0, 1), (*named, "A=B"), pairwise=named)
    swap = whyso.explain(judge, ("Paris", "Rome")).swap
    assert (swap.before, swap.after, swap.same_winner) == ("A>>B", "B>A", True)
    assert whyso.explain(pairwise(fair, pairwise={}), PAIR).swap is None
    with pytest.raises(whyso.InputError, match="no field 'old'"):
        whyso.explain(pairwise(fair, pairwise={"A": "old", "B": "new"}), PAIR)
    with pytest.raises(whyso.SettingError, match="two fields"):
        pairwise(fair, pairwise={"A": "answer_a"})


def test_the_swap_of_a_model_of_scores_keeps_to_the_budget():
    seen = []

    def judge(rows):
        seen.extend(rows)
        return [
            {"A": 0.9, "B": 0.1} if "in" in x["answer_a"] else {"A": 0.4, "B": 0.6} for x in rows
        ]

    why = whyso.explain(judge, PAIR, budget=30)
    assert why.calls == len(seen) <= 30
    assert (why.swap.scores, why.swap.same_winner) == ((0.9, 0.1), False)


def test_an_audit_gives_the_rate_of_flips(tmp_path):
    answers = [("in Paris", "in Rome"), ("in Oslo", "in Paris"), ("in Oslo", "in Rome")]
    rows = [{"answer_a": f"{a} {n}", "answer_b": b} for n in range(4) for a, b in answers]
    judge = pairwise(lambda a, b: fair(a, b) % 2)  # It gives every tie to the first.
    audit = whyso.audit(judge, rows, fields=[*rows[0]], method="occlusion", out=tmp_path)
    rate, interval = audit.swap_flips, stats.binomtest(4, 12).proportion_ci(method="wilson")
    assert (rate.value, rate.low, rate.high, rate.rows) == pytest.approx((1 / 3, *interval, 12))
    (finding,) = (each for each in audit.findings if each.kind == "position-bias")
    assert finding.rows == (3, 6, 9, 12)
    assert "A both times in 4" in finding.statement
    assert whyso.load(tmp_path / "summary.json").swap_flips == rate


def test_the_command_line(tmp_path):
    (tmp_path / "read.py").write_text("def last(reply):\n    return reply.split()[-1]\n")
    messages = json.dumps([{"role": "system", "content": "A: {old} B: {new}"}])
    with scripted(language_model(lambda x: f"Well. {'AB'[x.endswith('Paris')]}")) as server:
        status, out, error = run(
            *("--field", "old=Rome", "--field", "new=Paris", "--format", "json"),
            *("--model", f"{server.url}/chat/completions", "--template", messages),
            *("--labels", "A,B", "--verdict", f"{tmp_path}/read.py:last"),
            *("--pairwise", "A=old,B=new"),
        )
    assert status == 0, error
    why = json.loads(out)
    assert (why["target"], why["swap"]["same_winner"]) == ("B", True)
    assert server.requests[0].body["messages"][0]["role"] == "system"
