"""`probe`, from the data to the result."""

import tempfile

import pytest
from transformers import AutoModel

import whyso
from tests.glassbox.boxes import reviews
from tests.probes.treebanks import line, treebank
from tests.support import codes, whyso_says
from tests.tiny import deep, tiny

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    (folder / "xx-train.conllu").write_text(treebank(120))
    (folder / "xx-dev.conllu").write_text(treebank(40, 1))
    return folder


@pytest.fixture(scope="module")
def probed(bank):
    return whyso.probe(MINILM, bank, layers=[0, 3])


@pytest.mark.integration
def test_a_real_model_beats_its_controls(probed):
    tags, tree = probed.probes["upos"], probed.probes["distance"].curves["uuas"]
    accuracy = tags.curves["accuracy"]
    assert (probed.layers, probed.trained, probed.tested, tags.best) == ((0, 3), 120, 40, 3)
    assert accuracy.values[1] > 0.98 > max(accuracy.baseline, *accuracy.untrained)
    assert tags.curves["compression"].values[1] > tags.curves["compression"].untrained[1]
    assert tree.values[1] > max(tree.baseline, *tree.untrained) + 0.1
    assert "not shown" not in tags.verdict


def test_a_model_that_knows_nothing_is_not_credited(bank):
    network, tokenizer = tiny("bert", trained=False)
    found = whyso.probe((AutoModel.from_config(network.config), tokenizer), bank, annotation="upos")
    assert "not shown to hold more than" in found.probes["upos"].verdict


def test_the_report_draws_the_curves_and_the_tree(probed, browser, tmp_path):
    probed.save(tmp_path / "a.html")
    page = browser.new_page(viewport={"width": 380, "height": 800})
    page.goto((tmp_path / "a.html").as_uri())
    parse = probed.parse
    assert page.locator(".whyso-parse path").count() == len(parse.gold) + len(parse.recovered)
    wrong = page.locator(".whyso-parse path[stroke-dasharray]").count()
    assert wrong == len({*parse.gold} ^ {*parse.recovered})
    assert page.locator("polyline").count() == 4 + 3 * 5
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    for shown in (page.inner_text("main"), str(probed)):
        assert "Decodable does not mean used" in shown
    probed.save(tmp_path / "a.json")
    assert whyso.load(tmp_path / "a.json") == probed
    assert len(probed.to_frame()) == 2 * 8
    probed.save(tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_states_are_computed_once_and_never_stale(bank, tmp_path):
    network, tokenizer = tiny("bert")
    passes = []
    network.base_model.register_forward_hook(lambda *_: passes.append(1))

    def run(data=bank, annotation="upos"):
        passes.clear()
        return whyso.probe((network, tokenizer), data, annotation=annotation, cache=tmp_path), len(
            passes
        ) > 1

    first, ran = run()
    assert ran and run() == (first, False) and not run(annotation="depth")[1]
    assert run(bank / "xx-train.conllu")[1]
    for path in tmp_path.glob("*/1.bf16"):
        path.write_bytes(path.read_bytes()[:-2])
    assert run() == (first, True)
    network.base_model.embeddings.word_embeddings.weight.data *= 2
    assert run()[1] and network.training
    assert not any(module._forward_hooks for module in network.base_model.encoder.modules())


def test_a_label_per_text_is_probed_and_nothing_is_left_on_disk(sst2, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    rows = [row for row in reviews(200) if "not" not in row["text"]]
    found = whyso.probe(sst2, rows, layers=-1)
    curve = found.probes["label"].curves["accuracy"]
    assert (found.probes["label"].kind, found.layers, curve.baseline) == ("text", (6,), 1)
    assert curve.values[0] > 0.9 and not [*tmp_path.glob("whyso*")]


def test_a_shared_beginning_does_not_give_the_control_away():
    rows = [{"text": f"Review: w{n % 40} w{n % 7}x", "label": n % 3} for n in range(200)]
    curve = whyso.probe(deep("bert"), rows, layers=0).probes["label"].curves["accuracy"]
    assert curve.control[0] < 0.9


def test_strange_words_and_labels_are_warned_of():
    rows = [{"tokens": ["☃", f"w{n}", "a"], "tags": ["A", "B", -100]} for n in range(30)]
    test = [{"tokens": ["☃", f"v{n}"], "tags": ["A" if n else "a", "B"]} for n in range(12)]
    found = whyso.probe(deep("bert"), rows, test=test, layers=0)
    assert (codes(found), found.probes["tags"].classes) == (["unknown-token", "unknown-labels"], 3)
    with pytest.raises(whyso.InputError, match="12 of the test data's 24 labels never occur"):
        whyso.probe(deep("bert"), rows, test=[row | {"tags": ["a", "B"]} for row in test], layers=0)


def test_test_rows_that_were_trained_on_are_not_scored_and_the_cache_is_private(tmp_path):
    rows, cache = reviews(60), tmp_path / "states"
    found = whyso.probe(deep("bert"), rows, test=rows[:25] + reviews(10, 1), layers=0, cache=cache)
    assert (found.tested, len(found.unscored[0].rows)) == (10, 25)
    assert [path for path in (cache, *cache.rglob("*")) if path.stat().st_mode & 0o077] == []
    assert [*cache.rglob("*.bf16")]
    with pytest.raises(whyso.InputError, match="in the training data too"):
        whyso.probe(deep("bert"), rows, test=rows, layers=0)


def test_what_the_model_cannot_read_is_counted(tmp_path):
    long = "".join(line(n, "dog", "NOUN", n - 1) for n in range(1, 32))
    fits = "".join(line(n, "dog", "NOUN", n - 1) for n in range(1, 31))
    unseen = line(1, "\u200b")
    (path := tmp_path / "a.conllu").write_text("\n".join([long, fits, unseen, treebank(50)]))
    found = whyso.probe(tiny("bert", max_position_embeddings=32), path, annotation="upos")
    assert (found.trained + found.tested, codes(found)) == (51, ["too-long"])
    assert [each.rows for each in found.unscored] == [("line 1",), ("line 64",)]
    assert "more than the model's 32 tokens" in " ".join(str(found).split())


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([row | {"label": "x"} for row in reviews(60)], {}, "Every label of 'label' is 'x'"),
        (reviews(12), {}, "too few"),
        (reviews(60), {"annotation": "distance"}, "needs trees"),
        (reviews(60), {"annotation": "topic"}, "no column 'topic'"),
        (reviews(60), {"layers": [5]}, "no layer 5"),
        ([{"tokens": ["a", "b"], "tags": ["x"]}] * 40, {}, "40 where 'tags' has not one label"),
        (treebank(9), {"annotation": "tree"}, "too few"),
        (treebank(60), {"annotation": "lemma"}, "no annotation 'lemma'"),
        (treebank(60), {"annotation": "xpos"}, "it has no label"),
        ("", {}, "nothing to probe"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_probed_is_refused(data, options, message, tmp_path):
    if isinstance(data, str):
        (tmp_path / "a.conllu").write_text(data)
        data = tmp_path / "a.conllu"
    with pytest.raises(whyso.Error, match=message):
        whyso.probe(deep("bert"), data, **options)


@pytest.mark.integration
def test_the_command(bank, tmp_path):
    given = f"probe {bank} --model {MINILM} --annotation upos --layers 1 --out {tmp_path}/a.csv"
    assert "Layer 1 labels" in whyso_says(given)
    assert '"upos","selectivity",1,' in (tmp_path / "a.csv").read_text()
