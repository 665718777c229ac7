"""A split is chosen with PATH#NAME, a lone one needs no choosing, and none is guessed."""

import io
import json
import zipfile

import datasets
import numpy as np
import pandas
import pyarrow
import pytest
from pyarrow import feather

import whyso
from tests.data.support import as_csv, as_lines, labelled, read, write_files
from tests.support import whyso_says
from whyso.data.loading import read_examples
from whyso.probes.readers import find_treebank_files, read_sentences

TRAIN = [("good soup", "pos"), ("cold tea", "neg")]
TEST = [("good pie", "pos"), ("wet socks", "neg")]


def records(rows):
    return [{"text": text, "label": label} for text, label in rows]


def columns(rows):
    return {"text": [text for text, _ in rows], "label": [label for _, label in rows]}


def as_zip(files):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


@pytest.mark.parametrize("shape", [list, records, columns])
@pytest.mark.parametrize("wrapper", ["", "data."])
def test_splits_in_json(tmp_path, shape, wrapper):
    def dump(**splits):
        return json.dumps({"version": 2, "data": splits} if wrapper else splits)

    with pytest.raises(whyso.FileError, match=f"'{wrapper}train', '{wrapper}test'.*#{wrapper}test"):
        read(tmp_path, "a.json", dump(train=shape(TRAIN), test=shape(TEST)))
    assert labelled(read_examples(tmp_path / f"a.json#{wrapper}test")) == TEST
    with pytest.raises(whyso.FileError, match=r"no split 'dev'.*train"):
        read_examples(tmp_path / "a.json#dev")
    assert labelled(read(tmp_path, "a.json", dump(train=shape(TRAIN), test=[]))) == TRAIN


def test_splits_with_other_names_or_of_plain_texts(tmp_path):
    for splits in ({"en": records(TRAIN), "de": records(TEST)}, {"dev": ["a"], "test": ["b"]}):
        with pytest.raises(whyso.FileError, match="several splits"):
            read(tmp_path, "a.json", json.dumps(splits))
    assert labelled(read_examples(tmp_path / "a.json#test")) == [("b", None)]


@pytest.mark.parametrize("orient", ["columns", "list", "index"])
def test_a_column_or_a_row_is_no_split(tmp_path, orient):
    frame = pandas.DataFrame(columns(TRAIN) | {"test_name": ["x", "y"]}, index=["train_1", "b"])
    content = json.dumps(frame.to_dict("dict" if orient == "columns" else orient))
    assert labelled(read(tmp_path, "a.json", content)) == TRAIN
    if orient != "index":
        with pytest.raises(whyso.InputError, match="which column"):
            read(tmp_path, "a.json", content.replace('"text"', '"tweet"'))


@pytest.mark.parametrize(
    "files",
    [
        {"train.csv": as_csv(TRAIN), "test.csv": as_csv(TEST), "README.txt": "About"},
        {"train.tsv": as_csv(TRAIN), "test.tsv": as_csv(TEST), "original/notes.txt": "About"},
        {"data/train.json": json.dumps(TRAIN), "data/test.json": json.dumps(TEST)},
        {
            "train/a.csv": as_csv(TRAIN),
            "test/a.csv": as_csv(TEST[:1]),
            "test/b.csv": as_csv(TEST[1:]),
        },
        {"reviews.csv": as_csv(TRAIN), "test.jsonl": as_lines(records(TEST))},
    ],
)
def test_splits_in_a_folder(tmp_path, files):
    write_files(tmp_path, files)
    with pytest.raises(whyso.FileError, match="several splits"):
        read_examples(tmp_path)
    assert labelled(read_examples(f"{tmp_path}#test")) == TEST
    assert labelled(read_examples(f"{tmp_path}/#Test")) == TEST


@pytest.mark.parametrize(
    "files",
    [
        {"train/1.txt": "a b", "bus/2.txt": "c d"},
        {"train/train_1.txt": "a b", "bus/test_2.txt": "c d", "train.csv": as_csv(TRAIN)},
        {"train/1.txt": "a b", "bus/2.txt": "c d", "index.parquet": "x"},
    ],
)
def test_a_folder_per_label_stays_one(tmp_path, files):
    write_files(tmp_path, files)
    assert labelled(read_examples(tmp_path)) == [("c d", "bus"), ("a b", "train")]


