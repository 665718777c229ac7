import csv
import json
import sys

import pandas as pd
import pytest

import whyso
from tests.citations.support import OPENED, QUESTION, SOURCES, cited, reader, rendered
from tests.cli.running import run_command
from tests.support import ROOT

ANSWERS = ["It opened in 1967.", "It opened in 1967. Paris is in France.", "It is 410 metres long."]
ROWS = [{"question": QUESTION, "sources": SOURCES, "answer": each} for each in ANSWERS]


def cite_log(log, model=reader, **options):
    return whyso.cite_log(model, log, entailment=None, **options)


def lines(rows):
    return "".join(json.dumps(each) + "\n" for each in rows)


def test_the_gate_is_on_the_share_of_ungrounded_claims():
    found = cite_log(ROWS, limit=0.25)
    assert (found.ungrounded.value, found.ungrounded.rows, found.passed) == (0.25, 4, True)
    assert not cite_log(ROWS, limit=0.24).passed
    one = whyso.cite(reader, QUESTION, SOURCES, ANSWERS[1], entailment=None)
    assert found.entries[1].citations == one


def test_a_gate_does_not_pass_on_entries_that_failed_or_on_no_claim():
    found = cite_log([ROWS[0], {"question": "Why?"}], limit=0.4)
    assert (found.ungrounded.value, found.worst_case, found.passed) == (0, 0.5, False)
    assert "row 1: An entry is" in rendered(found, "txt")
    assert not cite_log([ROWS[0] | {"answer": "I do not know."}], limit=0.5).passed


def saved(path):
    frame = pd.DataFrame(ROWS)
    if path.name == "ragas.json":
        names = ("user_input", "retrieved_contexts", "response")
        path.write_text(
            json.dumps([dict(zip(names, x.values(), strict=True)) for x in ROWS], indent=1)
        )
    elif path.name == "windows.jsonl":
        path.write_bytes(lines(ROWS).replace("\n", "\r\n\r\n").encode("utf-16"))
    elif path.name == "requests.log":
        messages = [{"role": "user", "content": f"{' '.join(SOURCES)}\n{QUESTION}"}]
        path.write_text(lines({"messages": messages, "answer": each} for each in ANSWERS))
    elif path.suffix == ".csv":
        frame.to_csv(path, index=False, encoding="utf-8-sig")
    else:
        frame.to_parquet(path)
    return path


@pytest.mark.parametrize(
    "name", ["ragas.json", "windows.jsonl", "requests.log", "rows.csv", "rows.parquet", None]
)
def test_a_log_is_read_as_people_keep_it(tmp_path, name):
    found = cite_log(saved(tmp_path / name) if name else pd.DataFrame(ROWS))
    assert [entry.citations.answer for entry in found.entries] == ANSWERS
    assert found.ungrounded.value == 0.25 and cited(found.entries[0].citations.claims[0]) == [
        OPENED
    ]


def test_a_line_that_was_cut_fails_alone(tmp_path):
    (path := tmp_path / "log.jsonl").write_text(lines([ROWS[0] | {"id": "a1"}]) + '{"question": "W')
    entries = cite_log(path).entries
    assert [(x.place, x.failure) for x in entries] == [
        ("line 1 (a1)", None),
        ("line 2", "It is not JSON."),
    ]


def test_a_stopped_run_resumes_and_a_grown_log_runs_only_what_is_new(tmp_path):
    prompts, stop = [], [30]

    def model(batch):
        if len(prompts) >= stop[0]:
            raise KeyboardInterrupt
        return prompts.extend(batch) or reader(batch)

    whole = cite_log(ROWS)
    stop[0] = whole.entries[0].citations.calls + 1
    with pytest.raises(KeyboardInterrupt):
        cite_log(ROWS[:2], model, out=tmp_path)
    stop[0], prompts[:] = 999, []
    resumed = cite_log(ROWS, model, out=tmp_path)
    assert [x.citations.claims for x in resumed.entries] == [
        x.citations.claims for x in whole.entries
    ]
    assert len(prompts) == 2 + sum(each.citations.calls for each in whole.entries[1:])
    assert whyso.load(tmp_path / "summary.json") == resumed


def test_results_of_another_model_or_seed_are_not_mixed_in(tmp_path):
    def changed(prompts):
        return ["It opened in 1967."] * len(prompts)

    changed.__name__ = "reader"
    cite_log(ROWS, out=tmp_path)
    with pytest.raises(whyso.FileError, match="seed was 0"):
        cite_log(ROWS, out=tmp_path, seed=1)
    with pytest.raises(whyso.FileError, match="its scores differ"):
        cite_log(ROWS, changed, out=tmp_path)
    assert cite_log(ROWS, changed, out=tmp_path, restart=True).ungrounded.value == 1


