import json

import jsonschema
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import whyso
from tests.cli.running import run_command
from tests.label_errors.support import CUES, codes, flagged, planted, read_csv, write_csv
from tests.support import SAMPLES
from whyso.api.loading import schema

ROWS, FLIPS = planted(), {3, 40, 77}
TEXTS, LABELS = [row["text"] for row in ROWS], [row["label"] for row in ROWS]


def test_the_evidence_can_be_counted_in_the_data():
    found = whyso.find_label_errors(ROWS, top=5)
    assert flagged(found) == FLIPS == {*np.argsort(-found.scores)[:3]}
    assert len(found.runners_up) == 2 and not found.warnings
    for each in found.flagged:
        assert {cue.text for cue in each.words[:3]} == {*each.text.split()} & {
            *CUES[each.suggested]
        }
        for cue in each.words:
            others = [row for at, row in enumerate(ROWS) if at != each.row]
            holders = [row["label"] for row in others if f" {cue.text} " in f" {row['text']} "]
            assert each.text[slice(*cue.span)] == cue.text
            assert cue.with_suggested == holders.count(each.suggested)
            assert cue.with_given == holders.count(each.label)
        assert [LABELS[x.row] for x in each.similar] == [each.suggested] * 3
        assert all(len({*x.text.split()} & {*each.text.split()}) > 1 for x in each.similar)


@pytest.mark.parametrize(
    ("food", "sport", "filler"),
    [
        ("米饭 面条 饺子 豆腐 水果", "足球 比赛 教练 网球 冠军", "今天 我们 他们 已经 可能 这里"),
        ("ข้าว อาหาร ผลไม้ ขนม แกง", "ฟุตบอล กีฬา สนาม วิ่ง มวย", "วันนี้ เรา เขา แล้ว อาจ บ้าน"),
    ],
)
def test_scripts_without_spaces(food, sport, filler):
    cues = {"food": food.split(), "sport": sport.split()}
    found = whyso.find_label_errors(planted(cues=cues, filler=filler.split(), gap=""))
    assert flagged(found) == FLIPS
    assert all(each.words[0].text in cues[each.suggested] for each in found.flagged)


def test_pairs_whose_label_is_their_overlap():
    rng = np.random.default_rng(0)
    first, other = (
        [" ".join(f"w{x}" for x in row) for row in rng.integers(9999, size=(120, 4))] for _ in "ab"
    )
    rows = [
        {"premise": a, "hypothesis": a if at % 2 else b, "label": (at + (at in FLIPS)) % 2}
        for at, (a, b) in enumerate(zip(first, other, strict=True))
    ]
    assert flagged(whyso.find_label_errors(rows)) == FLIPS


def test_a_table_whose_label_is_in_a_number():
    frame = pd.DataFrame(planted(labels=3)).assign(price=np.arange(120) * 1.5, label="cheap")
    frame.loc[[*range(60, 120), 3], "label"] = "dear"
    found = whyso.find_label_errors(frame, text="text", fields=["price"])
    assert (found.flagged[0].row, found.flagged[0].words[0].text) == (3, "price ≈ 4.5")
    columns = make_column_transformer((TfidfVectorizer(), "text"), ("passthrough", ["price"]))
    model = make_pipeline(columns, LogisticRegression(solver="newton-cholesky"))
    assert whyso.find_label_errors(frame, model, text="text", fields="price").flagged[0].row == 3
    model.fit(frame[["text", "price"]], frame["label"])
    assert whyso.find_label_errors(frame, model).flagged[0].row == 3


def test_skipped_rows_keep_their_place():
    extra = [{"text": "soup", "label": None}, {"text": " ", "label": "food"}, {"label": "food"}]
    found = whyso.find_label_errors(iter([*extra, *ROWS]))
    assert found.scores[:3].tolist() == [0, 0, 0] and len(found.scores) == 123
    assert flagged(found) == {at + 3 for at in FLIPS}
    assert sum(len(each.rows) for each in found.skipped) == 3


def test_conflicts_and_rows_shared_with_the_test_data():
    rows = [*ROWS, {"text": TEXTS[0].upper(), "label": "sport"}, ROWS[1]]
    test = [{"text": f"{TEXTS[4]} ", "label": "SPORT"}, ROWS[6], {"text": "new", "label": "food"}]
    found = whyso.find_label_errors(rows, test=test)
    assert [[each.row for each in group] for group in found.conflicts] == [[0, 120]]
    assert flagged(found) == {*FLIPS, 120}
    assert [(x.row, x.test_label, x.disagrees) for x in found.shared] == [
        (4, "sport", True),
        (6, "food", False),
    ]
    assert {*found.to_frame()["row"]} == {*FLIPS, 0, 120, 4, 6}
    assert "conflicting" in str(found) and "in the test data too" in str(found)


