"""The workbench, as a real server with a real browser."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import urllib3
from playwright.sync_api import expect
from scipy.special import logit

import whyso
from benchmarks.workbench import Client, served
from tests.glassbox.boxes import box, reviews
from tests.pages import likes_great, look, texts_sent, visiting
from tests.servers import scripted
from tests.support import SAMPLES, SENTIMENT, codes, heed_ctrl_c, rugged_game, words
from tests.tiny import deep
from whyso import glassbox
from whyso.api.explain import make_explainer
from whyso.core.progress import Progress
from whyso.data.sources import read_examples
from whyso.data.words import read_words
from whyso.web.workbench.bench import ServedModels
from whyso.web.workbench.rows import RowBrowser
from whyso.web.workbench.turns import Turns

MODELS = """
import time
from tests import tiny
from tests.support import SENTIMENT as quick, chances
from transformers import AutoModelForCausalLM

def slow(texts):
    time.sleep(0.01 * len(texts))
    return chances([sum(map(ord, text)) % 7 - 2.5 for text in texts])

def broken(texts):
    raise RuntimeError("out of <b>order</b>")

bert, bart = tiny.deep("bert"), tiny.deep("bart")
network, tokenizer = tiny.deep("gpt2")
writer = AutoModelForCausalLM.from_config(network.config), tokenizer
"""
NAMES = ("quick", "slow", "broken", "bert", "writer", "bart")
QUICK, SLOW, BROKEN, BERT, WRITER, BART = range(1, 7)
HOSTILE = "<img src=x onerror=alert(1)> not so great"
ROWS = [*reviews(120, 3), {"text": HOSTILE, "label": "bad"}]
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    own = tmp_path_factory.mktemp("workbench")
    (own / "models.py").write_text(MODELS)
    box("linear").save(own / "box.json")
    pd.DataFrame(ROWS).to_csv(own / "rows.csv", index=False)
    whyso.audit(box("linear"), reviews(200, 4), out=own / "audit", method="exact")
    return own


@pytest.fixture(scope="module")
def address(folder):
    models = ["box.json", *(f"models.py:{name}" for name in NAMES)]
    options = ["serve", "--data", "rows.csv", "--audit", "audit", "--port", "0", "--no-browser"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path.cwd()), *sys.path])}
    options += [f"--model={model}" for model in models]
    with served(*options, cwd=folder, env=environment, preexec_fn=heed_ctrl_c) as (process, own):
        yield own
        Client(own).start(words(30), models=[SLOW])
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130


@pytest.fixture
def client(address):
    return Client(address)


def explain(page, text, **choices):
    for name, value in choices.items():
        page.select_option(f"[name={name}]", str(value))
    page.fill("[name=text]", text)
    page.press("[name=text]", "Enter")


def done(page):
    expect(page.locator("#status")).to_have_attribute("data-state", "done")


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    return started.value.path()


def test_typing_predicts_and_a_word_can_be_edited(browser, address):
    with visiting(browser, address) as page:
        expect(page.locator("#empty")).to_be_visible()
        look(page, "empty")
        page.select_option("[name=model]", str(QUICK))
        page.keyboard.press("Shift+Tab")
        page.locator("[name=text]").press_sequentially("a great but dull film")
        expect(page.locator("#prediction")).to_contain_text("92.4%")
        page.keyboard.press("Enter")
        done(page)
        page.get_by_role("button", name="great").click()
        page.get_by_role("button", name="removed").click()
        expect(page.locator(".figure")).to_have_text(["92.4%", "37.8%", "37.8%"])
        expect(page.locator("#outcome")).to_contain_text("flips to label 0")
        page.get_by_label("Another word").fill("dull")
        page.keyboard.press("Enter")
        expect(page.locator(".figure")).to_have_text(["92.4%", "37.8%", "18.2%"])
        look(page, "edit")
        link = page.url
        assert whyso.load(download(page, "JSON")).input == "a great but dull film"
    with visiting(browser, link, **PHONE) as page:
        expect(page.locator(".edited")).to_have_text("a dull but dull film")
        expect(page.locator("[name=model]")).to_have_value(str(QUICK))
        look(page, "edit-phone")


def test_all_of_it_works_by_keyboard(browser, address):
    with visiting(browser, address) as page:
        expect(page.locator("[name=text]")).to_be_focused()
        page.keyboard.type(f"{HOSTILE}\n")
        done(page)
        expect(page.locator(".whyso-text")).to_have_text(HOSTILE)
        while not page.evaluate("document.activeElement.dataset.feature"):
            page.keyboard.press("Tab")
        for key in [*["ArrowRight"] * 20, "Delete"]:
            page.keyboard.press(key)
        expect(page.locator(".edited")).to_have_text(HOSTILE.removesuffix(" great"))
        for key in ("Enter", "Tab", "Tab", "Tab", "Enter", "Escape"):
            page.keyboard.press(key)
        expect(page.locator("#marked")).to_have_text("great ×")
        page.press("[name=text]", "Enter")
        expect(page.locator("#result")).to_contain_text("oor reason")
        assert not page.locator("img").count()
        assert read_words(download(page, "Export the list")) == ["great"]


def test_an_explanation_sharpens_and_can_be_cancelled(browser, address):
    with visiting(browser, address, color_scheme="dark") as page:
        explain(page, words(14), model=SLOW)
        expect(page.locator("#status")).to_contain_text("rough draft")
        page.get_by_role("button", name="w3").click()
        page.get_by_role("button", name="removed").click()
        expect(page.locator(".gauge")).to_have_count(3)
        expect(page.locator("#status")).to_have_attribute("data-state", "running")
        look(page, "draft")
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#status")).to_contain_text("Cancelled. This is only a rough draft.")
        assert "draft" in codes(whyso.load(download(page, "JSON")))


def test_choices_comparisons_and_failures(browser, address):
    with visiting(browser, address) as page:
        explain(page, "not so great. A dull plot.", method="shapley", target="bad", unit="sentence")
        expect(page.locator("#result")).to_contain_text("Shapley values, deleting by sentence")
        expect(page.locator("#result")).to_contain_text("Why bad?")
        page.select_option("[name=beside]", "method:occlusion")
        expect(page.locator(".whyso-side [role=heading]")).to_have_text(["shapley", "occlusion"])
        page.select_option("[name=target]", "")
        page.select_option("[name=beside]", f"model:{QUICK}")
        expect(page.locator(".whyso-side [role=heading]")).to_have_text(
            ["box.json", "models.py:quick"]
        )
        look(page, "side-by-side")
        page.go_back()
        expect(page.locator("[name=beside]")).to_have_value("method:occlusion")
        page.select_option("[name=beside]", "")
        page.select_option("[name=method]", "counterfactual")
        page.fill("[name=text]", "so great")
        expect(page.locator("#stale")).to_be_visible()
        explain(page, "so great", unit="word")
        page.get_by_role("button", name="great").click()
        expect(page.locator("#editor")).to_be_visible()
        expect(page.locator("#stale")).to_be_hidden()
        page.select_option("[name=method]", "saliency")
        expect(page.locator("#failure")).to_contain_text("looks inside a transformers classifier")
        look(page, "failure")


def test_pairs_attention_and_generated_text(browser, address):
    with visiting(browser, address) as page:
        page.get_by_role("button", name="Add a second text").click()
        page.fill("[name=pair]", "it rests")
        explain(page, "a dog sleeps", model=BERT)
        expect(page.locator(".whyso-text")).to_have_text(["a dog sleeps", "it rests"])
        page.get_by_role("link", name="Attention").click()
        expect(
            page.frame_locator("iframe").get_by_role("heading", name="All heads")
        ).to_be_visible()
        look(page, "attention")
        page.select_option("[name=model]", str(BART))
        page.select_option("[name=part]", "cross")
        expect(page.frame_locator("iframe").locator("#part")).to_contain_text("This is cross")
        page.get_by_role("link", name="Explain").click()
        page.get_by_role("button", name="Remove the second text").click()
        page.select_option("[name=model]", str(WRITER))
        page.fill("[name=output]", " in Rome")
        explain(page, "She lives")
        page.locator("[data-word]", has_text="Rome").click()
        expect(page.locator(".whyso-hint")).to_contain_text("these words alone")
        page.get_by_role("button", name="lives").click()
        page.get_by_role("button", name="removed").click()
        expect(page.locator("#outcome")).to_contain_text("log-probability of the output")
        look(page, "generation")


def test_rows_are_filtered_and_a_finding_leads_to_its_own(browser, address, folder):
    said = glassbox.load(box("linear")).predict([row["text"] for row in ROWS])
    wrong = [
        n
        for n, (r, s) in enumerate(zip(ROWS, said, strict=True), 1)
        if r["label"] == "bad" != s and "great" in r["text"]
    ]
    with visiting(browser, f"{address}#tab=data") as page:
        expect(page.locator("#count")).to_have_text("1–25 of 121 rows.")
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".number").first).to_have_text("26")
        page.select_option("#filters [name=label]", "bad")
        page.get_by_label("Errors only").check()
        page.get_by_label("Has the word").fill("GREAT")
        expect(page.locator(".number")).to_have_text([*map(str, wrong)])
        expect(page.locator("#rows .wrong")).to_have_count(len(wrong))
        look(page, "data")
        assert [*pd.read_csv(download(page, "Export CSV"))["row"]] == wrong
        page.locator("#rows a").last.click()
        expect(page.locator(".whyso-text")).to_have_text(HOSTILE)
    finding = next(each for each in whyso.load(folder / "audit/summary.json").findings if each.term)
    with visiting(browser, f"{address}#tab=audit", **PHONE) as page:
        own = page.locator("#findings li", has_text=f"“{finding.term}”").first
        own.get_by_role("button", name="Show").click()
        expect(page.locator(".number")).to_have_text([*map(str, sorted(finding.rows)[:25])])
        own.get_by_role("button", name="Mark").click()
        look(page, "audit-phone")
        (folder / "poor.txt").write_bytes(download(page, "Export the list").read_bytes())
    command = "audit rows.csv --model box.json --method exact --poor-file poor.txt --limit 0%"
    gate = subprocess.run(
        [sys.executable, "-m", "whyso", *command.split()], cwd=folder, capture_output=True
    )
    assert gate.returncode == 1


@contextmanager
def serving(*options, cwd):
    with served("serve", "--port", "0", "--no-browser", *options, cwd=cwd) as (_, own):
        yield own


def test_a_row_opens_with_the_model_that_decided_it(browser, folder):
    opposite = [row | {"label": "bad" if row["label"] == "good" else "good"} for row in reviews()]
    twin = whyso.fit_glassbox(opposite, size=30, test=reviews(200, 1))
    assert whyso.model(twin).info.name == whyso.model(box("linear")).info.name
    twin.save(folder / "twin.json")

    def open_first(page, name):
        expect(page.locator("#decider")).to_contain_text(name)
        expect(page.locator(".fate").first).to_contain_text("predicted")
        said = page.locator(".fate").first.inner_text().split()[-1]
        page.locator("#rows a").first.click()
        done(page)
        return f"Why {said}?" in page.inner_text("#result")

    options = ("--data=rows.csv", "--audit=audit", "--model=twin.json")
    with (
        serving(*options, "--model=box.json", cwd=folder) as own,
        visiting(browser, f"{own}#tab=audit") as page,
    ):
        assert open_first(page, "box.json")
        page.get_by_role("link", name="Data").click()
        assert open_first(page, "twin.json")
    with serving(*options, cwd=folder) as own, visiting(browser, f"{own}#tab=audit") as page:
        expect(page.locator("#decider")).to_contain_text("None of this server's models")
        look(page, "audit-unserved")
        assert not open_first(page, "glass box")
        expect(page.locator("#trouble")).to_contain_text("This is the answer of twin.json")
        explain(page, "another text")
        expect(page.locator("#trouble")).to_be_hidden()


def test_nothing_goes_to_a_hosted_model_before_the_user_asks(browser, folder):
    with (
        scripted(likes_great) as server,
        serving(f"--model={server.url}/predict", "--data=rows.csv", cwd=folder) as own,
        visiting(browser, f"{own}#text=a+great+film&edit=[1,%22great%22,%22%22]") as page,
    ):
        expect(page.locator("#status")).to_have_attribute("data-state", "held")
        expect(page.locator("#cost")).to_contain_text("up to")
        look(page, "hosted")
        page.get_by_role("link", name="Data").click()
        expect(page.locator("#send")).to_have_text("Send all 121 rows (121 calls)")
        look(page, "hosted-data")
        page.locator("#rows a").first.click()
        page.select_option("[name=method]", "occlusion")
        page.get_by_role("button", name="Add a second text").click()
        page.get_by_role("link", name="Attention").click()
        expect(page.locator("#failure")).to_contain_text("no attention")
        page.goto(f"{own}#text=a+great+film&edit=[1,%22great%22,%22%22]")
        page.reload()
        expect(page.locator("#cost")).to_contain_text("up to")
        assert not server.requests

        most = int(page.inner_text("#cost").split("up to ")[1].split()[0])
        page.get_by_role("button", name="Explain").click()
        expect(page.locator(".edited")).to_have_text("a film")
        expect(page.locator("#prediction")).to_contain_text("62.2%")
        assert 8 <= (before := texts_sent(server)) <= most + 1
        page.get_by_role("link", name="Data").click()
        page.get_by_role("link", name="Explain").click()
        page.get_by_role("link", name="Data").click()
        page.locator("#send").click()
        expect(page.locator("#count")).to_have_text("1–25 of 121 rows.")
        assert texts_sent(server) - before == 121


def test_a_label_that_the_model_lacks_makes_no_row_an_error():
    rows = [{"text": "a great film", "label": label} for label in ("good", "bad", "thumbs up")]
    shelf = RowBrowser.of(read_examples(rows), ServedModels({"box": whyso.model(box("linear"))}))
    assert not shelf.decide_some() and shelf.rows[0].decision is None
    shelf.requested = True
    shelf.decide_some()
    wrong = shelf.chosen(label=None, errors=True, feature=None, finding=None)
    assert [row.label for row in wrong] == ["bad"] and "'thumbs up'" in shelf.problem


def test_the_routes_give_the_librarys_own_results(client, tmp_path):
    text = f"great {words(11)} dull"
    reply = client.request("POST", "predict", {"model": QUICK, "texts": [text]}).json()
    assert (reply["decision"], reply["scores"]) == ("1", SENTIMENT([text])[0].tolist())
    *_, last = client.revisions(job := client.start(text, models=[QUICK]))
    (tmp_path / "a.json").write_bytes(client.request("GET", f"jobs/{job}/result.json").data)
    assert whyso.load(tmp_path / "a.json") == whyso.explain(SENTIMENT, text)
    for format in last["formats"]:
        assert client.request("GET", f"jobs/{job}/result.{format}").status == 200
    edit = client.edit(job, {0: "", 12: "film"})
    assert edit["values"] == [f"{words(11)} film"]
    assert (edit["actual"], edit["expected"]) == pytest.approx(
        (logit(edit["scores"][1]), 0), abs=1e-4
    )
    assert client.edit(job, dict.fromkeys(range(13), ""))["values"] == [""]
    (failed,) = client.revisions(client.start("a b", models=[BROKEN]))
    assert "out of <b>order</b>" in failed["error"]


def test_drafts_get_closer_and_change_nothing():
    class Watcher(Progress):
        wants_drafts = True

        def show(self, why, game, model):
            drafts.append(why)

    model, drafts = rugged_game(13, 0), []
    watched = make_explainer(model, method="auto").explain(model.text, Watcher())
    assert watched == drafts[-1] == whyso.explain(model, model.text)
    exact = whyso.explain(model, model.text, budget=2**13 + 9).weights
    errors = [np.linalg.norm(why.weights - exact) for why in drafts]
    assert len(drafts) > 2 and drafts[0].calls < 0.1 * watched.calls
    assert errors[0] > errors[1] > errors[-1]


def test_an_edit_within_a_paused_pass_disturbs_neither():
    model, text, answers = whyso.model(deep("bert")), words(12), []
    turns, alone = Turns(model), model.score(["a b"]).scores

    def ask():
        with turns.ahead():
            answers.append(model.score(["a b"]).scores)

    def pause():
        if len(asked) < 40 and threading.current_thread() is threading.main_thread():
            asked.append(pool.submit(ask))
            while not (turns._waiting or asked[-1].done()):
                time.sleep(0.001)
        turns.give_way()

    with ThreadPoolExecutor(1) as pool:
        progress, asked = Progress(), []
        progress.pause = pause
        why = make_explainer(model, method="shapley", budget=300).explain(text, progress)
    np.testing.assert_allclose(answers, [alone] * 40, atol=1e-7)
    expected = whyso.explain(model, text, method="shapley", budget=300).weights
    np.testing.assert_allclose(why.weights, expected, atol=1e-3)


def test_a_full_queue_refuses_and_an_edit_goes_ahead_of_it(client):
    [*client.revisions(edited := client.start("a b c", models=[SLOW]))]
    first = client.start(words(40), models=[SLOW])
    next(client.revisions(first))
    replies = [client.request("POST", "jobs", {"texts": ["a"]}) for _ in range(5)]
    assert [reply.status for reply in replies] == [202] * 4 + [429]
    assert "waiting already" in replies[-1].json()["error"]
    assert client.edit(edited, {0: ""})["values"] == ["b c"]
    assert client.request("GET", f"jobs/{first}").json()["state"] == "running"
    for job in (replies[0].json()["id"], first):
        client.request("DELETE", f"jobs/{job}")
        assert [*client.revisions(job)][-1]["state"] == "cancelled"


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("predict", {"texts": ["a"], "model": "box.json"}, 400, "Expected `int`"),
        ("predict", {"texts": ["a"], "model": 99}, 422, "no model 99"),
        ("predict", {"texts": ["a", "b"]}, 422, "reads one text"),
        ("predict", {"texts": ["a" * 20_001]}, 400, "at most 20,000 characters"),
        ("predict", {"texts": ["a" * 300_000]}, 413, "at most 256,000 bytes"),
        ("jobs", {"texts": ["a"], "removal": "fill:other"}, 400, "unknown field"),
        ("jobs", {"texts": ["a"], "methods": ["models.py:quick"]}, 422, "no method"),
        ("jobs", {"texts": ["a"], "unit": "superpixel"}, 422, "no unit"),
        ("jobs/none/what-if", {"edits": {}}, 404, "no longer kept"),
        ("rows?source=rows.csv", None, 404, "no such rows"),
        ("rows?source=audit&finding=999", None, 422, "no finding"),
        ("audit.py", None, 422, "no format"),
    ],
    ids=lambda value: value if isinstance(value, int) else str(value)[:20],
)
def test_a_wrong_request_is_refused_with_its_cause(client, route, body, status, message):
    reply = client.request("POST" if body else "GET", route, body)
    assert (reply.status, message in reply.json()["error"]) == (status, True)


def test_only_its_own_address_is_let_in(address):
    root, port = address.rsplit("/", 2)[0], urllib3.util.parse_url(address).port
    cases = [
        (address, {}, 200),
        (address, {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        (f"{root}/", {}, 403),
        (f"{root}/{'x' * 22}/api/v1/setup", {}, 403),
        (address, {"Host": f"other.invalid:{port}"}, 403),
        (address, {"Origin": "http://other.invalid"}, 403),
        (address, {"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        (address, {"Origin": "null"}, 403),
        (f"{address}static/..%2Ffiles.py", {}, 404),
    ]
    replies = [urllib3.request("GET", url, headers=headers) for url, headers, _ in cases]
    assert [reply.status for reply in replies] == [status for *_, status in cases]
    assert root.startswith("http://127.0.0.1:")
    assert all("script-src 'self';" in each.headers["content-security-policy"] for each in replies)
    endless = urllib3.request("POST", f"{address}api/v1/predict", body=iter([b"x" * 130_000] * 2))
    assert endless.status == 413


def test_a_port_in_use_and_a_missing_audit_are_told(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, message in {
            f"--port {port}": f"Port {port} is in use",
            "--port 0 --audit a": "no finished audit",
        }.items():
            command = [sys.executable, "-m", "whyso", "serve", *options.split()]
            refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert (refused.returncode, message in refused.stderr) == (2, True)


def test_a_list_of_poor_reasons_from_any_version_is_read(tmp_path):
    assert read_words(SAMPLES / "poor-reasons-v1.txt") == [
        "#fail",
        "New York",
    ]
    (tmp_path / "a.txt").write_text("# whyso poor reasons, version 3\nx")
    with pytest.raises(whyso.FileError, match="newer whyso"):
        read_words(tmp_path / "a.txt")
