import copy

import numpy as np
import pytest
import torch
from captum.attr import LayerIntegratedGradients
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.support import SENTIMENT, SST2, codes, rendered
from tests.tiny import deep, tiny

TEXT = "the unwatchable plot drags, but a fine cast shines"
FAMILIES = [
    "bert",
    "distilbert",
    "roberta",
    "xlm-roberta",
    "modernbert",
    "gpt2",
    "llama",
    "bart",
    "t5",
]


def by_word(why, tokenizer, per_token):
    spans = tokenizer(TEXT, return_offsets_mapping=True)["offset_mapping"]
    return [
        sum(w for (a, b), w in zip(spans, per_token, strict=True) if a < end and b > start)
        for feature in why.features
        for start, end in feature.spans
    ]


def log_odds(logits, column):
    return torch.logit(logits.double().softmax(dim=1)[:, column])


@pytest.mark.parametrize(
    ("family", "row"), [("bert", 0), ("gpt2", -1), ("modernbert", slice(None))]
)
@pytest.mark.parametrize("kind", ["raw", "effective", "norm", "residual-norm", "rollout", "alti"])
def test_attention_explains_from_the_position_that_is_pooled(family, row, kind):
    why = whyso.explain(deep(family), TEXT, method=whyso.PooledAttention(kind=kind))
    attention = whyso.read_attention(deep(family), TEXT, kind, merge_heads=True)
    expected = np.atleast_2d(attention.weights[-1, 0, row]).mean(axis=0)
    np.testing.assert_allclose(
        why.weights, by_word(why, deep(family)[1], expected), atol=1e-5, rtol=1e-5
    )
    special = np.abs(expected)[[token.special for token in attention.tokens]].sum()
    assert why.inside.elsewhere == pytest.approx(special / np.abs(expected).sum(), abs=1e-5)
    assert why.trust.matters.passed is not None


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_an_encoder_decoders_shares_add_up_over_the_input(family):
    why = whyso.explain(deep(family), TEXT, method="alti")
    assert why.inside.pooled == "last"
    assert why.weights.sum() + why.inside.elsewhere == pytest.approx(1)


@pytest.mark.parametrize("format", ["txt", "html", "csv", "svg"])
def test_views_say_what_a_method_cannot_tell(format):
    def shown(method):
        why = whyso.explain(deep("bert"), TEXT, method=method)
        return " ".join(rendered(why, format).decode("utf-8-sig").split())

    attention, saliency, signed = map(shown, ("rollout", "saliency", "gradient-x-input"))
    assert ["blind to the" in each for each in (attention, saliency, signed)] == [
        True,
        False,
        False,
    ]
    assert ["unsigned" in each for each in (attention, saliency, signed)] == [True, True, False]
    assert ["supports" in each for each in (attention, saliency, signed)] == [False, False, True]


@pytest.mark.parametrize("family", ["bert", "roberta", "llama"])
def test_saliency_and_gradient_x_input_are_autograds(family):
    network, tokenizer = deep(family)
    embedded = network.get_input_embeddings()(tokenizer(TEXT, return_tensors="pt")["input_ids"])
    score = log_odds(network(inputs_embeds=embedded).logits, 2)
    (gradient,) = torch.autograd.grad(score.sum(), embedded)
    expected = {"saliency": gradient.norm(dim=2), "gradient-x-input": (gradient * embedded).sum(2)}
    for method, per_token in expected.items():
        with torch.inference_mode():
            why = whyso.explain((network, tokenizer), TEXT, method=method, target="LABEL_2")
        np.testing.assert_allclose(
            why.weights, by_word(why, tokenizer, per_token[0].tolist()), rtol=1e-3, atol=1e-4
        )


