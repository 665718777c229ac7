"""spaCy's text categorisers, against `nlp(text).cats`."""

import shutil

import pytest
import spacy

import whyso
from tests.libraries import NAMES, TEXT, spacy_pipeline
from tests.models.libraries.support import assert_scored_as
from tests.support import codes


def own_scores(nlp):
    return lambda text: [*next(iter(nlp.pipe([text, "more"]))).cats.values()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    spacy_pipeline(path := tmp_path_factory.mktemp("spacy"))
    return path


@pytest.mark.parametrize(
    ("component", "task"), [("textcat", "single-label"), ("textcat_multilabel", "multi-label")]
)
@pytest.mark.parametrize("config", [None, pytest.param({}, marks=pytest.mark.integration)])
def test_an_object_and_its_folder_give_its_categories(component, task, config, tmp_path):
    nlp = spacy_pipeline(tmp_path, components=[component], config=config)
    for source in (nlp, tmp_path):
        why = assert_scored_as(source, own_scores(nlp))
        assert (why.labels, why.model.task) == (tuple(NAMES), task)
        assert why.prediction == pytest.approx(nlp(TEXT).cats, abs=1e-6)


def test_the_empty_text_has_probabilities_though_spacy_gives_it_zeros_alone(folder):
    assert not any(spacy.load(folder)("").cats.values())
    model = whyso.model(folder)
    alone, beside = model.score([""]).scores[0], model.score([TEXT, ""]).scores[1]
    assert alone == pytest.approx(beside)
    assert alone.sum() == pytest.approx(1)
    why = whyso.explain(model, TEXT, method="shapley")
    assert (why.scale, codes(why)) == ("log-odds", [])


def test_a_multi_label_threshold_and_its_own_tokens_are_used():
    nlp = spacy_pipeline(components=["textcat_multilabel"])
    nlp.get_pipe("textcat_multilabel").cfg["threshold"] = 0.3
    why = whyso.explain(nlp, "it isn't good", method="occlusion", unit="token")
    assert why.model.threshold == 0.3
    assert [feature.text for feature in why.features] == ["it", "is", "n't", "good"]


def test_a_pipeline_without_a_trained_categoriser_is_refused():
    nlp = spacy.blank("en")
    with pytest.raises(whyso.ModelError, match="no categories"):
        whyso.model(nlp)
    nlp.add_pipe("textcat")
    with pytest.raises(whyso.ModelError, match="Train or load it first"):
        whyso.model(nlp)


@spacy.Language.component("always_good")
def always_good(doc):
    doc.cats["good"] = 1.0
    return doc


def test_a_folder_with_a_component_from_elsewhere_needs_allow_pickle(folder, tmp_path):
    nlp = spacy.load(folder)
    nlp.add_pipe("always_good")
    nlp.to_disk(tmp_path)
    with pytest.raises(whyso.ModelError, match=r"always_good.*allow_pickle=True"):
        whyso.model(tmp_path)
    assert whyso.model(tmp_path, allow_pickle=True).score([TEXT]).scores[0, 1] == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("spacy.TextCatBOW.v3", "spacy.TorchBiLSTMEncoder.v1"),
        ("spacy.TextCatBOW.v3", "spacy-transformers.TransformerModel.v3"),
        ('factory = "textcat"', 'source = "another_pipeline"'),
        (
            "after_creation = null",
            'after_creation = {"@callbacks":"spacy.copy_from_base_model.v1"}',
        ),
    ],
)
def test_a_folder_that_would_load_more_than_plain_data_needs_it_too(old, new, folder, tmp_path):
    config = shutil.copytree(folder, tmp_path / "copy") / "config.cfg"
    config.write_text(config.read_text().replace(old, new))
    with pytest.raises(whyso.ModelError, match="allow_pickle=True"):
        whyso.model(config.parent)


def test_an_installed_package_loads_if_it_declares_a_pipeline(folder, tmp_path, monkeypatch):
    package, record = tmp_path / "en_pipeline", tmp_path / "en_pipeline-0.0.0.dist-info"
    shutil.copytree(folder, package / "en_pipeline-0.0.0")
    shutil.copy(folder / "meta.json", package)
    (package / "__init__.py").write_text(
        "from spacy.util import load_model_from_init_py\n"
        "def load(**overrides): return load_model_from_init_py(__file__, **overrides)\n"
    )
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: en_pipeline\nVersion: 0.0.0\n")
    (record / "entry_points.txt").write_text("[spacy_models]\nen_pipeline = en_pipeline\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert_scored_as("en_pipeline", own_scores(spacy.load(folder)))
