"""Every row arrives with its own text and label, however the file is laid out."""

import csv
import io
import json
from random import Random

import openpyxl
import pandas
import pyarrow
import pytest
from pyarrow import parquet

import whyso
from tests.data.support import as_lines, as_xlsx, read
from whyso.data.loading import read_examples
from whyso.probes.readers import read_sentences


def rows(folder, name, content, **options):
    """In `content`, " / " parts the lines."""
    found = read(folder, name, content.replace(" / ", "\n"), **options)
    assert not any(each.fault for each in found)
    return [(each.input, each.label) for each in found]


def soup(first, second):
    return [("good soup", first), ("cold tea", second)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "good soup,pos / cold tea,neg", soup("pos", "neg")),
        ("a.csv", "4,u1,good soup / 0,u2,cold tea", soup("4", "0")),
        ("a.csv", "My reviews, /  / good soup,1 / cold tea,0", soup("1", "0")),
        ("a.csv", "good soup,1 / cold tea,0 / text,label", soup("1", "0")),
        ("a.csv", "text,label / good soup,1 / label,text / 0,cold tea", soup("1", "0")),
        ("a.csv", "text,labels / good soup,1 / cold tea,0", soup("1", "0")),
        ("a.csv", "text,labels / good soup,['a'] / cold tea,['b']", soup("a", "b")),
        ("a.csv", "Class Index,text / 3,good soup / 1,cold tea", soup("3", "1")),
        ("a.csv", "text,label_name,label / good soup,,1 / cold tea,,0", soup("1", "0")),
        ("a.csv", "text,label / good soup,1, / cold tea,0", soup("1", "0")),
        ("a.csv", "text,spam / good soup,1 / cold tea,0", soup(None, None)),
        ("a.csv", "# Exported today / text / good soup / cold tea", soup(None, None)),
        ("a.csv", "sep=;\rtext;label\rgood soup;1\rcold tea;0", soup("1", "0")),
        ("a.tsv", "ab01\t1\t\tgood soup / ab01\t0\t*\tcold tea", soup("1", "0")),
        ("a.txt", "good soup\t1 / cold tea\t0", soup("1", "0")),
        ("a.txt", "ham\tgood soup / spam\tcold tea", soup("ham", "spam")),
        ("a.txt", "a1\tgood soup\t5 / a2\tcold tea\t2", soup("5", "2")),
        ("a.txt", "r17\tgood soup / r18\tcold tea", soup(None, None)),
        ("a.txt", "__label__a good soup / __label__b cold tea", soup("a", "b")),
        ("a.txt", "good soup __label__a / cold tea __label__b", soup("a", "b")),
        ("a.txt", "__label__1 , good soup / __label__2 , cold tea", soup("1", "2")),
        ("a.txt", "__label__a __label__b good soup / cold tea", soup(["a", "b"], [])),
        ("a.txt", "3 ||| good soup / 1 ||| cold tea", soup("3", "1")),
        ("a.txt", "good soup@positive / cold tea@negative", soup("positive", "negative")),
        ("a.txt", "pos: good soup / neg: cold tea", soup("pos", "neg")),
        ("a.txt", "good soup;pos; / cold tea;neg;", soup("pos", "neg")),
        (
            "a.txt",
            "Moods; / ; / good soup.;so glad / cold tea.;sad / a.;sad. / b.;so glad",
            [("good soup.", "so glad"), ("cold tea.", "sad"), ("a.", "sad."), ("b.", "so glad")],
        ),
        ("a.txt", "sep=; / good soup;pos / cold tea;neg", soup("pos", "neg")),
        ("a.txt", "1 good soup / 0 cold tea", soup("1", "0")),
        ("a.txt", "1. good soup / 2. cold tea", soup(None, None)),
        ("a.txt", '{"text": "good soup", "gold": 1} / {"text": "cold tea", "gold": 0}', soup(1, 0)),
        ("a.txt", "# Tea / |text|label| / |--|--| / |good soup|1| / |cold tea|0|", soup("1", "0")),
        (
            "piped",
            'good, hot soup,1 / "cold, tea",0',
            [("good, hot soup", "1"), ("cold, tea", "0")],
        ),
        (
            "piped",
            "so low;sad / so high;joy / x;sad",
            [("so low", "sad"), ("so high", "joy"), ("x", "sad")],
        ),
        ("a.txt", '"a / b / c"\t1 / "d / e / f"\t0', [("a\nb\nc", "1"), ("d\ne\nf", "0")]),
        ("a.json", '[["good soup", "pos"], ["cold tea", "neg"]]', soup("pos", "neg")),
        ("a.json", '[["label", "text"], [1, "good soup"], [0, "cold tea"]]', soup(1, 0)),
        ("a.json", '{"message": "ok", "data": [{"text": "a"}]}', [("a", None)]),
    ],
)
def test_a_label_or_an_id_is_no_part_of_the_text(tmp_path, name, content, expected):
    assert rows(tmp_path, name, content) == expected


