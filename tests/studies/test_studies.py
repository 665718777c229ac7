"""Studies, on real servers. Every participant here is simulated."""

import json
import re
import shutil
import socket
import sqlite3
import threading
import time
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import combinations
from math import comb

import msgspec
import numpy as np
import pandas as pd
import pytest
import urllib3
import uvicorn
from msgspec.structs import replace
from PIL import Image
from playwright.sync_api import expect

import whyso
from benchmarks.workbench import served
from tests.glassbox.boxes import box, reviews
from tests.pages import likes_great, look, texts_sent, visiting
from tests.servers import scripted
from tests.support import SAMPLES, whyso_says
from whyso.core.progress import Progress
from whyso.studies import results, store
from whyso.studies.designs import steps_for
from whyso.studies.examples import write_example
from whyso.studies.material import prepare
from whyso.studies.plan import read_plan
from whyso.views.sheet.terminal import draw
from whyso.web.guard import Guard
from whyso.web.study import refuse, study_app

HEAD = 'title = "A <b>study</b>"\nconsent = "Agree?"\n'
USUAL = f'{HEAD}data = "rows.csv"\nmodel = "box.json"\n'
SNOW = """
import numpy as np

def snow(images):
    white = np.array(images)[:, :8].mean((1, 2, 3)) / 255
    return np.c_[1 - white, white]
"""
HTTP = urllib3.PoolManager(maxsize=100, retries=False, timeout=30)


def made(folder, text=None):
    if text:
        box("linear").save(folder / "box.json")
        pd.DataFrame(reviews(80, 2)).to_csv(folder / "rows.csv", index=False)
        (folder / "study.toml").write_text(text)
    store.create(folder, prepare(read_plan(folder / "study.toml"), folder))
    return store.Store(folder)


