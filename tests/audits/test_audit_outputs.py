"""An audit's report, summary and exports, and the command."""

import csv
import io
import json
import subprocess
import sys
from contextlib import suppress

import jsonschema
import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.audits.audited import LABELS, lexicon, quickly, reviews
from tests.support import SAMPLES, damaged
from whyso.api.loading import schema
from whyso.audits import exports

DATA = reviews(200, planted=LABELS)
TRAIN = reviews(400, seed=1, planted=["good"])
SAMPLE = SAMPLES / "audit-v1" / "summary.json"
NASTY = [
    "=1+1 great",
    "@SUM(A1) dull",
    "\t-2 fine",
    "<r><t>x</t> great</r>",
    "<img src=x onerror=alert(1)> <script>alert(1)</script> \x1b[2J\u202e awful",
    "007",
]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    nasty = [{"id": "=id<b>", "text": text, "label": "good"} for text in NASTY]
    asked = {"train": TRAIN, "against": lexicon(), "poor_reasons": ["table"], "limit": 0.01}
    formats = ["jsonl", "csv", "xlsx", "parquet"]
    quickly(lexicon(table=3), [*nasty, {"text": ""}, *DATA], out=folder, export=formats, **asked)
    return folder


@pytest.mark.parametrize("width", [360, 1100])
def test_the_report_stands_alone_and_every_finding_leads_to_examples(out, browser, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((out / "report.html").as_uri())
    assert requests == [(out / "report.html").as_uri()]
    assert page.locator("img, script, b").count() == 0
    assert "<script>alert(1)</script>" in page.locator("main").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    links = page.get_by_role("link", name="Examples").all()
    assert len(links) >= 5
    for link in links:
        assert page.locator(link.get_attribute("href")).locator(".whyso-text").first.is_visible()
    assert "“table” for good, which may be a shortcut" in page.get_by_role("list").inner_text()


def test_the_summary_draws_the_same_report(out, tmp_path):
    result = whyso.load(out / "summary.json")
    result.save(tmp_path / "again.html")
    assert (tmp_path / "again.html").read_bytes() == (out / "report.html").read_bytes()
    assert not {"\x1b", "\u202e"} & {*str(result), *(out / "summary.json").read_text("utf-8")}


def test_version_1_still_opens_whole(tmp_path):
    result, stored = whyso.load(SAMPLE), json.loads(SAMPLE.read_bytes())
    assert (result.shortcuts[0].term, result.passed) == ("table", False)
    result.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == stored
    jsonschema.validate(stored, schema())


@given(st.data())
def test_a_damaged_summary_is_refused_or_can_be_shown(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged-audit.json"
    path.write_text(damaged(SAMPLE, data))
    with suppress(whyso.FileError):
        result = whyso.load(path)
        assert "\x1b" not in str(result) + result._repr_html_()


def test_json_lines_hold_whole_explanations(out, tmp_path):
    lines = [*map(json.loads, (out / "explanations.jsonl").read_text("utf-8").splitlines())]
    assert [(each["model"], each["row"]) for each in lines] == [
        (model, row) for model in (1, 2) for row in range(1, 208)
    ]
    assert "no text" in lines[6]["error"]
    (tmp_path / "why.json").write_text(json.dumps(lines[9]["explanation"]))
    own = whyso.explain(lexicon(table=3), DATA[2]["text"], method="occlusion", unit="bag")
    assert whyso.load(tmp_path / "why.json") == own


def test_the_three_tables_agree_and_no_cell_is_a_formula(out):
    table = pandas.read_parquet(out / "explanations.parquet")
    first = table[(table.model == 1) & (table["rank"] == 1)]
    assert first.text.tolist() == [*NASTY, *(row["text"] for row in DATA)]
    assert first[first.word == "table"].weight.tolist() == pytest.approx(
        [3] * (first.word == "table").sum()
    )
    with (out / "explanations.csv").open(encoding="utf-8-sig", newline="") as file:
        header = next(csv.reader(file))
        lines = [*csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)]
    cells = [cell for line in lines for cell in line if isinstance(cell, str)]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert "'=1+1 great" in cells
    sheet = [*openpyxl.load_workbook(out / "explanations.xlsx").active.iter_rows()]
    assert {cell.data_type for line in sheet for cell in line} == {"n", "s"}
    assert {"=1+1 great", "007", NASTY[3]} <= {cell.value for line in sheet for cell in line}
    assert header == [*table.columns] == [cell.value for cell in sheet[0]]
    at, weights = header.index("weight"), table.weight.fillna(0).tolist()
    assert [line[at] or 0 for line in lines] == weights
    assert [line[at].value or 0 for line in sheet[1:]] == pytest.approx(weights)


def test_what_a_sheet_cannot_hold_goes_on_in_the_next_or_is_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "_SHEET_LINES", 4)
    quickly(lexicon(), ["a b c d", "film " * 7_000], export=tmp_path / "a.xlsx")
    sheets = [[*each.values] for each in openpyxl.load_workbook(tmp_path / "a.xlsx")]
    assert [len(each) for each in sheets] == [4, 3]
    text = sheets[1][2][sheets[1][0].index("text")]
    assert (len(text), text[-1]) == (32_767, "…")


def test_an_export_never_replaces_the_data(tmp_path):
    (path := tmp_path / "explanations.csv").write_text("text\na b")
    with pytest.raises(whyso.SettingError, match="replace its input"):
        quickly(lexicon(), path, out=tmp_path, export="csv")
    with pytest.raises(whyso.SettingError, match="replace its input"):
        quickly(lexicon(), tmp_path / "a.xlsx#Test", export=tmp_path / "a.xlsx")
    with pytest.raises(whyso.SettingError, match="replace its input"):
        quickly(lexicon(), tmp_path, out=tmp_path / "audit")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    whyso.fit_glassbox(TRAIN).save(folder / "model.json")
    pandas.DataFrame(DATA).to_csv(folder / "data.csv", index=False)
    pandas.DataFrame(TRAIN).to_parquet(folder / "train.parquet")
    return folder


def run(folder, arguments, given=None):
    command = [sys.executable, "-m", "whyso", "audit", "--model=model.json", *arguments.split()]
    return subprocess.run(command, cwd=folder, input=given, capture_output=True, check=False)


def test_the_limit_sets_the_exit_status(work):
    asked = "data.csv --train train.parquet --out gate --method occlusion --poor-word great --limit"
    over, within, unclear = (run(work, f"{asked} {limit}") for limit in ("0", "90%", "0.5"))
    assert [each.returncode for each in (over, within, unclear)] == [1, 0, 2]
    assert b"fails your limit" in over.stdout
    assert b"with its sign" in unclear.stderr
    assert whyso.load(work / "gate" / "summary.json").passed


def test_a_messy_file_on_standard_input_gives_the_clean_files_summary(work):
    messy = io.StringIO()
    lines = [(row["text"], LABELS.index(row["label"])) for row in DATA]
    csv.writer(messy, delimiter=";").writerows([("Reviews",), (), ("Text", "LABEL"), (), *lines])
    asked = "--labels bad,good --method occlusion --format json"
    clean = run(work, f"data.csv {asked}")
    assert json.loads(clean.stdout)["explained"] == 200
    assert run(work, f"- {asked}", messy.getvalue().encode("utf-16")).stdout == clean.stdout
