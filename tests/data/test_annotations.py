"""Nested JSON, and the exports of Label Studio and doccano."""

import json

import pandas
import pytest

import whyso
from tests.data.support import as_csv, as_lines, labelled, marked, read
from whyso.data.loading import read_examples

SOUP = [("good soup", "pos"), ("cold tea", "neg")]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (lambda t, y: {"data": {"text": t}, "label": y}, {}),
        (lambda t, y: {"data": {"text": t}, "label": y}, {"text": "data.text"}),
        (lambda t, y: {"_source": {"text": t, "label": y}, "guess": {"label": "x"}}, {}),
        (lambda t, y: {"a": {"b": {"post": t, "label": y}}}, {"text": "a.b.post"}),
        (lambda t, y: {"review": t, "meta": {"title": f"on the {t}", "y": y}}, {"label": "meta.y"}),
        (lambda t, y: {"x": [{"say": t}], "y": [0, y]}, {"text": "x.0.say", "label": "y.1"}),
        (lambda t, y: {"a.b": t, "a": {"b": "other"}, "label": y}, {"text": "a.b"}),
    ],
)
def test_nested_values_are_columns(tmp_path, shape, options):
    rows = [shape(*row) for row in SOUP]
    for data in (rows, pandas.DataFrame(rows)):
        assert labelled(read_examples(data, **options)) == SOUP
    for content in (as_lines(rows), json.dumps(rows), json.dumps({"hits": {"n": 2, "hits": rows}})):
        assert labelled(read(tmp_path, "a.json", content, **options)) == SOUP


@pytest.mark.parametrize("post", ["good soup", "汤很好喝"])
def test_an_unclear_nested_text_is_asked_about(post):
    rows = [{"post": post, "user": {"text": "my life story"}}]
    with pytest.raises(whyso.InputError, match=r"from: 'post', 'user\.text'"):
        read_examples(rows)


def choose(*choices, control="topic"):
    return {"from_name": control, "type": "choices", "value": {"choices": [*choices]}}


def span(start, end, text):
    return {
        "from_name": "why",
        "value": {"start": start, "end": end, "text": text, "labels": ["X"]},
    }


def task(text, *annotations, **data):
    annotations = [each if isinstance(each, dict) else {"result": each} for each in annotations]
    predictions = [{"result": [choose("guess")]}]
    return {"data": {"text": text, **data}, "annotations": annotations, "predictions": predictions}


def test_label_studio_gives_the_label_that_most_annotators_chose(tmp_path):
    a, b = [choose("a")], [choose("b")]
    cancelled, truth = {"result": b, "was_cancelled": True}, {"result": b, "ground_truth": True}
    cases = [
        ([a], "a"),
        ([b, a, a], "a"),
        ([a, b], None),
        ([], None),
        ([cancelled], None),
        ([cancelled, a, []], "a"),
        ([a, a, truth], "b"),
    ]
    tasks = [task(f"text {at}", *own, label="old", gold="old") for at, (own, _) in enumerate(cases)]
    expected = [(f"text {at}", label) for at, (_, label) in enumerate(cases)]
    for options in ({}, {"text": "data.text"}, {"label": "topic"}):
        assert labelled(read(tmp_path, "a.json", json.dumps(tasks), **options)) == expected
    assert {each.label for each in read_examples(tasks, label="data.label")} == {"old"}
    assert labelled(read(tmp_path, "a.json", json.dumps(tasks[0]))) == expected[:1]
    assert labelled(read_examples([task("only a guess")])) == [("only a guess", None)]


def test_label_studio_with_several_choices_or_controls():
    tasks = [task("x", [choose("a", "b")], [choose("b", "a")]), task("y", [choose("a")]), task("z")]
    assert labelled(read_examples(tasks)) == [("x", ["a", "b"]), ("y", ["a"]), ("z", None)]
    tasks = [task("x", [choose("a"), choose("b", control="tone")])]
    with pytest.raises(whyso.InputError, match=r"'topic', 'tone'.*--label"):
        read_examples(tasks)
    assert labelled(read_examples(tasks, label="tone")) == [("x", "b")]


def test_label_studio_spans_are_rationales():
    about_a_span = {"from_name": "topic", "value": {"start": 0, "end": 4, "choices": ["b"]}}
    good, shifted, broken = read_examples(
        [
            task("good soup", [choose("a"), span(0, 4, "good"), about_a_span]),
            task("good soup", [span(1, 5, "good")]),
            task("cold tea", {"result": 3}),
        ]
    )
    assert (good.label, {*marked(good)}) == ("a", {"good"})
    assert shifted.rationale.fault
    assert "not Label Studio's" in broken.fault
    assert "cold tea" in broken.raw


