"""The exports hold every explanation, and no cell of theirs is a formula."""

import csv
import json

import openpyxl
import pandas
import pytest

import whyso
from tests.audits.helpers import DATA, NASTY, lexicon, quick_audit
from whyso.audits import exports


@pytest.mark.integration
def test_json_lines_hold_whole_explanations(out, tmp_path):
    lines = [*map(json.loads, (out / "explanations.jsonl").read_text("utf-8").splitlines())]
    assert [(each["model"], each["row"]) for each in lines] == [
        (model, row) for model in (1, 2) for row in range(1, 208)
    ]
    assert "no text" in lines[6]["error"]
    (tmp_path / "why.json").write_text(json.dumps(lines[9]["explanation"]))
    own = whyso.explain(lexicon(table=3), DATA[2]["text"], method="occlusion", unit="bag")
    assert whyso.load(tmp_path / "why.json") == own


@pytest.mark.integration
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


@pytest.mark.integration
def test_what_a_sheet_cannot_hold_goes_on_in_the_next_or_is_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "_SHEET_LINES", 4)
    quick_audit(lexicon(), ["a b c d", "film " * 7_000], export=tmp_path / "a.xlsx")
    sheets = [[*each.values] for each in openpyxl.load_workbook(tmp_path / "a.xlsx")]
    assert [len(each) for each in sheets] == [4, 3]
    text = sheets[1][2][sheets[1][0].index("text")]
    assert (len(text), text[-1]) == (32_767, "…")


def test_no_cell_of_a_csv_begins_a_formula(tmp_path):
    quick_audit(lexicon(), NASTY[:2], export=tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        texts = [line["text"] for line in csv.DictReader(file) if line["text"]]
    assert texts == [f"'{text}" for text in NASTY[:2]]


def test_an_export_never_replaces_the_data(tmp_path):
    (path := tmp_path / "explanations.csv").write_text("text\na b")
    with pytest.raises(whyso.SettingError, match="replace its input"):
        quick_audit(lexicon(), path, out=tmp_path, export="csv")
    with pytest.raises(whyso.SettingError, match="replace its input"):
        quick_audit(lexicon(), tmp_path / "a.xlsx#Test", export=tmp_path / "a.xlsx")
    with pytest.raises(whyso.SettingError, match="replace its input"):
        quick_audit(lexicon(), tmp_path, out=tmp_path / "audit")
