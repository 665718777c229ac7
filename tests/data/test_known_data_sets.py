"""Well-known data sets are read in the layouts that their makers ship. The sentences are ours."""

import csv
import io
import json
from dataclasses import dataclass, field

import pytest

import whyso
from tests.data.support import as_lines, labelled, write_files
from whyso.data.loading import read_examples

TEXTS = [
    "The kettle, as ever, boiled late.",
    '"Never again , she said of the ferry',
    "My keys were under the mat; typical",
    'They call it a "garden" but it is a yard',
    "Who left the gate open ?",
    "A 10/10 for the soup: hot and thick!",
]
SECONDS = [f"Somebody wrote note {at} about that." for at in "abcdef"]
PAIRS = [*zip(TEXTS, SECONDS, strict=True)]
BITS = [*"101100"]
RELATIONS = ["entailment", "neutral", "contradiction"] * 2
INTENTS = ["card_arrival", "top_up_failed", "exchange_rate"] * 2
MOODS = ["anger", "joy", "sadness"] * 2
SPAM = ["ham", "ham", "spam"] * 2
EMOTION_IDS = ["27", "2", "8,20", "27", "2", "27"]
KINDS = ["DESC:manner", "ENTY:animal", "NUM:date"] * 2


def lines(pattern, *columns, header=None):
    rows = [pattern.format(*row, n=at) for at, row in enumerate(zip(*columns, strict=True))]
    return "".join(f"{row}\n" for row in ([header] if header else []) + rows)


def table(*columns, header=None, quoting=csv.QUOTE_ALL):
    writer = csv.writer(output := io.StringIO(), quoting=quoting)
    writer.writerows([*([header] if header else []), *zip(*columns, strict=True)])
    return output.getvalue()


@dataclass
class DataSet:
    files: dict
    path: str
    labels: list
    inputs: list = field(default_factory=lambda: TEXTS)
    error: str = ""  # What the error must say, where a file alone is not enough.
    split: str = ""
    options: dict = field(default_factory=dict)


def one_file(name, content, labels, **more):
    return DataSet({name: content}, name, labels, **more)