@pytest.mark.parametrize("final", [KNeighborsClassifier(1), LinearSVC(C=100)])
def test_a_model_that_has_memorised_the_labels_does_not_mislead(final):
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), final).fit(TEXTS, LABELS)
    assert [*model.predict(TEXTS)] == LABELS
    found = whyso.find_label_errors(ROWS, model)
    assert (flagged(found), found.model_use) == (FLIPS, "cross-validated")
    assert [*model.predict(TEXTS)] == LABELS

    def opaque(texts):
        return np.eye(2)[(model.predict(texts) == "sport").astype(int)]

    named = whyso.model(opaque, labels=["food", "sport"])
    found = whyso.find_label_errors(ROWS, named)
    assert (flagged(found), codes(found)) == (FLIPS, ["memorised-labels"])
    assert whyso.find_label_errors(ROWS, named, unseen=True).model_use == "as-is"


def test_a_model_finds_what_the_rows_alone_cannot():
    numbers = np.random.default_rng(0).permutation(120)
    rows = [
        {"text": "x" * (30 + n), "label": "ab"[(n + (at in FLIPS)) % 2]}
        for at, n in enumerate(numbers)
    ]
    alone = whyso.find_label_errors(rows)
    assert (flagged(alone), codes(alone)) == (set(), ["unpredictable-labels"])

    def parity(texts):
        return [[0.9, 0.1] if len(text) % 2 else [0.1, 0.9] for text in texts]

    found = whyso.find_label_errors(rows, whyso.model(parity, labels=["b", "a"]))
    assert set() < flagged(found) <= FLIPS == {*np.argsort(-found.scores)[:3]}
    swapped = whyso.find_label_errors(rows, whyso.model(parity, labels=["a", "b"]))
    assert not swapped.flagged and "below-chance" in codes(swapped)
    with pytest.raises(whyso.InputError, match="which stands for which"):
        whyso.find_label_errors(rows, whyso.model(parity, labels=["c", "d"]))


def test_a_misspelt_label_is_named():
    found = whyso.find_label_errors([*ROWS, {"text": "soup", "label": "fod"}])
    assert codes(found) == ["unchecked-labels"] and "'fod'" in found.warnings[0].message
    assert found.to_frame()[["row", "finding"]].values.tolist()[-1] == [120, "rare label"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TEXTS, "Name the column of labels"),
        ([{"text": text, "label": "a"} for text in TEXTS], "Every row has"),
        ([{"text": text, "label": at / 7} for at, text in enumerate(TEXTS)], "no classes"),
        ([{"text": text, "label": ["a", "b"]} for text in TEXTS], "each must have one"),
    ],
)
def test_data_without_classes_is_refused(rows, message):
    with pytest.raises(whyso.InputError, match=message):
        whyso.find_label_errors(rows)


@pytest.mark.parametrize("count", [2, 7, 120])
def test_every_format_keeps_text_as_text(count, tmp_path):
    rows = [row | {"text": f"=1+1 <script>\x1b[2J {row['text']}"} for row in ROWS[:count]]
    found = whyso.find_label_errors(rows)
    for ending in ("txt", "html", "json", "csv", "xlsx"):
        found.save(tmp_path / f"a.{ending}")
    assert whyso.load(tmp_path / "a.json") == found
    assert "<script>" not in found._repr_html_() and "\x1b[2J" not in str(found)
    listed = len(found.flagged) + len(found.rare)
    assert [row["text"][:2] for row in read_csv(tmp_path / "a.csv")] == ["'="] * listed
    book = pd.read_excel(tmp_path / "a.xlsx", engine="openpyxl")
    assert [text[:2] for text in book["text"]] == ["=1"] * listed


def test_the_stored_sample_opens_and_a_damaged_one_does_not(tmp_path):
    stored = json.loads((sample := SAMPLES / "label-errors-v1.json").read_bytes())
    jsonschema.validate(stored, schema())
    assert flagged(whyso.load(sample)) == {3}
    (tmp_path / "a.json").write_text(json.dumps(stored | {"row_scores": [0.5]}))
    with pytest.raises(whyso.FileError, match="outside the data"):
        whyso.load(tmp_path / "a.json")


def test_the_command(tmp_path):
    data, sheet, out = write_csv(tmp_path / "a.csv", ROWS), tmp_path / "s.csv", tmp_path / "b.csv"
    status, shown, _ = run_command("labels", "-", "--out", str(sheet), stdin=data.read_bytes())
    assert status == 0 and "3 rows (2.5%) are flagged" in shown
    write_csv(sheet, [x | {"corrected_label": x["suggested_label"]} for x in read_csv(sheet)])
    correcting = "labels", str(data), "--corrections", str(sheet)
    assert "changed 3 of 120 rows" in run_command(*correcting, "--out", str(out))[2]
    assert read_csv(out) == planted(flips=())
    for wrong in ([], ["--out", str(data)], ["--out", str(sheet)], ["--top", "1"]):
        assert run_command(*correcting, *wrong)[0] == 2
    assert run_command("labels", str(data), "--out", str(data))[0] == 2
    assert read_csv(data) == ROWS