@pytest.mark.parametrize("word", ["text", "review", "label", "id"])
@pytest.mark.parametrize("at", range(5))
def test_a_text_that_is_a_usual_name_is_no_header(tmp_path, word, at):
    texts = ["missed the bus", "cold tea again", "lost my keys", "wet socks again"]
    texts.insert(at, word)
    labels = ["4" if text == word else "0" for text in texts]
    content = " / ".join(f"{labels[n]},u{n},{text}" for n, text in enumerate(texts))
    assert rows(tmp_path, "a.csv", content) == [*zip(texts, labels, strict=True)]


WORDS = ["good", "soup,", '"so"', "text", "label", "5", "café", "no", "a;b", "|", "review"]


def test_a_table_with_no_header_is_read_whole_or_refused(tmp_path):
    refused = 0
    for seed in range(300):
        rng = Random(seed)
        labels, order = rng.choice([("0", "1"), ("neg", "pos")]), rng.sample(range(3), 3)
        texts = [
            " ".join(rng.choices(WORDS, k=rng.randint(2, 4))) for _ in range(rng.randint(3, 8))
        ]
        expected = [(text, rng.choice(labels)) for text in texts]
        lines = [(*row, f"u{at}") for at, row in enumerate(expected)]
        writer = csv.writer(output := io.StringIO(), delimiter=rng.choice(",;\t"))
        writer.writerows([line[at] for at in order] for line in lines)
        try:
            assert rows(tmp_path, "a.csv", output.getvalue()) == expected, output.getvalue()
        except whyso.InputError as error:
            assert "no header" in str(error)
            refused += 1
    assert refused < 30


