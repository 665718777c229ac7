"""The linear and the structural probes, on states whose content is known."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import whyso
from tests.probes.treebanks import layer_of, treebank
from whyso.probes import structural
from whyso.probes.classification import ClassificationTask, LinearProbeTrainer
from whyso.probes.dataset import ProbeCorpus, ProbeDataset
from whyso.probes.readers import read_sentences
from whyso.probes.states import standardise
from whyso.probes.structural import StructuralTask

TRAIN, TEST = np.arange(300), np.arange(300, 400)


def corpus_of(folder, tasks):
    (path := folder / "a.conllu").write_text(treebank(400))
    corpus = ProbeCorpus(tasks)
    for sentence in read_sentences(path, tasks, None, None)[1]:
        corpus.add(sentence)
    return corpus


def measured(task, states, corpus, folder):
    layer = layer_of(states, corpus.bounds, folder)
    return task.measure(*standardise(layer, TRAIN, TEST, pooled=False), trained=True)


def test_a_linear_probe_is_logistic_regression_in_memory_or_not(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    states = rng.normal(size=(3_000, 24)) @ rng.normal(size=(24, 24)) * 50 + 9
    labels = (states[:, :4] + rng.normal(0, 150, (3_000, 4))).argmax(axis=1)
    labels[::7] = -1
    layer, every = layer_of(states, np.arange(0, 3_001, 10), tmp_path), np.arange(300)
    known = labels >= 0
    in_memory, _ = standardise(layer, every, every, pooled=False)
    weights = LinearProbeTrainer(in_memory, 4).fit(labels, known.sum())
    scaled = stats.zscore(states)
    peer = LogisticRegression(C=16 / 24, tol=1e-8, max_iter=999).fit(scaled[known], labels[known])
    probabilities = softmax(scaled @ weights[:-1] + weights[-1], axis=1)
    assert np.abs(probabilities - peer.predict_proba(scaled)).mean() < 0.01
    monkeypatch.setattr("whyso.probes.states.NUMBERS_PER_CHUNK", 5_000)
    monkeypatch.setattr("whyso.probes.states.NUMBERS_IN_MEMORY", 12_000)
    streamed, _ = standardise(layer, every, every, pooled=False)
    np.testing.assert_allclose(
        LinearProbeTrainer(streamed, 4).fit(labels, known.sum()), weights, atol=0.01
    )
    assert len(streamed) > 10 and sum(b.states.size for b in streamed.in_memory.values()) <= 12_000


def test_the_controls_tell_knowing_from_memorising(tmp_path):
    corpus, rng = corpus_of(tmp_path, ["upos"]), np.random.default_rng(0)
    task, tags = (
        ClassificationTask("upos", ProbeDataset(corpus, TRAIN, TEST), 0),
        corpus.labels("upos"),
    )
    known, memorised, nothing = (
        measured(task, states + rng.normal(0, 0.01, states.shape), corpus, tmp_path)
        for states in (np.eye(6)[tags], np.eye(20)[corpus.word_ids], np.zeros((len(tags), 4)))
    )
    assert (
        known.values["accuracy"] == 1 > 0.8 > known.values["control"]
        and known.values["compression"] > 15
    )
    # The word alone gives each control label, and no more of the tags than its majority does.
    baseline = task.curves([known], [nothing])["accuracy"].baseline
    assert (memorised.values["control"], memorised.values["accuracy"]) == (
        1,
        pytest.approx(baseline, abs=0.01),
    )
    trained = tags[: corpus.bounds[300]]
    least = len(trained) * stats.entropy(np.bincount(trained), base=2) / 1_000
    assert least < nothing.values["kilobits"] < 1.03 * least


@pytest.mark.parametrize(("kind", "measure"), [("distance", "uuas"), ("depth", "root")])
def test_a_structural_probe_finds_a_planted_tree_and_no_other(kind, measure, tmp_path):
    corpus, rng = corpus_of(tmp_path, [kind]), np.random.default_rng(0)
    paths = [structural.path_vectors(corpus.heads(at)) for at in range(400)]
    planted = np.vstack([np.pad(m, ((0, 0), (0, 24 - len(m)))) for m in paths])
    noise = rng.normal(size=(len(planted), 24))
    mixed = np.hstack([planted, noise[:, :8] / 3]) @ stats.ortho_group.rvs(32, random_state=0)
    task = StructuralTask(kind, ProbeDataset(corpus, TRAIN, TEST), 0)
    found, none = (measured(task, states, corpus, tmp_path) for states in (mixed, noise))
    assert (
        found.values[measure] > 0.97
        and found.values["spearman"] > 0.9
        and none.values[measure] < 0.3
    )
    heads = [corpus.heads(at)[:-1] for at in TEST]
    beside = [abs(head - at) == 1 for own in heads for at, head in enumerate(own) if head >= 0]
    expected = np.mean(beside) if kind == "distance" else 0
    assert task.curves([found], [none])[measure].baseline == pytest.approx(expected)


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"short"), Path.unlink])
def test_a_layer_that_is_damaged_during_a_run_is_reported(damage, tmp_path):
    layer = layer_of(np.ones((6, 4)), [0, 3, 6], tmp_path)
    damage(layer.path)
    with pytest.raises(whyso.FileError, match="cut short or deleted"):
        layer.read(np.arange(3))