def test_no_file_of_the_users_is_replaced(tmp_path):
    (tmp_path / "claims.csv").write_text("mine")
    with pytest.raises(whyso.FileError, match="not written by a run of cite"):
        cite_log(ROWS, out=tmp_path)
    assert (tmp_path / "claims.csv").read_text() == "mine"


def test_an_audit_does_not_clear_a_folder_of_citations(tmp_path):
    cite_log(ROWS, out=tmp_path)
    with pytest.raises(whyso.FileError, match="cite"):
        whyso.audit(lambda texts: [[0.4, 0.6]] * len(texts), ["a b", "c d"], out=tmp_path)


def test_the_command_cites_one_answer_and_gates_a_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    model = ("cite", "--model", f"{ROOT}/tests/citations/support.py:reader", "--entailment", "none")
    (tmp_path / "bridge.txt").write_bytes(SOURCES[0].encode("utf-8-sig"))
    sources = ("--source", SOURCES[1], "--source-file", "bridge.txt")
    status, out, _ = run_command(*model, QUESTION, *sources, "--format", "json")
    assert status == 0 and json.loads(out)["claims"][0]["citations"][0]["source"] == "bridge.txt"
    (tmp_path / "log.jsonl").write_text(lines([*ROWS, ROWS[0] | {"answer": "=1+1 is odd."}]))
    status, out, _ = run_command(*model, "--log", "log.jsonl", "--limit", "10%", "--out", "cited")
    assert status == 1 and "40.0% of 5 claims" in out
    with (tmp_path / "cited" / "claims.csv").open(encoding="utf-8-sig") as file:
        assert [*csv.DictReader(file)][-1]["claim"] == "'=1+1 is odd."
    assert run_command(*model, "--log", "log.jsonl", "--limit", "40%", "--out", "cited")[0] == 0
    assert run_command(*model, QUESTION)[0] == run_command(*model, "--limit", "1%")[0] == 2


ASKING = [{"role": "system", "content": OPENED}, {"role": "user", "content": QUESTION}]
REPLY = {"role": "assistant", "content": "1999"}
COMPLETION = {"choices": [{"message": REPLY}]}


@pytest.mark.parametrize(
    "entry",
    [
        {"messages": ASKING} | COMPLETION,
        {"request": json.dumps({"messages": ASKING}), "response": json.dumps(COMPLETION)},
        {"input": ASKING, "output": REPLY},
        {"question": QUESTION, "contexts": SOURCES, "generated_answer": "1999", "answer": "1967"},
        {"question": QUESTION, "contexts": SOURCES, "answer": 1999.0},
    ],
)
def test_the_logged_answer_is_found_and_no_new_one_takes_its_place(entry):
    found = cite_log([entry]).entries[0].citations
    assert (found.answer, found.generated) == ("1999", False)


def test_an_answer_in_json_stays_text():
    row = {"question": QUESTION, "sources": SOURCES, "response": '{"year": 1967}'}
    assert cite_log(pd.DataFrame([row])).entries[0].citations.answer == row["response"]


def test_a_lost_answer_fails_and_a_log_without_answers_says_so():
    lost = ROWS[0] | {"answer": ""}
    assert "no answer" in cite_log([ROWS[0], lost]).entries[1].failure
    assert "The model wrote 1 in this run" in " ".join(rendered(cite_log([lost]), "txt").split())


def test_after_an_empty_retrieval_only_a_claim_counts_against_the_gate(tmp_path):
    empty = [ROWS[0] | {"sources": [], "answer": x} for x in ("I do not know.", "It is old.")]
    assert cite_log([ROWS[0], empty[0]], limit=0).passed
    found = cite_log([ROWS[0], *empty], out=tmp_path)
    assert (found.ungrounded.value, found.failures) == (0.5, ())
    assert whyso.load(tmp_path / "summary.json") == found


def test_a_broken_character_costs_at_most_its_entry(tmp_path):
    titled = ROWS[0] | {"sources": [{"title": "\ud83d", "text": OPENED}]}
    found = cite_log([ROWS[0] | {"id": "\ud83d"}, titled], out=tmp_path)
    assert found.entries[0].citations and "broken character" in found.entries[1].failure


def test_a_failure_does_not_quote_the_headers_of_a_response():
    failed = {"messages": ASKING, "response": {"headers": {"set-cookie": "secret"}, "status": 500}}
    failure = cite_log([ROWS[0], failed]).entries[1].failure
    assert "500" in failure and "secret" not in failure
