"""The readers, the probes and their measures, on states whose content is known."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csgraph
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import whyso
from benchmarks.common import DATA
from tests.probes.treebanks import layer_of, line, treebank
from tests.support import needs
from whyso.data.conllu import read_trees
from whyso.probes import blocks, trees
from whyso.probes.blocks import Blocks
from whyso.probes.corpus import Corpus
from whyso.probes.figures import share
from whyso.probes.labelling import Labelling
from whyso.probes.linear import Learner
from whyso.probes.reading import sentences_of
from whyso.probes.structural import Structure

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
TRAIN, TEST = np.arange(300), np.arange(300, 400)


def corpus_of(folder, tasks):
    (path := folder / "a.conllu").write_text(treebank(400))
    corpus = Corpus(tasks)
    for sentence in sentences_of(path, tasks, None, None)[1]:
        corpus.add(sentence, "the data")
    return corpus


def measured(task, states, corpus, folder):
    layer = layer_of(states, corpus.bounds, folder)
    train = Blocks(layer, TRAIN, False)
    return task.measure(train, Blocks(layer, TEST, False, train), trained=True)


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
    first, second = sentences_of(path, ["pos"], None, None)[1]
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
    (task,), sentences = sentences_of(rows, [], None, None)
    assert [(s.text, s.labels[task]) for s in sentences] == [("It is NA", ["a", "A", "1"])] * 2


@given(st.lists(st.integers(0, 99), min_size=1, max_size=50), st.integers(0, 9))
def test_distances_trees_and_ranks_agree_with_scipy(drawn, seed):
    heads = np.array([-1, *(x % at for at, x in enumerate(drawn, 1))])
    links = np.zeros((len(heads), len(heads)))
    links[range(1, len(heads)), heads[1:]] = 1
    paths, none = csgraph.shortest_path(links, directed=False), np.zeros(len(heads), bool)
    np.testing.assert_array_equal(trees.distances(trees.ancestry(heads)), paths)
    np.testing.assert_array_equal(trees.ancestry(heads).sum(axis=1), paths[0])
    assert trees.spanning_edges(paths, none) == trees.gold_edges(heads, none)
    noise = np.random.default_rng(seed).random(paths.shape)
    apart = noise + noise.T
    least = csgraph.minimum_spanning_tree(np.triu(apart, 1)).nonzero()
    assert trees.spanning_edges(apart, none) == {*zip(*least, strict=True)}
    assert trees.spearman(apart, paths)[1] == pytest.approx(stats.spearmanr(apart[1], paths[1])[0])


def test_a_linear_probe_is_logistic_regression_in_memory_or_not(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    states = rng.normal(size=(3_000, 24)) @ rng.normal(size=(24, 24)) * 50 + 9
    labels = (states[:, :4] + rng.normal(0, 150, (3_000, 4))).argmax(axis=1)
    labels[::7] = -1
    layer, every = layer_of(states, np.arange(0, 3_001, 10), tmp_path), np.arange(300)
    known = labels >= 0
    weights = Learner(Blocks(layer, every, False), 4).fit(labels, known.sum())
    scaled = stats.zscore(states)
    peer = LogisticRegression(C=16 / 24, tol=1e-8, max_iter=999).fit(scaled[known], labels[known])
    chances = softmax(scaled @ weights[:-1] + weights[-1], axis=1)
    assert np.abs(chances - peer.predict_proba(scaled)).mean() < 0.01
    monkeypatch.setattr(blocks, "BLOCK", 5_000)
    monkeypatch.setattr(blocks, "KEPT", 12_000)
    streamed = Blocks(layer, every, False)
    np.testing.assert_allclose(Learner(streamed, 4).fit(labels, known.sum()), weights, atol=0.01)
    assert len(streamed) > 10 and sum(b.states.size for b in streamed._kept.values()) <= 12_000


def test_the_controls_tell_knowing_from_memorising(tmp_path):
    corpus, rng = corpus_of(tmp_path, ["upos"]), np.random.default_rng(0)
    task, tags = Labelling("upos", corpus, TRAIN, TEST, 0), corpus.labels("upos")
    known, memorised, nothing = (
        measured(task, states + rng.normal(0, 0.01, states.shape), corpus, tmp_path)
        for states in (np.eye(6)[tags], np.eye(20)[corpus.types], np.zeros((len(tags), 4)))
    )
    assert known["accuracy"] == 1 > 0.8 > known["control"] and known["compression"] > 15
    # The word alone gives each control label, and no more of the tags than its majority does.
    baseline = task.curves([known], [nothing])["accuracy"].baseline
    assert (memorised["control"], memorised["accuracy"]) == (1, pytest.approx(baseline, abs=0.01))
    trained = tags[: corpus.bounds[300]]
    least = len(trained) * stats.entropy(np.bincount(trained), base=2) / 1_000
    assert least < nothing["kilobits"] < 1.03 * least


@pytest.mark.parametrize(("kind", "measure"), [("distance", "uuas"), ("depth", "root")])
def test_a_structural_probe_finds_a_planted_tree_and_no_other(kind, measure, tmp_path):
    corpus, rng = corpus_of(tmp_path, [kind]), np.random.default_rng(0)
    marks = [trees.ancestry(corpus.heads[corpus.words_of(at)]) for at in range(400)]
    planted = np.vstack([np.pad(m, ((0, 0), (0, 24 - len(m)))) for m in marks])
    noise = rng.normal(size=(len(planted), 24))
    mixed = np.hstack([planted, noise[:, :8] / 3]) @ stats.ortho_group.rvs(32, random_state=0)
    task = Structure(kind, corpus, TRAIN, TEST, 0)
    found, none = (measured(task, states, corpus, tmp_path) for states in (mixed, noise))
    assert found[measure] > 0.97 and found["spearman"] > 0.9 and none[measure] < 0.3
    heads = [corpus.heads[corpus.words_of(at)][:-1] for at in TEST]
    beside = [abs(head - at) == 1 for own in heads for at, head in enumerate(own) if head >= 0]
    expected = np.mean(beside) if kind == "distance" else 0
    assert task.curves([found], [none])[measure].baseline == pytest.approx(expected)


def test_an_interval_holds_though_a_sentences_errors_go_together():
    rng = np.random.default_rng(0)
    lengths = rng.integers(3, 30, (1_000, 80))
    hits = rng.binomial(lengths, rng.beta(4, 1, lengths.shape))
    found = np.array([*map(share, hits, lengths)])
    assert 0.92 < np.mean(np.abs(found[:, 0] - 0.8) <= found[:, 1]) < 0.98
