"""Every kind of model, through each of its wrappers, tells what its network does not read."""

import pytest
import transformers as hf

import whyso
from tests.support import codes
from tests.tiny import small

TEXT = "the soup was zzz good"  # The tokenizer does not know one of these words.
PAIR = ("why soup", TEXT)
CLASSIFIER = hf.AutoModelForSequenceClassification


class OwnPipeline(hf.TextClassificationPipeline):
    def postprocess(self, outputs, **arguments):
        return super().postprocess(outputs, **arguments)


def own_pipeline():
    network, tokenizer = small(CLASSIFIER)
    return whyso.model(OwnPipeline(model=network, tokenizer=tokenizer, device="cpu"))


def zero_shot():
    pair = small(CLASSIFIER, id2label={0: "contradiction", 1: "entailment"})
    return whyso.model(pair, labels=["hot", "cold"], hypothesis_template="very {}")


def language_model(**options):
    return whyso.model(small(hf.AutoModelForCausalLM, "llama"), max_tokens=2, **options)


@pytest.mark.parametrize(
    ("make", "given", "target"),
    [
        (lambda: small(CLASSIFIER), TEXT, None),
        (zero_shot, TEXT, None),
        (own_pipeline, TEXT, None),
        (lambda: small(hf.AutoModelForTokenClassification), TEXT, whyso.Span(4, 8)),
        (lambda: small(hf.AutoModelForQuestionAnswering), PAIR, whyso.Span(4, 8)),
        (lambda: whyso.model(small(hf.AutoModel), task="similarity"), PAIR, None),
        (language_model, TEXT, whyso.Output(" yes")),
        (lambda: language_model(template="{text} ?", labels=["yes", "no"]), TEXT, None),
    ],
    ids=["plain", "zero-shot", "pipeline", "tagger", "answer", "similarity", "output", "prompted"],
)
def test_an_unknown_word_is_reported(make, given, target):
    why = whyso.explain(make(), given, target=target, method="occlusion")
    assert "unknown-token" in codes(why)