def test_a_column_of_splits_filters_only_on_request(tmp_path):
    rows = [(*row, "train") for row in TRAIN] + [(*row, "test") for row in TEST]
    content = as_csv(rows, header=("text", "label", "Split"))
    assert labelled(read(tmp_path, "a.csv", content)) == TRAIN + TEST
    assert labelled(read_examples(tmp_path / "a.csv#test")) == TEST
    read(tmp_path, "a.csv", as_csv(TRAIN))
    with pytest.raises(whyso.FileError, match="no splits"):
        read_examples(tmp_path / "a.csv#test")


def test_a_name_may_hold_the_sign(tmp_path):
    write_files(tmp_path, {"c": "x", "c#1/a.json": json.dumps({"dev": TRAIN, "test": TEST})})
    assert labelled(read_examples(tmp_path / "c#1/a.json#test")) == TEST


def test_a_zip_archive(tmp_path):
    files = {"all.jsonl": as_lines(records(TRAIN)), "__MACOSX/._all.jsonl": "x"}
    assert labelled(read(tmp_path, "a.zip", as_zip(files))) == TRAIN
    with pytest.raises(whyso.FileError, match=r"'all\.jsonl', 'ann\.csv'"):
        read(tmp_path, "a.zip", as_zip(files | {"ann.csv": as_csv(TEST)}))
    assert labelled(read_examples(tmp_path / "a.zip#ann.csv")) == TEST
    with pytest.raises(whyso.FileError, match="Cannot open"):
        read(tmp_path, "a.zip", as_zip(files)[:40])


def test_mappings_in_python():
    with pytest.raises(whyso.InputError, match=r"data\['test'\]"):
        read_examples({"train": TRAIN, "test": TEST})
    assert labelled(read_examples({"train": pandas.DataFrame(records(TRAIN))})) == TRAIN
    assert labelled(read_examples({k: np.array(v) for k, v in columns(TEST).items()})) == TEST
    with pytest.raises(whyso.InputError, match="1, 2 values"):
        read_examples({"text": ["a", "b"], "label": [0]})


def test_a_split_of_a_treebank(tmp_path):
    write_files(tmp_path, {"xx-ud-train.conllu": "", "xx-ud-test.conllu": ""})
    assert find_treebank_files(f"{tmp_path}#test") == (tmp_path / "xx-ud-test.conllu", None)


def dataset(rows):
    """The names are not in the order of the alphabet, or of the model's labels."""
    names = datasets.ClassLabel(names=["pos", "neg"])
    features = datasets.Features({"text": datasets.Value("string"), "label": names})
    numbered = columns([(text, names.str2int(label)) for text, label in rows])
    return datasets.Dataset.from_dict(numbered, features)


def test_the_objects_of_datasets():
    both = datasets.DatasetDict(train=dataset(TRAIN), test=dataset(TEST))
    stream = both["test"].to_iterable_dataset()
    formatted = [both["test"].with_format(kind) for kind in ("numpy", "pandas", "arrow")]
    lone = datasets.DatasetDict(anything=both["test"]), datasets.IterableDatasetDict(a=stream)
    for data in (both["test"], stream, stream.with_format("numpy"), *formatted, *lone):
        assert labelled(read_examples(data)) == TEST
    assert labelled(read_examples(both["test"].select([1]))) == TEST[1:]
    shouting = both["test"].with_transform(lambda x: x | {"text": [*map(str.upper, x["text"])]})
    assert labelled(read_examples(shouting))[0] == ("GOOD PIE", "pos")
    with pytest.raises(whyso.InputError, match=r"'train', 'test'.*data\['test'\]"):
        read_examples(both)


def test_folders_that_datasets_saved(tmp_path):
    both = datasets.DatasetDict(train=dataset(TRAIN), test=dataset(TEST))
    both.save_to_disk(tmp_path / "both", num_shards={"train": 1, "test": 2})
    with pytest.raises(whyso.FileError, match="'train', 'test'"):
        read_examples(tmp_path / "both")
    for path in ("both#test", "both/test"):
        assert labelled(read_examples(tmp_path / path)) == TEST
    # Saving again leaves the earlier shards, and `map` leaves its cache.
    both["train"].select([1, 0]).save_to_disk(tmp_path / "both/test")
    datasets.load_from_disk(tmp_path / "both/test").map(lambda _: {"text": "other"})
    assert labelled(read_examples(tmp_path / "both#test")) == TRAIN[::-1]
    (tmp_path / "both/test/state.json").write_text("{")
    with pytest.raises(whyso.FileError, match="save_to_disk"):
        read_examples(tmp_path / "both#test")