def flat_export(rows, kind):
    """Write annotations as Label Studio's converter does. Each is an id, data and answers."""
    records = [
        {**data, "id": number, **answers, "annotator": 1, "annotation_id": at if answers else None}
        | {"created_at": "2025-01-01T00:00:00Z", "lead_time": 2.5}
        for at, (number, data, answers) in enumerate(rows)
    ]
    if kind == "json":
        return json.dumps(records, indent=2)
    header = sorted({key for record in records for key in record})
    cells = [[record.get(key) for key in header] for record in records]
    lines = [[json.dumps(x) if isinstance(x, list | dict) else x for x in row] for row in cells]
    return as_csv(lines, header=header)


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_a_flat_export_has_one_row_for_each_task(tmp_path, kind):
    soup, tea, pie, jam = ({"text": f"good {x}", "label": "old"} for x in ("soup", "tea", "p", "j"))
    rows = [
        (1, soup, {"topic": "a", "why": [span(0, 4, "good")["value"]]}),
        (1, soup, {"topic": "b"}),
        (1, soup, {"topic": "b"}),
        (2, tea, {"topic": "a"}),
        (2, tea, {"topic": "b"}),
        (3, pie, {}),
    ]
    found = read(tmp_path, f"a.{kind}", flat_export(rows, kind))
    assert labelled(found) == [("good soup", "b"), ("good tea", None), ("good p", None)]
    assert [*map(marked, found)] == [["good"], [], []]
    rows.append((4, jam, {"topic": {"choices": ["a", "b"]}}))
    found = read(tmp_path, f"a.{kind}", flat_export(rows, kind))
    assert [each.label for each in found] == [["b"], None, None, ["a", "b"]]


def test_a_flat_export_whose_columns_were_renamed_and_moved(tmp_path):
    header = ["Mood", "Lead Time", "Text", "ID", "Annotator", "Annotation Id"]
    rows = [(mood, 2, "good soup", 1, at, at) for at, mood in enumerate("abb")]
    assert labelled(read(tmp_path, "a.csv", as_csv(rows, ";", header))) == [("good soup", "b")]


def test_beside_spans_an_imported_column_is_no_label(tmp_path):
    rows = [(1, {"text": "good soup", "source": "web"}, {"why": [span(0, 4, "good")["value"]]})]
    (row,) = read(tmp_path, "a.csv", flat_export(rows, "csv"))
    assert (row.label, marked(row)) == (None, ["good"])


def test_an_imported_label_is_not_taken_for_the_annotators(tmp_path):
    rows = [(1, {"text": "good soup", "label": "old"}, {"sentiment": "pos"})]
    assert labelled(read(tmp_path, "a.json", flat_export(rows, "json"))) == SOUP[:1]
    with pytest.raises(whyso.InputError, match="'label', 'sentiment'"):
        read(tmp_path, "a.csv", flat_export(rows, "csv"))


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("id,text,label,Comments", ["a#b", "C##Go", ""], [["a", "b"], ["C#", "Go"], []]),
        ("ID,data,Label", ["a#b", "a"], [["a", "b"], ["a"]]),
        ("id,text,label,Comments", ["C#", "Go"], ["C#", "Go"]),
        ("id,text,label", ["FOOD#PRICE", "FOOD#QUALITY"], ["FOOD#PRICE", "FOOD#QUALITY"]),
    ],
)
def test_doccano_joins_labels_in_csv(tmp_path, header, cells, expected):
    header = header.split(",")
    rows = [(at, "good soup", cell, "")[: len(header)] for at, cell in enumerate(cells)]
    assert [e.label for e in read(tmp_path, "a.csv", as_csv(rows, header=header))] == expected


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ({"label": [[0, 4, "PRAISE"]]}, None),
        ({"entities": [[0, 4, "PRAISE"]], "cats": ["pos"]}, "pos"),
        ({"entities": [{"label": "X", "start_offset": 0, "end_offset": 4}], "relations": []}, None),
    ],
)
def test_doccano_spans_are_rationales(tmp_path, row, label):
    rows = [{"text": "cold tea"} | {key: [] for key in row}, {"text": "good soup"} | row]
    found = read(tmp_path, "a.jsonl", as_lines(rows))
    assert [(each.label, marked(each)) for each in found] == [(None, []), (label, ["good"])]


def test_an_audit_scores_exports_with_several_labels(tmp_path):
    def scores(texts):
        return [[0.9 if word in text else 0.1 for word in ("rain", "wind")] for text in texts]

    rows = [("rain and wind", ["rain", "wind"]), ("only wind", ["wind"]), ("just rain", ["rain"])]
    joined = [(at, text, "#".join(labels)) for at, (text, labels) in enumerate(rows)]
    (tmp_path / "a.csv").write_text(as_csv(joined, header=("id", "text", "label")))
    tasks = [task(text, [choose(*labels)], label_name="wind") for text, labels in rows]
    model = whyso.model(scores, labels=["rain", "wind"], task="multi-label")
    for data in (tmp_path / "a.csv", tasks):
        audit = whyso.audit(model, data, target="rain", method="occlusion", workers=1)
        assert audit.accuracy == 1
        assert "unknown-labels" not in [each.code for each in audit.warnings]