@pytest.mark.parametrize(
    "content",
    [
        "Yes, it is / No, it is not",
        "Review, please / good soup / cold tea",
        "no soup / yes please",
        "2 eggs / 3 onions",
        "it costs 1,000 / it costs 2,500",
        "2020, a bad year / 2021, a good one",
        "hi @bob / thanks @amy",
        "I love you, Tom / Thanks, Tom / Bye, Ann",
        "final score: 3 / final score: 1",
        "a\tb / c d / e f",
    ],
)
def test_prose_stays_whole(tmp_path, content):
    assert rows(tmp_path, "a.txt", content) == [(line, None) for line in content.split(" / ")]


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        (
            "a.csv",
            "text,spam / good soup,spam / cold tea,ham",
            {"text": "text", "label": "spam"},
            soup("spam", "ham"),
        ),
        ("a.csv", "good soup,a / cold tea,b", {"text": "column1"}, soup("a", "b")),
        ("a.csv", "good soup,a / text,b", {"text": "column1"}, [("good soup", "a"), ("text", "b")]),
        (
            "a.csv",
            "a b / text / c",
            {"text": "column1"},
            [("a b", None), ("text", None), ("c", None)],
        ),
        (
            "a.csv",
            "1,0,good soup / 0,1,cold tea",
            {"text": "Column 3", "label": "column2"},
            soup("0", "1"),
        ),
        (
            "a.tsv",
            "a dog\tit naps\t1 / a cat\tit sits\t0",
            {"text": ["column1", "column2"]},
            [(("a dog", "it naps"), "1"), (("a cat", "it sits"), "0")],
        ),
        ("a.txt", "[pos] good soup / [neg] cold tea", {"text": "column2"}, soup("[pos]", "[neg]")),
        (
            "a.txt",
            "a b\tc d / e f\tg h",
            {"text": "line"},
            [("a b\tc d", None), ("e f\tg h", None)],
        ),
    ],
)
def test_an_unclear_file_is_refused_with_a_way_on(tmp_path, name, content, options, expected):
    with pytest.raises(whyso.InputError, match="--text column2 --label column1"):
        rows(tmp_path, name, content)
    assert rows(tmp_path, name, content, **options) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('text,label / "so he said,1 / fine,0 / and left",1', ['"so he said', "fine", 'and left"']),
        ('label,text / 1,"so he said / 0,fine / 1,and left"', ['"so he said', "fine", 'and left"']),
        ('text,label / "a, b / c, d",1 / e,0', ["a, b\nc, d", "e"]),
    ],
)
def test_stray_quotation_marks_join_no_rows(tmp_path, content, expected):
    assert [text for text, _ in rows(tmp_path, "a.csv", content)] == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label / by post,0 / from west,0 / well, from north,1"),
        ("a.csv", "text,label / by post,0 / from west,0 / well, from north"),
        ("a.csv", "text,label,note / by post,0, / from west,0, / well, from north,1,"),
        ("a.csv", "text,label,, / by post,0,, / well, from north,1,"),
        ("a.csv", 'id,text,label / 1,by post,0 / 2,from west,0 / "well, from north",1'),
        ("a.csv", 'text,label, / by post,0, / ,,"well, from north"'),
        ("a.csv", "by post,0 / from west,0 / well, from north,1"),
        ("a.tsv", "text\tlabel / by post\t0 / a\twell, from north\t1"),
        ("a.jsonl", '{"text": "a"} / {"text": "b"} / {"text": "well, fr\\u006fm north'),
        ("a.jsonl", '{"text": "a"} / {"text": "well, from north", "text": "b"}'),
        ("a.jsonl", '{"text": "a"} / {"text": ["well,", "from", "north"]}'),
        ("a.jsonl", '{"text": "a"} / {"tetx": {"en": "well, from north"}}'),
        ("a.jsonl", '{"text": "a"} / ["a", "b", "well, from north"]'),
        ("a.json", '{"columns": ["text"], "data": [["a"], ["b", "well, from north"]]}'),
    ],
)
def test_a_row_that_cannot_be_read_keeps_its_text(tmp_path, name, content):
    *others, last = read(tmp_path, name, content.replace(" / ", "\n"))
    assert last.input == ""
    assert "well, from north" in last.raw
    assert not any(each.fault or each.raw for each in others)


def test_a_file_in_a_folder_that_cannot_be_decoded_keeps_its_text(tmp_path):
    (tmp_path / "pos").mkdir()
    (tmp_path / "pos" / "a.txt").write_bytes(b"from north \xff")
    (row,) = read_examples(tmp_path, encoding="utf-8")
    assert "--encoding" in row.fault
    assert "from north" in row.raw


def test_a_folder_of_tables_is_no_folder_per_label(tmp_path):
    (tmp_path / "train").mkdir()
    (tmp_path / "train" / "a.csv").write_text("text,label\ngood soup,1")
    assert [(each.input, each.label) for each in read_examples(tmp_path)] == [("good soup", "1")]


def as_parquet(table):
    parquet.write_table(table, output := io.BytesIO())
    return output.getvalue()


def test_no_column_hides_another_of_its_name(tmp_path):
    table = pyarrow.Table.from_arrays([["a"], ["b"]], names=["text", "text"])
    (tmp_path / "a.parquet").write_bytes(as_parquet(table))
    (tmp_path / "a.json").write_text('{"text": ["a"], "text": ["b"]}')
    frame = pandas.DataFrame([["a", "b"]], columns=["text", "text"])
    for data in (table, frame, tmp_path / "a.parquet", tmp_path / "a.json"):
        with pytest.raises(whyso.FileError, match=r"'text'.*Rename one"):
            read_examples(data)
    with pytest.raises(whyso.InputError, match="'Text', 'text'"):
        rows(tmp_path, "a.csv", "Text,text / a,b")
    assert rows(tmp_path, "a.csv", "Text,text / a,b", text="Text") == [("a", None)]


