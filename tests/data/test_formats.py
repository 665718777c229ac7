"""Each format of a data file gives its rows, or an error that says why not."""

import gzip
import json
import os
import sys

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whyso
from benchmarks.common import DATA
from tests.data.support import as_csv, as_lines, as_xlsx, evidence, marked, read
from tests.support import corpus
from whyso.data.loading import read_examples

ROWS = [("good; fine, “nice”\nreally", "pos"), ("NA", "neg"), ("007", "pos")]


RECORDS = [{"text": text, "label": label} for text, label in ROWS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", as_csv(ROWS)),
        ("a.csv", as_csv(ROWS, ";", ("Text", " LABEL")).encode("utf-8-sig")),
        ("a.CSV", ("My reviews;\n\n" + as_csv(ROWS, ";") + ";\n").encode("utf-16")),
        ("a.csv", "sep=|\n" + as_csv(ROWS, "|")),
        ("a.tsv", as_csv(ROWS, "\t")),
        ("a.tsv", as_csv(ROWS, ";")),
        ("a.csv", as_csv(ROWS).encode("utf-16-le")),
        ("a.csv", "Exported,today\n" + as_csv(ROWS)),
        ("a.csv", as_csv(ROWS, header=("Tweet", "Sentiment"))),
        ("a.txt", as_csv(ROWS, "\t").encode("utf-16")),
        ("piped", as_csv(ROWS, ";")),
        (
            "a.xlsx",
            as_xlsx(Notes=[["made today"]], Data=[["Reviews"], [], ["Text", "label"], *ROWS]),
        ),
        ("piped", as_xlsx(Data=[["text", "label"], *ROWS])),
        ("a.parquet", pandas.DataFrame(RECORDS).to_parquet()),
        ("a.json", json.dumps({"count": 3, "data": RECORDS})),
        ("a.json", pandas.DataFrame(RECORDS).to_json()),
        ("a.json", pandas.DataFrame(RECORDS).to_json(orient="split")),
        ("a.json", pandas.DataFrame(RECORDS).to_json(orient="index")),
        ("a.jsonl", as_lines([RECORDS[0], {"Text": "NA", "LABEL": "neg"}, RECORDS[2]])),
        (
            "a.csv",
            "Export,2024\n" + as_csv([(*row, 1) for row in ROWS], header=("text", "label", "n")),
        ),
        ("a.csv", as_csv([(*row, "0,5") for row in ROWS], ";", ("text", "label", "score, pct"))),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.csv", f"```csv\n{as_csv(ROWS)}```\n"),
        ("piped", f"\n~~~\n{as_lines(RECORDS)}\n~~~"),
        ("a.csv", "Review\n" + as_csv(ROWS, ";", ("Tweet", "Sentiment"))),
        ("a.jsonl.gz", gzip.compress(as_lines(RECORDS).encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_every_form_of_a_file_gives_the_same_rows(tmp_path, name, content):
    assert [(each.input, each.label) for each in read(tmp_path, name, content)] == ROWS


@given(
    st.lists(
        st.text('ab ,;"\t|\n', min_size=1).map(lambda text: f"{text}x"), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_file(tmp_path_factory, texts, delimiter):
    content = as_csv([("1", text) for text in texts], delimiter, ("label", "text"))
    assert [each.input for each in read(tmp_path_factory.getbasetemp(), "a.csv", content)] == texts


def test_a_sheet_is_named_after_its_file_and_its_numbers_read_as_typed(tmp_path):
    content = as_xlsx(Train=[["text"], ["a"]], Test=[["text", "label"], [42, 1], ["007", True]])
    (tmp_path / "a.xlsx").write_bytes(content)
    found = read_examples(tmp_path / "a.xlsx#test")
    assert [(each.input, each.label) for each in found] == [("42", "1"), ("007", "True")]


@pytest.mark.parametrize(
    "lines",
    [
        ["good, but slow", "dull, and long", "fine, really"],
        ["a fine film", "review", "a dull one"],
        ["[spoiler] he dies", "a dull one"],
    ],
)
def test_plain_lines_are_not_taken_for_a_table(tmp_path, lines):
    assert [each.input for each in read(tmp_path, "piped", "\n".join(lines))] == lines


def test_a_label_that_is_a_usual_name_of_a_column_is_no_header(tmp_path):
    rows = [("what a day", "comment"), ("how so", "question"), ("I agree", "comment")]
    found = read(tmp_path, "a.csv", as_csv(rows, header=("tweet", "label")))
    assert [(each.input, each.label) for each in found] == rows


def test_quotes_in_a_tsv_file_without_quoting_join_no_rows(tmp_path):
    texts = ['"so he said', "fine", 'and left"']
    content = "text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts)
    assert [each.input for each in read(tmp_path, "a.tsv", content)] == texts


def test_a_tsv_file_with_a_quoted_header_has_quoting(tmp_path):
    (row,) = read(tmp_path, "a.tsv", '"text"\t"label"\n"a\tb\nc"\t"1"')
    assert row.input == "a\tb\nc"


@pytest.mark.parametrize(("header", "text"), [("text", None), ("Review", None), ("post", "post")])
def test_a_delimiter_in_the_only_column_belongs_to_the_text(tmp_path, header, text):
    texts = ["good; but slow", "dull, and long", "this | that"]
    content = as_csv([[each] for each in texts], header=[header])
    assert [each.input for each in read(tmp_path, "a.csv", content, text=text)] == texts


def test_a_markdown_table_keeps_its_line_numbers(tmp_path):
    content = '```\n| text | label |\n|:--|--:|\n| "so" a \\| b | pos |\n```'
    (row,) = read(tmp_path, "a.txt", content)
    assert (row.name, row.input, row.label) == ("line 4", '"so" a | b', "pos")


def test_half_a_character_is_replaced(tmp_path):
    content = as_lines([{"id": "\udc4d", "text": "👍 \\ud83d \ud83d"}])
    (row,) = read(tmp_path, "a.jsonl", content)
    assert (row.name, row.input) == ("item 1 (\ufffd)", "👍 \\ud83d \ufffd")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_that_is_named_in_another_encoding(tmp_path):
    (folder := tmp_path / os.fsdecode(b"n\xe9g")).mkdir()
    (folder / "a.txt").write_text("dull")
    assert [each.label for each in read_examples(tmp_path)] == ["n\ufffdg"]


def test_a_title_as_wide_as_the_header(tmp_path):
    content = "Export,2024\n" + as_csv(ROWS, header=("Tweet", "Mood"))
    found = read(tmp_path, "a.csv", content, text="tweet", label="mood")
    assert [(each.input, each.label) for each in found] == ROWS


def test_a_folder_per_label(tmp_path):
    for at, (text, label) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{at}.txt").write_text(text + "\n", "utf-16", newline="\r\n")
    (tmp_path / "pos" / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "README").write_text("about")
    assert sorted((each.input, each.label) for each in read_examples(tmp_path)) == sorted(ROWS)
    (tmp_path / "pos" / "more").mkdir()
    with pytest.raises(whyso.FileError, match="'pos' hold"):
        read_examples(tmp_path)


def test_cells_and_pairs_as_python_writes_them(tmp_path):
    (row,) = read(tmp_path, "a.csv", 'text,rationales\na fine film,"[(2, 6)]"')
    assert marked(row) == ["fine"]
    assert [r.input for r in read(tmp_path, "a.jsonl", '["a", "b"]\n["c", "d"]')] == [
        ("a", "b"),
        ("c", "d"),
    ]


def test_a_broken_row_is_kept_with_its_fault(tmp_path):
    rows = read(tmp_path, "a.jsonl", '{"text": "a"}\n{"text": \n\n{"text": "b"}\n{"text": null}')
    assert [(each.name, each.fault) for each in rows if each.fault] == [
        ("line 2", "it is not JSON"),
        ("line 5", "it has no text"),
    ]
    rows = read(tmp_path, "a.csv", "text,label\nfine,1\ngood, but dull,0\nbad,0")
    assert [each.fault for each in rows] == [None, "it has more cells than the header", None]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "title,plot\na,b", "Name it.*'title', 'plot'"),
        ("a.csv", "review,comment\na,b", "Name it"),
        ("a.csv", "text,text\na,b", "more than one column"),
        ("a.csv", 'text,label\n"open,1\nb,0', "quotation.*line 2"),
        (
            "a.csv",
            ("text\n" + "a plain line\n" * 200 + "café\n" * 2).encode() + b"\xe9",
            "--encoding",
        ),
        ("a.csv", "a fine film,food\na dull one,travel", "Name it.*no header"),
        ("piped", "text,label", "no rows"),
        ("a.csv", "question,sentence\nwho is it,it is me", "Name it"),
        ("a.tsv", 'text\tlabel\n"a\nb"\t1\n"c"d\t0', "quotation"),
        ("piped", "title,plot\na,b", "Name it"),
        ("a.xlsx", as_xlsx(A=[["text"], ["a"]], B=[["text"], ["b"]]), "FILE#SHEET.*'A', 'B'"),
        ("a.xlsx", as_xlsx(A=[["text"], ["a"]])[:300], "Cannot open"),
        ("a.xlsx", "text\na", "not the .xlsx file"),
        ("a.parquet", b"PAR1\0\0", "Cannot open"),
        ("a.json", '[{"text": "a"},', "neither JSON"),
        ("a.jsonl.gz", b"\x1f\x8b\x08", "damaged"),
        ("a.docx", "x", "Cannot tell the format"),
        ("val.jsonl", '{"annotation_id": "a", "evidences": []}', "docs"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, message):
    with pytest.raises(whyso.Error, match=message):
        read(tmp_path, name, content)


def test_the_eraser_layout_counts_tokens_across_lines(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "a.txt").write_bytes(b"a  fine film .\r\n\r\nnot dull at all\r\n")
    base = {"annotation_id": "a.txt", "classification": "POS", "query": "What?", "docids": None}
    notes = [
        base | {"evidences": [[evidence("a.txt", 1, 3)], [evidence("a.txt", 4, 6)]]},
        base | {"evidences": [[evidence("a.txt", 4, 60)]]},
        base | {"evidences": []},
        base | {"evidences": [[evidence("../val.jsonl", 0, 1)]]},
    ]
    good, far, empty, missing = read(tmp_path, "val.jsonl", as_lines(notes))
    assert (marked(good), good.label) == (["fine film", "not dull"], "POS")
    assert "out of range" in far.rationale.fault
    assert (empty.input, marked(empty)) == (good.input, [])
    assert "no document" in missing.fault


def test_eraser_pairs_come_from_two_documents_or_from_a_query(tmp_path):
    docs = {"1_hypothesis": "It sleeps", "1_premise": "A dog naps"}
    (tmp_path / "docs.jsonl").write_text(
        as_lines({"docid": k, "document": v} for k, v in docs.items())
    )
    note = {"annotation_id": "1", "query": "", "docids": [*docs]}
    both = note | {"evidences": [[evidence("1_premise", 2, 3), evidence("1_hypothesis", 1, 2)]]}
    asked = note | {"docids": ["1_premise"], "query": "Who?", "evidences": []}
    first, second = read(tmp_path, "val.jsonl", as_lines([both, asked]))
    assert (first.input, marked(first)) == (("A dog naps", "It sleeps"), ["naps", "sleeps"])
    assert second.input == ("A dog naps", "Who?")


@pytest.mark.parametrize("cited", [["b_hypothesis"], ["b_premise"], []])
def test_an_eraser_pair_is_whole_wherever_its_evidence_lies(tmp_path, cited):
    docs = {"b_hypothesis": "It sleeps", "b_premise": "A dog naps"}
    (tmp_path / "docs").mkdir()
    for name, text in docs.items():
        (tmp_path / "docs" / name).write_text(text)
    note = {"annotation_id": "b", "docids": None, "classification": "neutral", "other": "x"}
    content = as_lines([note | {"evidences": [[evidence(name, 0, 1)] for name in cited]}])
    (row,) = read(tmp_path, "val.jsonl", content)
    assert (row.input, row.label) == (("A dog naps", "It sleeps"), "neutral")
    assert marked(row) == [docs[name].split()[0] for name in cited]
    assert read(tmp_path, "val.jsonl", content, label="other")[0].label == "x"


def test_an_eraser_row_that_lacks_half_its_pair_keeps_the_other_half(tmp_path):
    (tmp_path / "docs.jsonl").write_text('{"docid": "b_hypothesis", "document": "It sleeps"}')
    note = {"annotation_id": "b", "evidences": [[evidence("b_hypothesis", 0, 1)]]}
    (row,) = read(tmp_path, "val.jsonl", as_lines([note]))
    assert "no document 'b_premise'" in row.fault
    assert "It sleeps" in row.raw


def test_esnli_marks_words_with_asterisks(tmp_path):
    header = ["pairID", "gold_label", "Sentence1", "Sentence2"]
    header += [f"Sentence{side}_marked_{who}" for who in (1, 2) for side in (1, 2)]
    rows = [
        (
            "p1",
            "neutral",
            "A dog naps.",
            "It is 2*3",
            " A  *dog* naps.",
            "It is 2*3",
            "A dog *naps.*",
            "It is *2*3*",
        ),
        ("p2", "neutral", "A cat.", "It is", "A *dog.*", "It is", "", ""),
    ]
    good, bad = read(tmp_path, "esnli_dev.csv", as_csv(rows, header=header))
    assert (good.label, marked(good)) == ("neutral", ["dog", "naps.", "2*3"])
    assert "not its sentence" in bad.rationale.fault


@pytest.mark.parametrize("name", ["movie_rationales/dev", "esnli/dev"])
@pytest.mark.integration
def test_the_public_corpora_are_read_whole(name):
    rows, examples = corpus(name), read_examples(DATA / f"{name}.jsonl.gz")
    assert [each.label for each in examples] == [row["label_name"] for row in rows]
    counts = [
        sum(len(v) for k, v in row.items() if k.endswith(("highlights", "rationales")))
        for row in rows
    ]
    assert [len(marked(each)) for each in examples] == counts


def test_a_columns_values_in_place_of_its_name_are_refused():
    frame = pandas.DataFrame({"text": ["a", "b"], "label": [0, 1]})
    with pytest.raises(whyso.SettingError, match="names of columns"):
        whyso.audit(len, frame.text, label=frame.label)
    with pytest.raises(whyso.SettingError, match="no kind"):
        whyso.fit_glassbox(frame.text, frame.label)


def test_a_quoted_tab_and_a_quoted_line_break_do_not_make_two_rows(tmp_path):
    (path := tmp_path / "a.tsv").write_text('text\tnote\tid\n"a\tb"\t"c\nd"\t"e\tf"\n')
    assert [each.input for each in read_examples(path)] == ["a\tb"]
