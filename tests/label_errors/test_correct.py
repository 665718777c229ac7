import json

import openpyxl
import pandas as pd
import pytest

import whyso
from tests.label_errors.support import planted, read_csv, write_csv
from tests.support import SAMPLES

ROWS, TRUE = planted(60, [3, 20]), planted(60, ())


def accepted(data, **settings):
    sheet = whyso.find_label_errors(data, **settings).to_frame()
    return sheet.assign(corrected_label=sheet["suggested_label"])


def renamed(rows, food, sport):
    return [row | {"label": food if row["label"] == "food" else sport} for row in rows]


def as_pandas_writes(rows):
    return pd.DataFrame(rows).assign(id="007", **{"id.1": "=1"}).to_csv(lineterminator="\r\n")


def with_a_title_and_a_broken_row(rows):
    lines = [f'"{row["text"]};\n""é""";{row["label"]}\n' for row in rows]
    return "".join(["\ufeffExport\n\ntext;label\n", *lines, "too;many;cells\n"])


def with_label_names(rows):
    items = ({"text": x["text"], "label": len(x["label"]), "label_name": x["label"]} for x in rows)
    return "".join(f"{json.dumps(item)}\n" for item in items) + "{broken\n"


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", as_pandas_writes),
        ("a.csv", with_a_title_and_a_broken_row),
        ("a.tsv", lambda rows: "".join(f'{x["label"]}\t{x["text"]} 5"\n' for x in rows)),
        ("a.jsonl", with_label_names),
        ("a.jsonl", lambda rows: "".join(json.dumps({"n": 1, "row": x}) + "\n" for x in rows)),
    ],
)
def test_nothing_but_the_labels_changes_in_a_file(name, write, tmp_path):
    data, out = tmp_path / name, tmp_path / f"fixed-{name}"
    data.write_bytes(write(ROWS).encode())
    whyso.correct_labels(data, accepted(data), out=out)
    assert out.read_bytes().decode() == write(TRUE)
    assert data.read_bytes().decode() == write(ROWS)


def test_a_frame_and_parquet_keep_their_types(tmp_path):
    def frame(rows):
        return (
            pd.DataFrame(rows, index=range(160, 100, -1)).astype({"label": "category"}).assign(n=1)
        )

    pd.testing.assert_frame_equal(
        whyso.correct_labels(frame(ROWS), accepted(frame(ROWS))), frame(TRUE)
    )
    frame(ROWS).to_parquet(data := tmp_path / "a.parquet")
    whyso.correct_labels(data, accepted(data), out=tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "b.parquet"), frame(TRUE))


@pytest.mark.parametrize("ending", ["csv", "tsv", "json", "jsonl.gz", "xlsx", "parquet"])
def test_another_format_has_every_column(ending, tmp_path):
    extra = {"id": "007", "id.1": "=1", "n": 2}
    rows, out = [row | extra for row in ROWS], tmp_path / f"a.{ending}"
    assert whyso.correct_labels(rows, accepted(rows), out=out) == [row | extra for row in TRUE]
    read = whyso.correct_labels(out, [{"sheet_key": "", "corrected_label": ""}])
    assert [row | {"n": int(row["n"])} for row in read] == [row | extra for row in TRUE]


def test_a_format_that_would_lose_cells_is_refused(tmp_path):
    (data := tmp_path / "a.csv").write_text(with_a_title_and_a_broken_row(ROWS), "utf-8")
    with pytest.raises(whyso.SettingError, match="would lose"):
        whyso.correct_labels(data, accepted(data), out=tmp_path / "b.jsonl")


@pytest.mark.parametrize(
    ("names", "saved", "encoding"),
    [
        (("01", "02"), {"01": "1", "02": "2"}, "utf-8"),
        (("+", "-"), {}, "utf-16"),
        (("+", "-"), {"'+": "+", "'-": "-"}, "utf-8-sig"),
        (("0.5", "1.0"), {"0.5": "0,5", "1.0": "1"}, "utf-8"),
        (("true", "false"), {"true": "TRUE", "false": "FALSE"}, "utf-8"),
        (("café", "thé"), {}, "cp1252"),
    ],
)
def test_a_sheet_survives_a_spreadsheet(names, saved, encoding, tmp_path):
    data, sheet = write_csv(tmp_path / "a.csv", renamed(ROWS, *names)), tmp_path / "sheet.csv"
    whyso.find_label_errors(data, top=4).save(sheet)
    lines = [{k: saved.get(x, x) for k, x in reversed(row.items())} for row in read_csv(sheet)]
    lines[:2] = [row | {"corrected_label": row["suggested_label"]} for row in lines[:2]]
    write_csv(sheet, lines[::-1], encoding, delimiter=";")
    assert whyso.correct_labels(data, sheet) == renamed(TRUE, *names)


def test_a_workbook_is_taken_back(tmp_path):
    whyso.find_label_errors(ROWS).save(path := tmp_path / "sheet.xlsx")
    book = openpyxl.load_workbook(path)
    for line in (2, 3):
        book.active[f"E{line}"] = book.active[f"D{line}"].value
    book.save(path)
    assert whyso.correct_labels(ROWS, path) == TRUE


def test_labels_that_a_spreadsheet_confuses_need_a_quote():
    rows = renamed(ROWS, "01", "1")
    sheet = accepted(rows)
    with pytest.raises(whyso.InputError, match="drops zeros"):
        whyso.correct_labels(rows, sheet)
    sheet["corrected_label"] = "'" + sheet["corrected_label"]
    assert whyso.correct_labels(rows, sheet) == renamed(TRUE, "01", "1")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.assign(corrected_label="sprot"), "Is it 'sport'"),
        (lambda x: x.assign(label=x["suggested_label"]), "write corrections in"),
        (lambda x: x.drop(columns="sheet_key"), "not both"),
        (lambda x: x.assign(sheet_key=""), "no key"),
        (lambda x: x.assign(sheet_key="whyso2-3-00000000"), "newer whyso"),
        (lambda x: pd.concat([x, x.assign(corrected_label=x["label"])]), "two ways"),
    ],
)
def test_a_faulty_sheet_is_refused(change, message, tmp_path):
    with pytest.raises(whyso.Error, match=message):
        whyso.correct_labels(ROWS, change(accepted(ROWS)), out=tmp_path / "a.csv")
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    "other", [ROWS[1:], ROWS[:10], ROWS[::-1], TRUE, planted(60, [3, 20], seed=1)]
)
def test_a_sheet_of_other_data_is_refused(other):
    with pytest.raises(whyso.InputError, match="not of this data"):
        whyso.correct_labels(other, accepted(ROWS))


def test_the_sheet_knows_its_column_of_labels():
    rows = [{"text": row["text"], "label": "x", "topic": row["label"]} for row in ROWS]
    fixed = whyso.correct_labels(rows, accepted(rows, label="topic"))
    assert [(x["label"], x["topic"]) for x in fixed] == [("x", row["label"]) for row in TRUE]


def test_the_stored_sheet_applies():
    data = SAMPLES / "label-sheet-v1-data.csv"
    before, after = read_csv(data), whyso.correct_labels(data, SAMPLES / "label-sheet-v1.csv")
    assert [at for at, row in enumerate(after) if row != before[at]] == [3]
