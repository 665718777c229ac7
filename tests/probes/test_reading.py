"""Sentences from treebanks and tables."""

import gzip

import pytest

import whyso
from benchmarks.common import DATA
from tests.probes.treebanks import line
from tests.support import needs
from whyso.data.formats.conllu import read_trees
from whyso.probes.readers import read_sentences

SPANISH = (
    "# text = Vamos al mar.\n"
    + line(1, "Vamos", "VERB")
    + "2-3\tal\t_\t_\t_\t_\t_\t_\t_\t_\n"
    + line(2, "a", "ADP", 4)
    + line(3, "el", "DET", 4)
    + "3.1\tvoy\t_\tVERB\t_\t_\t_\t_\t1:conj\t_\n"
    + line(4, "mar", "NOUN", 1, "SpaceAfter=No")
    + line(5, ".", "PUNCT", 1)
)


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode("utf-16")),
    ],
)
def test_multi_word_tokens_and_empty_nodes_are_no_words(encode, tmp_path):
    (path := tmp_path / "a.conllu").write_bytes(encode(f"{SPANISH}\n\n{SPANISH.rstrip()}"))
    first, second = read_sentences(path, ["pos"], None, None)[1]
    assert (first.text, second.name) == ("Vamos a el mar.", "line 12")
    assert [first.text[a:b] for a, b in first.spans] == ["Vamos", "a", "el", "mar", "."]
    assert first.heads == second.heads == [-1, 3, 3, 0, 0]
    assert first.labels == {"upos": ["VERB", "ADP", "DET", "NOUN", "PUNCT"]}


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (line(2, "b").replace("\t", " "), "spaces do not part them"),
        ("2\tb\t_\n", "3 field"),
        (line("two", "b"), "not like 3, 3-4 or 3.1"),
        (line(3, "b"), "where 2 comes next"),
        (line(1, "b"), "blank line missing"),
        (line(2, "b", head=9), "HEAD is '9'"),
        (line(2, "b", head="_"), "HEAD is '_'"),
        (line(2, "b", head=2), "circle"),
    ],
)
def test_a_broken_line_is_reported_with_its_number(broken, message, tmp_path):
    (path := tmp_path / "a.conllu").write_text(f"{SPANISH}\n{line(1, 'a')}{broken}", "utf-8")
    with pytest.raises(whyso.FileError, match=f"Line 11 of .*{message}"):
        [*read_trees(path)]


@pytest.mark.integration
def test_a_real_treebank_is_read_whole():
    needs(DATA.is_dir(), f"no evaluation data at {DATA}; set WHYSO_DATA")
    found = [*read_trees(DATA / "ud_ewt" / "dev.conllu.gz")]
    lines = gzip.decompress((DATA / "ud_ewt" / "dev.conllu.gz").read_bytes()).split(b"\n")
    words = sum(each.split(b"\t")[0].isdigit() for each in lines)
    assert (len(found), sum(len(tree.heads) for tree in found)) == (2_001, words)


@pytest.mark.parametrize(
    "rows",
    [
        [{"tokens": ["It", "is", "NA"], "tags": ["a", "A", 1.0]}] * 2,
        [{"Words": "['It', 'is', 'NA']", "labels": '["a", "A", "1"]'}] * 2,
        [{"text": "It is  NA", "tags": "a A 1"}] * 2,
        [
            {"Sentence #": name * (word == "It"), "Word": word, "Tag": tag}
            for name in "12"
            for word, tag in zip(["It", "is", "NA"], "aA1", strict=True)
        ],
    ],
)
def test_each_form_of_table_gives_a_label_per_word(rows):
    (task,), sentences = read_sentences(rows, [], None, None)
    assert [(s.text, s.labels[task]) for s in sentences] == [("It is NA", ["a", "A", "1"])] * 2
