"""A local prompted classifier, on a tiny model whose replies have known probabilities."""

import math
from collections import Counter, defaultdict
from functools import cache

import pytest
import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

import whyso

# The prompt's first word says how the model replies. A reply is as likely as it is listed often.
REPLIES = {
    "thinks": [" <think> bad so </think> good"] * 3 + [" <think> bad so </think> bad"],
    "bold": [" ** Good **"] * 3 + [" ** Bad **"],
    "plain": [" good"] * 3 + [" bad"],
    "longer": [" good"] + [" good enough"] * 3,
    "muses": [" <think> so so"],
    "refuses": [" I cannot help"],
    "chats": [" so so"],
    "wavers": [" good . Verdict : bad"],
}


@cache
def scripted_model():
    """A random GPT-2, with an output layer that is solved for these replies' probabilities."""
    texts = [f"{x} soup ?{reply} <end>" for x, replies in REPLIES.items() for reply in replies]
    texts += [f"{x} ?{reply} <end>" for x in ("thinks", "bold", "longer") for reply in REPLIES[x]]
    texts += [f"plain ?{REPLIES['refuses'][0]} <end>"]
    pieces = sorted({*REPLIES, *(f" {word}" for text in texts for word in text.split()[1:])})
    words = Tokenizer(models.WordLevel({x: n for n, x in enumerate(["<unk>", *pieces])}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Split(Regex(r" ?\S+"), "isolated")
    words.decoder = decoders.Fuse()
    end = " <end>"
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token=end, pad_token=end, unk_token="<unk>"
    )
    sizes = {"n_embd": 256, "n_layer": 1, "n_head": 2, "n_positions": 32}
    ends = dict.fromkeys(("bos_token_id", "eos_token_id"), tokenizer.eos_token_id)
    config = GPT2Config(
        vocab_size=len(tokenizer), initializer_range=0.1, tie_word_embeddings=False, **sizes, **ends
    )
    torch.manual_seed(0)
    # In double precision, since the solved layer magnifies the rounding of its inputs.
    network = GPT2LMHeadModel(config).double().eval().requires_grad_(False)
    next_tokens = defaultdict(Counter)
    for ids in tokenizer(texts)["input_ids"]:
        for at in range(1, len(ids)):
            next_tokens[tuple(ids[:at])][ids[at]] += 1
    # There are fewer prefixes than dimensions, so the solution is exact.
    states = torch.stack([network.transformer(torch.tensor([x]))[0][0, -1] for x in next_tokens])
    counts = torch.tensor([[own[x] for x in range(len(tokenizer))] for own in next_tokens.values()])
    logits = counts.double().clamp(min=1e-7).log()
    network.lm_head.weight.copy_((torch.linalg.pinv(states.double()) @ logits).T)
    return network, tokenizer


def explained(manner, labels=("good", "bad"), template="{text} ?"):
    model = whyso.model(scripted_model(), template=template, labels=labels)
    fixed = (0, len(manner))
    return whyso.explain(model, f"{manner} soup", method="occlusion", fixed=fixed)


def own_odds(before, one, other):
    network, tokenizer = scripted_model()
    with torch.no_grad():
        logits = network(**tokenizer(before, return_tensors="pt")).logits[0, -1]
    return logits[tokenizer.convert_tokens_to_ids([one, other])].softmax(0).tolist()


@pytest.mark.parametrize(
    ("manner", "lead", "spelt"),
    [("thinks", " <think> bad so </think>", (" good", " bad")), ("bold", " **", (" Good", " Bad"))],
)
@pytest.mark.parametrize("template", ["{text} ?", "{text} ? "])
def test_labels_are_scored_where_the_model_answers(manner, lead, spelt, template):
    why = explained(manner, template=template)
    assert why.scores == pytest.approx(own_odds(f"{manner} soup ?{lead}", *spelt), abs=1e-5)
    assert why.scores == pytest.approx([0.75, 0.25], abs=1e-4)
    edited = own_odds(f"{manner} ?{lead}", *spelt)
    drop = math.log(why.scores[0] / why.scores[1]) - math.log(edited[0] / edited[1])
    assert why.weights[0] == pytest.approx(drop, abs=1e-5)


def test_a_label_is_not_credited_with_a_longer_one_that_it_begins():
    why = explained("longer", ["good", "good enough"])
    assert why.scores == pytest.approx([0.25, 0.75], abs=1e-4)


@pytest.mark.parametrize(
    ("manner", "message"),
    [
        ("muses", "within the model's reasoning"),
        ("refuses", "refused"),
        ("chats", "gives none of"),
        ("wavers", "contradicts it"),
        ("plain", "no answer for 'plain'. The model refused"),
    ],
)
def test_a_model_that_does_not_answer_is_not_scored(manner, message):
    with pytest.raises(whyso.ModelError, match=message):
        explained(manner)


@pytest.mark.parametrize(
    ("labels", "message"), [(["good", "fair"], "cannot spell"), (["good", "Good"], "apart")]
)
def test_labels_that_the_model_cannot_give_are_refused(labels, message):
    with pytest.raises(whyso.SettingError, match=message):
        explained("bold", labels)