@contextmanager
def running(study):
    app = Guard(study_app(study, print), study.link, refuse)
    server = uvicorn.Server(
        uvicorn.Config(app, interface="asgi3", lifespan="off", log_level="error")
    )
    with socket.create_server(("127.0.0.1", 0)) as own:
        thread = threading.Thread(target=server.run, args=[[own]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{own.getsockname()[1]}/{study.link}/"
        finally:
            server.should_exit = True
            thread.join()


def post(address, **form):
    return HTTP.request("POST", address, fields=form, encode_multipart=False, redirect=False)


def ident(number):
    return f"{number:032x}"


def report(study):
    return " ".join(draw(results.sheet(results.Results(study)), 200, None).split())


def begin(page):
    page.get_by_label("I have read this").check()
    page.get_by_role("button", name="Start").click()


def skip_to(page, example):
    page.locator("nav").wait_for()
    page.goto(f"{page.url.partition('?')[0]}?step=1&example={example}")


def leaf_through(page):
    page.locator("nav").wait_for()
    while page.locator("[rel=next]").count():
        with page.expect_navigation():
            page.locator("[rel=next]").press("Enter")


def test_the_flaw_example_from_its_command_to_its_results(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whyso_says("study create --example flaw --out s")
    with (
        served("study", "serve", tmp_path / "s", "--port", 0) as (_, link),
        visiting(browser, link) as page,
    ):
        look(page, "consent")
        begin(page)
        for trust, uses in (("Yes", "by the food"), ("No", "=SUM(1) the day")):
            assert bool(page.locator("[role=table]").count()) == (trust == "No")
            leaf_through(page)
            page.reload()
            expect(page.get_by_role("heading", level=2)).to_have_text("Example 10 of 10")
            page.get_by_label(trust, exact=True).check()
            page.get_by_label("How do you think").fill(uses)
            look(page, f"trust-{trust}")
            with page.expect_navigation():
                page.get_by_role("button").click()
            if trust == "Yes":
                page.go_back()
                expect(page.get_by_role("heading", level=2)).to_have_text("Example 1 of 10")
            page.goto(link)
        code = page.inner_text(".code")
        look(page, "done")
    told = " ".join(whyso_says("study results s --out a.csv").split())
    assert "0 changed to yes and 1 to no" in told and "1 changed to yes and 0 to no" in told
    table = pd.read_csv(tmp_path / "a.csv", dtype=str)
    assert ({*table["code"]}, [*table["answer"]]) == (
        {code},
        ["yes", "by the food", "no", "'=SUM(1) the day"],
    )
    with pytest.raises(whyso.FileError, match="holds a study already"):
        whyso_says("study create s/study.toml --out s")
    items = store.Store(tmp_path / "s").material.items
    assert sum(item.answers[0] != item.truth for item in items) == 2
    assert all(item.explanations["auto"][0].top(1)[0].text.endswith("day") for item in items)


def test_the_choice_example_shows_two_anonymous_models(browser, tmp_path):
    write_example("choice", tmp_path)
    study = made(tmp_path)
    assert all(item.answers == (item.truth,) * 2 for item in study.material.items)
    with running(study) as link:
        for number in range(4):
            size = {"width": 360 if number % 2 else 1_000, "height": 740}
            with visiting(
                browser, link, viewport=size, color_scheme=("light", "dark")[number % 2]
            ) as page:
                begin(page)
                if number:  # Only the first leafs, since each page takes a while.
                    skip_to(page, 3)
                for name in () if number else ("Next", "Next", "Next", "Previous"):
                    with page.expect_navigation():
                        page.get_by_role("link", name=name).click()
                expect(page.get_by_role("heading", level=2)).to_have_text("Example 3 of 6")
                expect(page.locator("main")).to_contain_text("True class:")
                look(page, f"choice-{number}")
                tops = [
                    each.all_inner_texts()[:1]
                    for side in page.locator(".opinion").all()
                    for each in [side.locator("[role=row]")]
                ]
                skip_to(page, 6)
                assert not re.search(
                    r"worse|sound|flawed|exact|\"better|=.none", page.content() + page.url
                )
                flawed = ["day" in "".join(top) for top in tops]
                page.get_by_label("System B" if flawed[0] else "System A").check()
                page.get_by_role("button", name="Finish").click()
                expect(page.locator(".code")).to_be_visible()
    assert len({(who.condition, who.swapped) for who, _ in study.people()}) == 4
    assert "no explanations 1 of 2, 50.0%" in report(study)
    assert "1 explanations 2 of 2, 100.0%" in report(study)


@pytest.mark.parametrize("design", ["simulation", "advice"])
def test_a_decision_per_item_and_no_page_holds_the_hidden_answer(design, browser, tmp_path):
    study = made(tmp_path, f'{USUAL}design = "{design}"\nitems = 3\nconditions = ["occlusion"]')
    material = study.material
    hidden = {"answers": lambda item: (1 - item.answers[0],)} if design == "simulation" else {}
    hidden |= {"truth": lambda item: 1 - item.truth}
    others = [
        replace(item, **{k: flip(item) for k, flip in hidden.items()}) for item in material.items
    ]
    with running(study) as link, visiting(browser, link, color_scheme="dark") as page:
        expect(page.get_by_role("heading")).to_have_text("A <b>study</b>")
        begin(page)
        if design == "simulation":
            leaf_through(page)
            page.get_by_role("button").click()
        twin = store.Store(tmp_path)
        twin.material = replace(material, items=tuple(others))
        with running(twin) as other_link:
            for _ in range(3):
                page.get_by_label("good").check()
                own, other = (
                    HTTP.request("GET", url).data
                    for url in (page.url, page.url.replace(link, other_link))
                )
                assert own == other and b"occlusion" not in own
                look(page, design)
                with page.expect_navigation():
                    page.get_by_role("button").click()
        expect(page.locator(".code")).to_be_visible()
    tested = material.items[-3:]
    hits = sum((item.answers[0] if design == "simulation" else item.truth) == 1 for item in tested)
    assert f"occlusion {hits} of 3" in report(study)


def test_images_are_shown_without_their_names(browser, tmp_path):
    for number in range(4):
        pixels = np.random.default_rng(number).integers(0, 90, (24, 24, 3), np.uint8)
        pixels[:8] += np.uint8(160 * (number % 2))
        Image.fromarray(pixels).save(tmp_path / f"wolf{number}.png")
    (tmp_path / "images.csv").write_text(
        "file,label\n" + "".join(f"wolf{n}.png,{n % 2}\n" for n in range(4))
    )
    (tmp_path / "m.py").write_text(SNOW)
    text = (
        'design = "trust"\ndata = "images.csv"\nimage = "file"\nmodel = "m.py:snow"\nrows = [1, 2]'
    )
    with (
        running(made(tmp_path, f'{HEAD}{text}\nconditions = ["occlusion"]')) as link,
        visiting(browser, link) as page,
    ):
        begin(page)
        for count in (1, 2):
            leaf_through(page)
            expect(page.locator("img")).to_have_count(count)
            assert "wolf" not in re.sub(r'"data:[^"]*"', "", page.content())
            page.get_by_label("Yes").check()
            look(page, f"images-{count}")
            with page.expect_navigation():
                page.get_by_role("button").click()


def test_every_acknowledged_answer_outlives_a_kill(tmp_path):
    made(tmp_path, f'{USUAL}design = "advice"\nitems = 5').close()
    acknowledged, links, together = [], [], threading.Barrier(100)

    def persist(path, **form):
        for _ in range(600):
            try:
                return post(links[-1] + path, **form).status
            except urllib3.exceptions.HTTPError:
                time.sleep(0.1)
        return None

    def take_part(number):
        together.wait()
        assert persist("", id=ident(number), consent="yes") == 303
        for position in range(5):
            assert persist(ident(number), position=position, q0=(number + position) % 2) == 303
            acknowledged.append((ident(number), position, (number + position) % 2))

    def stored():
        with closing(store.Store(tmp_path)) as study:
            return sorted(
                (who.id, at, int(answers[step.name]["label"]) ^ who.swapped)
                for who, answers in study.people()
                for at, step in enumerate(steps_for(study.material, who))
                if step.name in answers
            )

    with ThreadPoolExecutor(100) as pool:
        with served("study", "serve", tmp_path, "--port", 0) as (process, link):
            links.append(link)
            people = pool.map(take_part, range(100))
            deadline = time.monotonic() + 60
            while len(acknowledged) < 200 and time.monotonic() < deadline:
                time.sleep(0.002)
            process.kill()
        assert {*acknowledged} <= {*stored()} and 200 <= len(stored()) < 500
        with served("study", "serve", tmp_path, "--port", urllib3.util.parse_url(link).port):
            assert len([*people]) == 100
    assert stored() == sorted(acknowledged) and len(acknowledged) == 500
    with closing(sqlite3.connect(tmp_path / store.NAME)) as raw:
        assert raw.execute("SELECT count(*) FROM answers").fetchone() == (500,)
        cells = Counter(row[1:] for row in raw.execute("SELECT * FROM participants"))
    assert [*cells.values()] == [25] * 4 and {*map(len, cells)} == {2}


def test_a_link_opens_nothing_but_its_own_next_page(tmp_path):
    study = made(tmp_path, f'{USUAL}design = "advice"\nparticipants = 1')
    with running(study) as link:
        own = link + ident(1)
        assert HTTP.request("GET", link).status == 200 and not study.people()
        replies = [
            (post(link, id=ident(1)), 400),
            (post(link, id=ident(1), consent="yes"), 303),
            (post(link, id=ident(1), consent="yes"), 303),
            (post(link, id=ident(2), consent="yes"), 409),
            (post(own, position=1, q0=0), 409),
            (post(own, position=0, q0=7), 400),
            (post(own, position=0, q0=1), 303),
            (post(own, position=0, q0=1), 303),
            (post(own, position=0, q0=0), 409),
            (post(link + ident(2), position=0, q0=0), 404),
            *(
                (HTTP.request("GET", link + path), 404)
                for path in ("study.sqlite", "results", "a/b")
            ),
            (HTTP.request("GET", own.replace(study.link, "x")), 403),
        ]
    assert [reply.status for reply, _ in replies] == [status for _, status in replies]
    assert [len(answers) for _, answers in study.people()] == [1]
    assert "0 participants finished" in report(study)


def test_reliance_is_counted_by_whether_the_advice_was_right(tmp_path):
    study = made(tmp_path, f'{USUAL}design = "advice"\nitems = 5')
    for number in range(12):
        study.enrol(ident(number))
        ((who, _),) = study.people(ident(number))
        for at, item in enumerate(study.material.items):
            said = item.truth if who.condition == "none" else item.answers[0]
            study.record(who.id, str(at), {"label": str(said)})
    _, _, over, under = re.split("Decided rightly|Over-reliance|Under-reliance", report(study))
    assert f"0 of 12 0.0% explanations 12 of 12 100.0% +100.0 {2 / comb(12, 6):.2g}" in over
    assert "0 of 18 0.0% explanations 0 of 18 0.0% +0.0 1" in under
    orders = {tuple(s.name for s in steps_for(study.material, who)) for who, _ in study.people()}
    assert len(orders) > 8


@pytest.mark.parametrize("count", [2, 6, 10])
def test_always_guessing_one_label_scores_a_half(count, tmp_path):
    study = made(tmp_path, f'{USUAL}design = "simulation"\nitems = {count}\nexamples = 2')
    for part in (study.material.items[:2], study.material.items[2:]):
        assert np.mean([item.answers[0] for item in part]) == 0.5
        assert np.mean([item.answers[0] == item.truth for item in part]) == 0.5


def test_the_tests_agree_with_enumeration():
    before, after = [True] * 10 + [False] * 17, [True] * 2 + [False] * 8 + [True] + [False] * 16
    assert results.mcnemar(before, after) == (1, 8, pytest.approx(2 * (1 + 9) / 2**9))
    assert results.mcnemar(before, before) == (0, 0, 1)
    shares = np.random.default_rng(0).integers(0, 7, 10) / 6
    gaps = [
        abs(shares[[*own]].mean() - np.delete(shares, own).mean())
        for own in combinations(range(10), 4)
    ]
    assert results.permuted(shares[:4], shares[4:]) == pytest.approx(
        np.mean(gaps >= gaps[0] - 1e-9)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('design = "trust', r"not TOML .*line 5|not TOML .*end of document"),
        ('design = "quiz"', "`design` is one of .*not 'quiz'"),
        ('design = "trust"\nitmes = 3', "unknown key 'itmes'. Did you mean 'items'"),
        ('design = "trust"\nitems = "six"', "Expected `int`, got `str` - at `items`"),
        ('design = "trust"\nitems = 0', ">= 1 - at `items`"),
        ('design = "trust"\nkeywords = [" "]', "a text is empty"),
        ('design = "choice"', "needs `worse_model`"),
        ('design = "advice"\nkeywords = ["a"]', "for the design 'trust' only"),
        ('design = "advice"\nconditions = ["lme"]', "condition 'lme' is unknown"),
        ('design = "advice"\nconditions = ["anchor"]', "gives none"),
        ('design = "advice"\nrows = [1, 999]', "Row 999 of the data is missing"),
        ('design = "advice"\nitems = 70\nwrong = 1.0', "too few have a wrong answer"),
        ('design = "advice"\nlabel = "stars"', "no column 'stars'"),
        ('design = "advice"\nlabels = ["no1", "yes1"]', "not clear which of 'no1', 'yes1'"),
    ],
)
def test_a_mistake_in_the_study_file_is_named(text, message, tmp_path):
    with pytest.raises(whyso.Error, match=message):
        made(tmp_path, USUAL + text)
    assert not (tmp_path / store.NAME).exists()


def test_version_1_of_the_store_opens_whole(tmp_path):
    shutil.copy(SAMPLES / "study-v1.sqlite", tmp_path / store.NAME)
    study = store.Store(tmp_path)
    assert [row["answer"] for row in results.rows(results.Results(study))] == [
        "yes",
        "words",
        "no",
        "a day",
    ]
    assert study.material.items[0].explanations["auto"][0].run.method == "exact"
    with closing(sqlite3.connect(tmp_path / store.NAME)) as raw:
        raw.execute("PRAGMA user_version = 2")
    with pytest.raises(whyso.FileError, match="newer whyso"):
        store.Store(tmp_path)


def test_a_study_file_of_version_1_opens_whole_and_a_newer_one_is_refused(tmp_path):
    sample = SAMPLES / "study-v1.toml"
    plan, written = msgspec.to_builtins(read_plan(sample)), tomllib.loads(sample.read_text())
    assert written.pop("version") == 1
    assert json.loads(json.dumps({key: plan[key] for key in written})) == written
    (newer := tmp_path / "study.toml").write_text("version = 2\nunheard_of = true")
    with pytest.raises(whyso.FileError, match="newer whyso"):
        read_plan(newer)


def test_a_store_is_private_and_results_replace_no_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (plans := tmp_path / "plans").mkdir()
    made(plans, f'design = "advice"\n{USUAL}').close()
    whyso_says("study create plans/study.toml --out out/s")
    own = tmp_path / "out/s/study.sqlite"
    assert not (own.stat().st_mode | own.parent.stat().st_mode) & 0o077
    own.chmod(0o644)
    before = {path: path.read_bytes() for path in (own, *plans.iterdir())}
    for name in ("plans/rows.csv", "plans/box.json", "plans/study.toml", "out/s/study.sqlite"):
        with pytest.raises(whyso.SettingError, match="would replace"):
            whyso_says(f"study results out/s --format csv --out {name}")
    for _ in range(2):
        whyso_says("study results out/s --out plans/answers.csv")
    assert before == {path: path.read_bytes() for path in before}
    assert not own.stat().st_mode & 0o077


def test_a_hosted_models_calls_are_told_before_they_are_made(tmp_path, monkeypatch):
    class Listener(Progress):
        def tell(self, message):
            told.append(
                (int(re.search(r"([\d,]+) calls", message)[1].replace(",", "")), texts_sent(server))
            )

    told = []
    for module in ("studies.material", "api.explain"):
        monkeypatch.setattr(f"whyso.{module}.new_progress", lambda **_: Listener())
    with scripted(likes_great) as server:
        address = f"{server.url}/predict?key=secret"
        text = f'design = "trust"\nitems = 2\nbudget = 40\n{USUAL.replace("box.json", address)}'
        made(tmp_path, text).close()
    assert told == [(80, 0), (80, 80)] and 80 < texts_sent(server) <= 160
    assert b"key=secret" not in (tmp_path / "study.sqlite").read_bytes()