@pytest.mark.parametrize(
    ("pattern", "split"),
    [
        ("data/{split}-0000{n}-of-00002.parquet", "test"),
        ("data/{split}-0000{n}-of-00002-9f3a.parquet", "test"),
        ("sst2/{split}-0000{n}-of-00002.parquet", "sst2/test"),
        ("default/{split}/000{n}.parquet", "default/test"),
        ("{split}_{n}.parquet", "test"),
    ],
)
def test_shards_as_on_the_hub(tmp_path, pattern, split):
    write_files(tmp_path, {"README.md": "About", "images/a.png": "x", ".cache/b.parquet": "x"})
    for name, rows in (("train", TRAIN), ("test", TEST)):
        for at, row in enumerate(rows):
            (path := tmp_path / pattern.format(split=name, n=at)).parent.mkdir(0o700, True, True)
            dataset([row]).to_parquet(path)
    with pytest.raises(whyso.FileError, match=f"several splits: '{split}'"):
        read_examples(tmp_path)
    found = read_examples(f"{tmp_path}#{split}")
    assert labelled(found) == TEST
    assert found[1].name == f"item 1 of '{path.name}'"


def test_a_missing_shard_or_a_pointer_is_refused(tmp_path):
    dataset(TEST).to_parquet(path := tmp_path / "test-00000-of-00002.parquet")
    with pytest.raises(whyso.FileError, match="one of 2 shards"):
        read_examples(tmp_path)
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(whyso.FileError, match="git lfs pull"):
        read_examples(path)


def test_a_feather_file(tmp_path):
    feather.write_feather(pyarrow.table(columns(TEST)), tmp_path / "a.feather")
    assert labelled(read_examples(tmp_path / "a.feather")) == TEST


def test_class_names_in_lists_and_objects(tmp_path):
    names, text = datasets.ClassLabel(names=["wind", "rain"]), datasets.Value("string")
    features = {"text": text, "labels": datasets.List(names), "meta": {"feature": names}}
    cells = {"text": ["a b"], "labels": [[1, 0]], "meta": [{"feature": 1}]}
    data = datasets.Dataset.from_dict(cells, datasets.Features(features))
    data.save_to_disk(tmp_path)
    for source in (data, data.to_iterable_dataset(), tmp_path):
        assert labelled(read_examples(source)) == [("a b", ["rain", "wind"])]
        assert labelled(read_examples(source, label="meta.feature")) == [("a b", "rain")]
    (sentence,) = read_sentences(tmp_path, ["labels"], None, None)[1]
    assert sentence.labels == {"labels": ["rain", "wind"]}


def scores(texts):
    return [[0.1, 0.9] if "good" in text else [0.9, 0.1] for text in texts]


def test_an_audit_takes_a_split_for_its_data_and_for_its_training_data(tmp_path):
    datasets.DatasetDict(train=dataset(TRAIN * 2), test=dataset(TEST)).save_to_disk(tmp_path)
    model = whyso.model(scores, labels=["neg", "pos"])
    options = {"method": "occlusion", "workers": 1}
    audit = whyso.audit(model, f"{tmp_path}#test", train=f"{tmp_path}#train", **options)
    assert (audit.explained, audit.accuracy) == (2, 1)
    with pytest.raises(whyso.FileError, match="several splits"):
        whyso.audit(model, f"{tmp_path}#test", train=tmp_path, **options)
    with pytest.raises(whyso.SettingError, match="its input"):
        whyso.audit(model, f"{tmp_path}#test", out=tmp_path / "out", **options)


def test_no_output_replaces_the_file_of_a_split(tmp_path):
    (path := tmp_path / "a.json").write_text(content := json.dumps({"train": TRAIN, "test": TEST}))
    with pytest.raises(whyso.SettingError, match="would replace"):
        whyso_says(f"glassbox '{path}#train' --out '{path}'")
    assert path.read_text() == content
