"""Taggers, question answering and similarity, against their own forward passes."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import (
    AutoModel,
    AutoModelForQuestionAnswering,
    AutoModelForTokenClassification,
    AutoTokenizer,
    pipeline,
)

import whyso
from tests.tiny import assert_own_scores, small
from whyso.core.document import Document
from whyso.core.records import Feature
from whyso.core.segments import Removal
from whyso.units.segment import Segmenter

NER, QA = "dslim/bert-base-NER", "distilbert/distilbert-base-cased-distilled-squad"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def tagger():
    return pipeline("token-classification", NER, device="cpu")


@given(st.text("xy ,\n", max_size=12), st.text("xy ,\n", max_size=12), st.booleans(), st.data())
def test_a_span_is_followed_through_every_edit(before, after, masked, data):
    text, start = f"x {before} Z {after}", len(before) + 3
    tracked = Feature("Z", "text", ((start, start + 1),))
    removal = Removal("mask", "[MASK]") if masked else Removal()
    segments = Segmenter(Document.of(text), removal=removal, tracked=tracked).cut("word")
    mask = data.draw(
        st.lists(st.booleans(), min_size=len(segments) - 1, max_size=len(segments) - 1)
    )
    (edited,) = segments.build(np.array([[False, *mask]]))
    assert edited.start == edited.index("Z")


@pytest.mark.integration
def test_the_target_stays_on_its_own_occurrence(tagger):
    text = "Jordan said he left Jordan"
    person, place = (whyso.explain(tagger, text, target=whyso.Span(*s)) for s in ((0, 6), (20, 26)))
    assert (person.target, place.target, place.span.spans) == ("PER", "LOC", ((20, 26),))
    assert "Why is “Jordan” LOC?" in str(place)
    for edit in place.evidence:
        ids = tagger.tokenizer(place.edited(edit), return_tensors="pt")
        own = tagger.model(**ids).logits[0, -2].softmax(0).detach()
        tags = [at for at, tag in tagger.model.config.id2label.items() if tag.endswith("LOC")]
        assert edit.scores[place.labels.index("LOC")] == pytest.approx(
            own[tags].sum().item(), abs=1e-4
        )


@pytest.mark.integration
def test_by_default_the_first_entity_is_explained(tagger, tmp_path):
    text = "Ann joined General Motors"
    assert whyso.explain(tagger, text).span.text == "Ann"
    why = whyso.explain(tagger, text, target="ORG", versus="LOC")
    assert (why.span.text, why.top(1)[0].text) == ("General Motors", "joined")
    why.save(tmp_path / "why.json")
    assert whyso.load(tmp_path / "why.json") == why


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input": "nothing here"}, "tags nothing"),
        ({"target": whyso.Span(0, 99)}, "has 8 characters"),
        ({"target": whyso.Span(0, 3, "DOG")}, "no label 'DOG'"),
        ({"poor_reasons": ["Ann"]}, "touches the span"),
        (
            {"input": "so " * 600 + "Ann", "target": whyso.Span(1_800, 1_803)},
            "that the model reads",
        ),
    ],
)
@pytest.mark.integration
def test_a_span_that_cannot_be_explained_says_why(tagger, options, message):
    with pytest.raises(whyso.Error, match=message):
        whyso.explain(tagger, **{"input": "Ann left"} | options)


@pytest.mark.integration
def test_an_extracted_answer():
    given = {"context": "Ann read it and Bob wrote it.", "question": "Who wrote it?"}
    model = whyso.model(QA)
    why = whyso.explain(model, given, fixed="question")
    assert (why.span.text, why.top(1)[0].text) == ("Bob", "wrote")
    renamed = {"text": given["context"], "Question": given["question"]}
    assert whyso.explain(model, renamed, method="occlusion").span.text == "Bob"
    tokenizer = AutoTokenizer.from_pretrained(QA)
    for edit in why.evidence:
        ids = tokenizer(given["question"], why.edited(edit)["context"], return_tensors="pt")
        own, at = model.source(**ids), ids.tokens().index("Bob")
        expected = (own.start_logits[0, at] + own.end_logits[0, at]).item()
        assert edit.scores[0] == pytest.approx(expected, abs=1e-3)
    assert (
        whyso.explain(model, given, target=whyso.Span(0, 3), method="occlusion").scores < why.scores
    )


@pytest.mark.integration
def test_the_similarity_of_two_texts():
    pair = ("the dog sleeps", "a puppy barks")
    why = whyso.explain(whyso.model(EMBEDDER, task="similarity"), pair)
    network, tokenizer = (
        AutoModel.from_pretrained(EMBEDDER),
        AutoTokenizer.from_pretrained(EMBEDDER),
    )
    vectors = [network(**tokenizer(t, return_tensors="pt")).last_hidden_state.mean(1) for t in pair]
    assert why.scores[0] == pytest.approx(torch.cosine_similarity(*vectors).item(), abs=1e-5)
    assert {why.features[at].text for at in np.argsort(-why.weights)[:2]} == {"dog", "puppy"}


def test_a_random_tagger_gives_its_own_probabilities_for_the_span():
    tags = dict(enumerate(["O", "B-DISH", "I-DISH"]))
    network, tokenizer = pair = small(AutoModelForTokenClassification, id2label=tags)

    def own(text):
        ids = tokenizer(text, return_tensors="pt")
        outside, begins, inside = network(**ids).logits[0, ids.tokens().index("soup")].softmax(0)
        return [outside.item(), (begins + inside).item()]

    assert_own_scores(whyso.explain(pair, "the soup was hot", target=whyso.Span(5, 7)), own)


def test_a_random_answerer_gives_its_own_logits_for_the_span():
    network, tokenizer = pair = small(AutoModelForQuestionAnswering)

    def own(texts):
        ids = tokenizer(*texts, return_tensors="pt")
        output, at = network(**ids), ids.tokens().index("hot")
        return [(output.start_logits[0, at] + output.end_logits[0, at + 1]).item()]

    given = ("why ?", "the hot soup was good")
    why = whyso.explain(pair, given, target=whyso.Span(4, 12), fixed=0)
    assert_own_scores(why, own)
    assert whyso.explain(pair, given, method="occlusion").scores >= why.scores


def test_a_random_encoder_gives_the_cosine_of_its_mean_states():
    network, tokenizer = pair = small(AutoModel)

    def own(texts):
        states = (network(**tokenizer(x, return_tensors="pt")).last_hidden_state for x in texts)
        return torch.cosine_similarity(*(each.mean(1) for each in states)).tolist()

    model = whyso.model(pair, task="similarity")
    assert_own_scores(whyso.explain(model, ("hot soup", "cold rain")), own)