MNLI_HEADER = (
    "index promptID pairID genre sentence1_binary_parse sentence2_binary_parse sentence1_parse "
    "sentence2_parse sentence1 sentence2 label1 gold_label"
)
CLINC = {
    f"{kind}{split}": [[text, "oos" if kind else intent] for text, intent in rows]
    for kind in ("oos_", "")
    for split, rows in (
        ("val", zip(SECONDS, INTENTS, strict=True)),
        ("train", zip(SECONDS, INTENTS, strict=True)),
        ("test", zip(TEXTS, INTENTS, strict=True)),
    )
}
DATA_SETS = {
    "CoLA": one_file(
        "in_domain_dev.tsv",
        lines("ab0{n}\t{}\t{}\t{}", BITS, ["" if bit == "1" else "*" for bit in BITS], TEXTS),
        BITS,
    ),
    "SST-2": one_file("dev.tsv", lines("{}\t{}", TEXTS, BITS, header="sentence\tlabel"), BITS),
    "MRPC": one_file(
        "msr_paraphrase_test.txt",
        lines(
            "{}\t70{n}\t71{n}\t{}\t{}",
            *(BITS, TEXTS, SECONDS),
            header="\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String",
        ),
        BITS,
        inputs=PAIRS,
    ),
    "QQP": one_file(
        "dev.tsv",
        lines(
            "{n}\t1{n}\t2{n}\t{}\t{}\t{}",
            *(TEXTS, SECONDS, BITS),
            header="id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate",
        ),
        BITS,
        inputs=PAIRS,
    ),
    "MNLI": one_file(
        "dev_matched.tsv",
        lines(
            "{n}\t6{n}\t6{n}n\tslate\t( a{n} b )\t( c{n} d )\t(S (N a{n}))\t(S (N c{n}))\t{}\t{}"
            "\tneutral\t{}",
            *(TEXTS, SECONDS, RELATIONS),
            header=MNLI_HEADER.replace(" ", "\t"),
        ),
        RELATIONS,
        inputs=PAIRS,
    ),
    "SNLI": one_file(
        "snli_1.0_dev.jsonl",
        as_lines(
            {"annotator_labels": ["neutral"], "gold_label": gold, "sentence1": a, "sentence2": b}
            for (a, b), gold in zip(PAIRS, RELATIONS, strict=True)
        ),
        RELATIONS,
        inputs=PAIRS,
    ),
    "AG News": one_file(
        "test.csv",
        table("341234", SECONDS, TEXTS),
        [*"341234"],
        error="no header.*column3.*--text column",
        options={"text": "column3"},
    ),
    "TREC": one_file("TREC_10.label", lines("{} {}", KINDS, TEXTS), ["DESC", "ENTY", "NUM"] * 2),
    "CLINC150": one_file(
        "data_full.json", json.dumps(CLINC, indent=2), INTENTS, error="'test'.*#", split="#test"
    ),
    "Banking77": one_file(
        "test.csv",
        table(TEXTS, INTENTS, header=["text", "category"], quoting=csv.QUOTE_MINIMAL),
        INTENTS,
    ),
    "SMS Spam": one_file("SMSSpamCollection", lines("{}\t{}", SPAM, TEXTS), SPAM),
    "Sentiment140": one_file(
        "training.1600000.processed.noemoticon.csv",
        table(
            "000444",
            range(1467810001, 1467810007),
            [f"Mon Apr 06 22:19:4{at} PDT 2009" for at in range(6)],
            ["NO_QUERY"] * 6,
            ["_ann_", "bob", "Cy77", "dee", "eli_b", "fay"],
            TEXTS,
        ),
        [*"000444"],
    ),
    "GoEmotions": one_file(
        "test.tsv",
        lines("{}\t{}\t{}", TEXTS, EMOTION_IDS, [f"ee{x}bqej" for x in "ab3de7"]),
        EMOTION_IDS,
    ),
    "TweetEval": DataSet(
        {
            "emotion/mapping.txt": "0\tanger\n1\tjoy\n2\tsadness",
            "emotion/test_text.txt": lines("{} ", TEXTS),
            "emotion/test_labels.txt": lines("{}", "012012"),
            "emotion/val_text.txt": lines("{} ", SECONDS),
            "emotion/val_labels.txt": lines("{}", "210210"),
        },
        "emotion",
        MOODS,
        error="'test', 'val'.*#",
        split="#test",
    ),
    "IMDB": DataSet(
        {
            **dict.fromkeys(["aclImdb/README", "aclImdb/imdb.vocab", "aclImdb/imdbEr.txt"], "x"),
            **dict.fromkeys(["aclImdb/train/urls_pos.txt", "aclImdb/train/labeledBow.feat"], "x"),
            **{f"aclImdb/test/{label}/0_5.txt": SECONDS[0] for label in ("neg", "pos")},
            **{
                f"aclImdb/train/{('neg', 'pos', 'unsup')[at // 2]}/{at}_5.txt": text
                for at, text in enumerate(TEXTS)
            },
        },
        "aclImdb",
        ["neg", "neg", "pos", "pos", None, None],
        error="'test', 'train'.*#",
        split="#train",
    ),
    "emotion": one_file("test.txt", lines("{};{}", TEXTS, MOODS), MOODS),
    "UCI sentences": one_file("yelp_labelled.txt", lines("{}\t{}", TEXTS, BITS), BITS),
    "Jigsaw": one_file(
        "train.csv",
        table(
            [f"00{at}9d77bf" for at in range(6)],
            [f"{text}\n\nSigned, me" for text in TEXTS],
            *([*map(int, BITS)], [0] * 6, [0, 0, 1] * 2),
            header=["id", "comment_text", "toxic", "severe_toxic", "obscene"],
            quoting=csv.QUOTE_NONNUMERIC,
        ),
        BITS,
        inputs=[f"{text}\n\nSigned, me" for text in TEXTS],
        options={"label": "toxic"},
    ),
    "fastText cooking": one_file(
        "cooking.train",
        lines("__label__sauce __label__{} {}", MOODS, TEXTS),
        [["sauce", mood] for mood in MOODS],
    ),
}


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("name", DATA_SETS)
def test_a_data_set_is_read_as_it_is_shipped(tmp_path, name, windows):
    own, files = DATA_SETS[name], DATA_SETS[name].files
    if windows:
        texts = {key: text.lstrip("\ufeff").replace("\r\n", "\n") for key, text in files.items()}
        files = {key: text.replace("\n", "\r\n").encode("utf-16") for key, text in texts.items()}
    write_files(tmp_path, files)
    if own.error:
        with pytest.raises(whyso.Error, match=own.error):
            read_examples(tmp_path / own.path)
    elif own.options:  # It has several columns of labels, and none is guessed.
        assert labelled(read_examples(tmp_path / own.path)) == [(x, None) for x in own.inputs]
    found = read_examples(tmp_path / f"{own.path}{own.split}", **own.options)
    assert labelled(found) == [*zip(own.inputs, own.labels, strict=True)]


def test_fine_labels_and_the_numbers_of_named_ones_can_be_chosen(tmp_path):
    write_files(tmp_path, DATA_SETS["TREC"].files | DATA_SETS["TweetEval"].files)
    assert [e.label for e in read_examples(tmp_path / "TREC_10.label", label="fine_label")] == KINDS
    found = read_examples(tmp_path / "emotion#val", label="label_number")
    assert [each.label for each in found] == [*"210210"]


def test_a_split_of_one_label_is_no_set_of_pairs(tmp_path):
    write_files(tmp_path, DATA_SETS["CLINC150"].files)
    found = read_examples(tmp_path / "data_full.json#oos_test")
    assert labelled(found) == [(text, "oos") for text in TEXTS]


def test_texts_and_labels_in_two_files_must_line_up(tmp_path):
    write_files(tmp_path, {"test_text.txt": "a b\nc d\ne f", "test_labels.txt": "0\n1"})
    with pytest.raises(whyso.FileError, match=r"has 3 lines.*has 2"):
        read_examples(tmp_path)