def test_integrated_gradients_are_captums(sst2):
    network, tokenizer = sst2.model, sst2.tokenizer
    ids = tokenizer(TEXT, return_tensors="pt")["input_ids"]
    baseline = ids.clone()
    baseline[0, 1:-1] = tokenizer.pad_token_id
    peer = LayerIntegratedGradients(
        lambda x: log_odds(network(x).logits, 1), network.get_input_embeddings()
    )
    expected, gap = peer.attribute(ids, baseline, n_steps=20, return_convergence_delta=True)
    why = whyso.explain(
        sst2, TEXT, target="POSITIVE", method=whyso.IntegratedGradients(steps=20, baseline="pad")
    )
    np.testing.assert_allclose(
        why.weights, by_word(why, tokenizer, expected.sum(2)[0].tolist()), atol=1e-3
    )
    assert why.inside.path.gap == pytest.approx(float(gap), abs=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_weights_add_up_to_the_models_own_change(family):
    network, tokenizer = deep(family)
    why = whyso.explain((network, tokenizer), TEXT, method="integrated-gradients", budget=3_000)
    path, ids = why.inside.path, torch.tensor([tokenizer(TEXT)["input_ids"]])
    special = torch.tensor(
        [tokenizer(TEXT, return_special_tokens_mask=True)["special_tokens_mask"]]
    )
    blank = torch.where(special.bool(), ids, tokenizer.convert_tokens_to_ids(path.baseline))
    with torch.no_grad():
        ends = [
            float(log_odds(network(x).logits, why.labels.index(why.target))) for x in (ids, blank)
        ]
    assert path.change == pytest.approx(ends[0] - ends[1], abs=1e-3)
    assert why.weights.sum() == pytest.approx(path.change + path.gap)
    assert "incomplete" not in codes(why)


@pytest.mark.integration
def test_too_few_steps_are_reported_and_more_are_taken_by_default():
    text = "what a great sample sentence !"
    few = whyso.explain(SST2, text, method=whyso.IntegratedGradients(steps=2))
    assert (codes(few), few.trust.level) == (["incomplete"], "doubtful")
    why = whyso.explain(SST2, text, method="integrated-gradients")
    assert abs(why.inside.path.gap) < 0.01 * abs(why.inside.path.change) < abs(few.inside.path.gap)
    assert why.top(1)[0].text == "great"
    assert f"after {why.inside.path.steps} steps" in " ".join(str(why).split())


def test_fixed_text_stays_out_of_the_path_and_versus_flips_the_sign():
    options = {"method": whyso.IntegratedGradients(steps=8), "fixed": [(0, 20)]}
    one = whyso.explain(deep("bert"), TEXT, target="LABEL_0", versus="LABEL_1", **options)
    other = whyso.explain(deep("bert"), TEXT, target="LABEL_1", versus="LABEL_0", **options)
    np.testing.assert_allclose(one.weights, -other.weights, atol=1e-5)
    assert one.weights.sum() == pytest.approx(one.inside.path.change + one.inside.path.gap)
    assert one.features[0].text == "drags"


def test_zero_shot_takes_the_gradient_through_every_labels_pass():
    names = dict(enumerate(("contradiction", "neutral", "entailment")))
    model = whyso.model(
        tiny("bert", id2label=names), labels=["film", "food court"], hypothesis_template="On {}."
    )
    why = whyso.explain(model, "fine cast", method="integrated-gradients")
    blank = whyso.explain(model, "[MASK] [MASK]", method="occlusion").prediction[why.target]
    chance = why.prediction[why.target]
    change = np.log(chance / (1 - chance)) - np.log(blank / (1 - blank))
    assert why.weights.sum() == pytest.approx(change, rel=0.05)
    assert whyso.explain(model, "fine cast", method="raw-attention").inside.elsewhere > 0


@given(st.integers(1, 60), st.sampled_from(["saliency", "integrated-gradients", "rollout"]))
def test_steps_count_against_the_budget(budget, method):
    try:
        why = whyso.explain(deep("distilbert"), "a fine cast", method=method, budget=budget)
    except whyso.BudgetError:
        assert budget < 18
    else:
        assert (why.inside.path.steps if why.inside.path else 1) < why.calls <= budget


def test_a_result_is_stored_and_says_how_to_run_it_again(tmp_path):
    for method in (
        whyso.PooledAttention(kind="norm", layers=[0, 1], heads=1),
        whyso.IntegratedGradients(steps=4),
    ):
        why = whyso.explain(deep("bert"), TEXT, method=method)
        why.save(tmp_path / "why.json")
        assert whyso.load(tmp_path / "why.json") == why
        assert (
            whyso.explain(
                copy.deepcopy(deep("bert")), TEXT, method=type(method)(**why.run.settings)
            )
            == why
        )


def test_a_model_with_no_inside_is_refused():
    for method in ("saliency", "effective-attention"):
        with pytest.raises(whyso.ModelError, match='Use "lime"'):
            whyso.explain(SENTIMENT, TEXT, method=method)
