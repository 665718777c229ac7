"""Published classifiers, against their own pipelines."""

import copy

import numpy as np
import pytest
import torch
from transformers import pipeline

import whyso
from tests.support import MNLI, SST2, by_text, codes, texts_of
from tests.tiny import (
    assert_own_scores,
    pipeline_scores,
)

pytestmark = pytest.mark.integration
PAIR = ("A dog sleeps.", "An animal rests.")


@pytest.fixture(scope="module")
def mnli():
    return pipeline("zero-shot-classification", MNLI, device="cpu")


def test_the_main_job_by_name_folder_pair_and_pipeline(sst2, tmp_path):
    sst2.save_pretrained(tmp_path)
    text = "what a great sample sentence !"
    for source in (SST2, tmp_path, (sst2.model, sst2.tokenizer), sst2):
        why = whyso.explain(source, text)
        assert_own_scores(why, pipeline_scores(sst2, why.labels))
        assert (why.target, why.top(1)[0].text) == ("POSITIVE", "great")
        assert (why.trust.level, why.warnings) == ("reliable", ())


@pytest.mark.slow
def test_three_labels_and_a_pair_agree_with_the_pipeline(mnli):
    pipe = pipeline("text-classification", mnli.model, tokenizer=mnli.tokenizer, device="cpu")
    why = whyso.explain(pipe, PAIR, method="occlusion", budget=12)
    assert why.target == "entailment"
    assert_own_scores(why, pipeline_scores(pipe, why.labels))
    assert [PAIR[f.field][slice(*f.spans[0])] for f in why.features] == texts_of(why)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.slow
def test_zero_shot_agrees_with_the_pipeline(mnli, multi_label):
    labels, template = ["sport", "cooking"], "This is about {}."
    arguments = {"hypothesis_template": template, "multi_label": multi_label}

    def own(text):
        answer = mnli(text, labels, **arguments)
        return [answer["scores"][answer["labels"].index(label)] for label in labels]

    built = pipeline(
        "zero-shot-classification",
        mnli.model,
        tokenizer=mnli.tokenizer,
        device="cpu",
        candidate_labels=labels,
        **arguments,
    )
    why = whyso.explain(built, "our football")
    assert_own_scores(why, own)
    assert (why.target, why.top(1)[0].text) == ("sport", "football")
    task = "multi-label" if multi_label else None
    declared = whyso.model(mnli, labels=labels, hypothesis_template=template, task=task)
    assert whyso.explain(declared, why.input) == why


@pytest.mark.slow
def test_zero_shot_says_what_it_lacks(mnli, sst2):
    with pytest.raises(whyso.SettingError, match="needs labels"):
        whyso.explain(mnli, "we won")
    with pytest.raises(whyso.SettingError, match=r"needs one \{\}"):
        whyso.model(mnli, labels=["a", "b"], hypothesis_template="No slot.")
    with pytest.raises(whyso.ModelError, match="entailment"):
        whyso.model(sst2, labels=["a", "b"], hypothesis_template="It is {}.")


def test_masking_uses_the_models_own_token(sst2):
    why = whyso.explain(sst2, "a great film", removal="mask")
    assert why.edited(why.evidence[0]) == "a [MASK] film"
    assert_own_scores(why, pipeline_scores(sst2, why.labels))


def test_an_unknown_token_that_decides_is_not_passed_over(sst2):
    with_it, without = (each["label"] for each in sst2(["it was 👍👍👍", "it was"]))
    assert with_it != without
    why = whyso.explain(sst2, "it was 👍👍👍")
    assert (codes(why), why.trust.level) == (["unknown-token", "unread-matters"], "doubtful")
    assert "its decision changes" in why.warnings[1].message
    assert "No change that was tried" not in why.describe()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_model_given_by_name_runs_on_the_gpu(sst2):
    text = "The plot is thin, but the acting is a joy to watch from start to finish."
    on_gpu = whyso.explain(SST2, text, method="occlusion")
    on_cpu = whyso.explain(sst2, text, method="occlusion")
    assert (on_gpu.model.device, on_cpu.model.device) == ("cuda", "cpu")
    np.testing.assert_allclose(on_gpu.weights, on_cpu.weights, atol=1e-3)
    own = copy.deepcopy(sst2.model).cuda(), sst2.tokenizer
    assert by_text(whyso.explain(own, text, method="occlusion")) == pytest.approx(by_text(on_gpu))
    rough, full = (whyso.explain(whyso.model(own, full_precision=f), text) for f in (False, True))
    assert full.run.precision == "float32"
    assert (np.abs(rough.weights - full.weights) < 4 * np.hypot(rough.stderr, full.stderr)).all()