def test_pairs_whose_one_side_may_be_labels_are_asked_about():
    pairs = [("good soup", "food"), ("late bus", "travel"), ("cold tea", "food")]
    with pytest.raises(whyso.InputError, match="may be labels"):
        read_examples(pairs)
    assert [(e.input, e.label) for e in read_examples(pairs, "text", "text_pair")] == pairs
    assert [e.input for e in read_examples(pairs, ["text", "text_pair"])] == pairs


def with_features(columns, features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pyarrow.table(columns).replace_schema_metadata(metadata)


CLASSES = {"names": ["pos", "neg"], "_type": "ClassLabel"}


def test_class_labels_are_read_by_their_names(tmp_path):
    table = with_features({"text": [*"abcd"], "label": [0, 1, -1, 2]}, {"label": CLASSES})
    for found in (read(tmp_path, "a.parquet", as_parquet(table)), read_examples(table)):
        assert [each.label for each in found[:3]] == ["pos", "neg", None]
        assert "has no name" in found[3].fault
    assert [each.label for each in read_examples(table[:2], label="label_number")] == [0, 1]


@pytest.mark.parametrize("feature", [[CLASSES], {"feature": CLASSES, "_type": "List"}])
def test_lists_of_class_labels_are_read_by_their_names(feature):
    table = with_features({"tokens": [[*"abc"]], "tags": [[1, 0, -100]]}, {"tags": feature})
    (sentence,) = read_sentences(table, [], None, None)[1]
    assert sentence.labels == {"tags": ["neg", "pos", ""]}


def scores(texts):
    return [[0.1, 0.9] if "good" in text else [0.9, 0.1] for text in texts]


def test_an_audit_scores_named_and_listed_labels(tmp_path):
    table = with_features({"text": ["good soup", "cold tea"], "label": [0, 1]}, {"label": CLASSES})
    (tmp_path / "a.parquet").write_bytes(as_parquet(table))
    listed = [{"text": text, "labels": [label]} for text, label in soup("pos", "neg")]
    (tmp_path / "a.jsonl").write_text(as_lines(listed))
    model = whyso.model(scores, labels=["neg", "pos"])
    for name in ("a.parquet", "a.jsonl"):
        audit = whyso.audit(model, tmp_path / name, method="occlusion", workers=1)
        assert audit.accuracy == 1


def test_lists_as_numpy_prints_them_keep_their_words_apart(tmp_path):
    (path := tmp_path / "a.csv").write_text("tokens,tags\n\"['EU' 'says'\n 'no']\",[3 0 1]")
    (sentence,) = read_sentences(path, [], None, None)[1]
    assert (sentence.text, sentence.labels) == ("EU says no", {"tags": ["3", "0", "1"]})


def test_a_sheet_may_have_no_header_and_merged_labels(tmp_path):
    lines = [["good soup", 1], ["fine pie", None], [0.1 + 0.2, 0], ["cold tea", 0]]
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(Data=lines)))
    book["Data"].merge_cells("B1:B2")
    book.save(tmp_path / "a.xlsx")
    found = [(each.input, each.label) for each in read_examples(tmp_path / "a.xlsx")]
    assert found == [("good soup", "1"), ("fine pie", "1"), ("0.3", "0"), ("cold tea", "0")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "from north,deny / text,label / by post,ok / from west,ok", "may be a row"),
        ("a.csv", "a dog barks,it is loud / premise,hypothesis / a cat sleeps,it rests", "a row"),
        ("a.txt", "Storm hits | Reuters / Rain ends | Reuters / Sun is out | AP", "--text line"),
        (
            "a.txt",
            "Awful; the soup was cold / Fine; the tea was hot / Dull; we left",
            "--text line",
        ),
    ],
)
def test_what_may_be_a_row_or_a_part_of_a_text_is_asked_about(tmp_path, name, content, message):
    with pytest.raises(whyso.InputError, match=message):
        rows(tmp_path, name, content)


def test_a_column_of_tags_does_not_hide_the_sentiment(tmp_path):
    content = "text,labels,sentiment / good soup,food,pos / cold tea,drink,neg"
    assert rows(tmp_path, "a.csv", content) == soup("pos", "neg")
