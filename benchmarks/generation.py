"""Explaining generated text: time beside captum, a fact's subject, and an answer's source."""

import argparse
import re
from collections import Counter, defaultdict
from functools import partial
from itertools import pairwise
from time import process_time
from unittest.mock import patch

import numpy as np

import whyso
from benchmarks.common import machine, peak_megabytes, rows
from benchmarks.facts import HELD_OUT, TUNING

GPT2 = "openai-community/gpt2"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
NAMES = ("Ada", "Boris", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivan", "Juno")
CITIES = ("Lima", "Oslo", "Cairo", "Paris", "Tokyo", "Delhi", "Rome", "Berlin", "Madrid", "Dublin")
JOBS = (
    "baker",
    "pilot",
    "nurse",
    "farmer",
    "teacher",
    "lawyer",
    "painter",
    "doctor",
    "chef",
    "judge",
)


def load(name):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return network, AutoTokenizer.from_pretrained(name)


def speed_case(tokenizer, number):
    """An instruction of 200 tokens, ten sentences of context, and an answer of 20 tokens."""

    def tokens(text, count):
        return tokenizer.decode(tokenizer(text, add_special_tokens=False)["input_ids"][:count])

    texts = rows("sst2/dev")[70 * number :]
    prose = [row["text"].replace("{", "").replace("}", "") for row in texts]
    instruction, answer = (
        tokens(" ".join(prose[:40]), 200),
        tokens(" ".join(["", *prose[60:70]]), 20),
    )
    return instruction, [f" {text}" for text in prose[40:50]], answer


def speed(options):
    """Time whyso and captum on the very same prompts: each sentence brings its own space."""
    from captum.attr import FeatureAblation, LLMAttribution, TextTemplateInput

    from whyso.models.hf import kernels

    network, tokenizer = load(options.model or CHAT)
    model, question, fed = whyso.model((network, tokenizer)), " What do the critics think?", []
    network.get_input_embeddings().register_forward_hook(lambda _, x, y: fed.append(x[0].numel()))

    def ours(instruction, context, answer, budget=None):
        ends = np.cumsum([len(instruction), *map(len, context)]).tolist()
        spans = [(start + 1, end) for start, end in pairwise(ends)]
        prompt, target = instruction + "".join(context) + question, whyso.Output(answer)
        settings = {"target": target, "unit": spans, "method": "occlusion", "budget": budget}
        return whyso.explain(model, prompt, **settings).weights

    def ours_on_torchs_kernels(*given):
        with patch.object(kernels, "onednn_is_faster", lambda: False):
            return ours(*given)

    def theirs(instruction, context, answer):
        given = TextTemplateInput(instruction + "{}" * 10 + question, context, baselines=[""] * 10)
        ids = tokenizer(answer, add_special_tokens=False, return_tensors="pt")["input_ids"][0]
        method = LLMAttribution(FeatureAblation(network), tokenizer)
        found = method.attribute(given, target=ids, forward_in_tokens=options.per_token)
        return found.seq_attr.numpy()

    sides = {"captum": theirs, "whyso with its checks": ours}
    if kernels.onednn_is_faster():
        sides["the same, on torch's own kernels"] = ours_on_torchs_kernels
    sides["whyso, `budget=11`"] = partial(ours, budget=11)
    for side in sides.values():  # The libraries' first calls are slower.
        side("Read:", [" So."] * 10, " Yes")
    seconds, tokens, weights = (defaultdict(list) for _ in range(3))
    for number in range(options.cases or 5):
        for name, side in sides.items():
            fed.clear()
            given, started = speed_case(tokenizer, number), process_time()
            weights[name].append(side(*given))
            seconds[name].append(process_time() - started)
            tokens[name].append(sum(fed))
    print(
        "| | processor seconds | tokens run | times captum's speed (range) | largest difference |"
    )
    print("|---|---|---|---|---|")
    for name, own in seconds.items():
        ratios = np.divide(seconds["captum"], own)
        gap = np.abs(np.subtract(weights[name], weights["captum"])).max()
        print(
            f"| {name} | {np.mean(own):.1f} | {np.mean(tokens[name]):,.0f} | "
            f"{sum(seconds['captum']) / sum(own):.2f}× ({ratios.min():.2f} to {ratios.max():.2f}) "
            f"| {gap:.0e} |"
        )
    print(f"\nPeak memory, with captum's: {peak_megabytes():.0f} MB.")


def knows(network, tokenizer, prompt, answer):
    """Tell whether each token of the answer is the network's likeliest, by a pass of its own."""
    ids = tokenizer(f"{prompt} {answer}", return_tensors="pt")["input_ids"]
    start = len(tokenizer(prompt)["input_ids"])
    return network(ids).logits[0, start - 1 : -1].argmax(-1).equal(ids[0, start:])


def facts(options):
    """Count how often a word of a fact's subject has the largest weight, on either scale."""
    name, asked = options.model or GPT2, TUNING if options.tuning else HELD_OUT
    network, tokenizer = load(name)
    model = whyso.model((network, tokenizer))
    firsts, reliable, misses, known = Counter(), Counter(), [], 0
    for marked, answer in asked:
        before, subject, after = re.split(r"[][]", marked)
        prompt, target = before + subject + after, whyso.Output(f" {answer}")
        if not knows(network, tokenizer, prompt, answer):
            continue
        known += 1
        for method in ("auto", "lime"):
            why = whyso.explain(model, prompt, target=target, method=method)
            (first,) = why.top(1)
            start = first.spans[0][0]
            is_subject = first.weight > 0 and len(before) <= start < len(before + subject)
            firsts[method, why.scale] += is_subject
            reliable[method, why.scale] += why.trust.level == "reliable"
            if method == "auto" and not is_subject:
                misses.append(f"{marked} {answer}: {first.text}")
    print(f"{name} knows {known} of {len(asked)} facts.\n")
    print("| method | scale | the subject is first | reliable |\n|---|---|---|---|")
    for key, count in firsts.items():
        print(f"| {' | '.join(key)} | {count} | {reliable[key]} |")
    print("\nWhat the default puts first instead:", *misses, sep="\n")


def case(seed):
    """Ten made-up facts of one form, a question on one, its answer and its place."""
    rng = np.random.default_rng(seed)
    names, cities, jobs = (rng.permutation(each).tolist() for each in (NAMES, CITIES, JOBS))
    facts = [f"{n} is a {j} and lives in {c}." for n, c, j in zip(names, cities, jobs, strict=True)]
    at, about_city = int(rng.integers(10)), seed % 2
    question = f"Where does {names[at]} live?" if about_city else f"What is {names[at]}'s job?"
    return (
        {"context": " ".join(facts), "question": question},
        (cities if about_city else jobs)[at],
        at,
    )


def sources(options):
    """Count how often the sentence that holds the answer gets the largest weight."""
    name, cases = options.model or CHAT, options.cases or 40
    template = "{context}\n\nAnswer in a few words. {question}"
    if name == CHAT:
        template = [{"role": "user", "content": template}]
    model = whyso.model(name, template=template, max_tokens=12)
    firsts = {"occlusion": [], "lime": [], "auto": []}
    for seed in range(cases):
        given, answer, at = case(seed)
        explain = partial(whyso.explain, model, given, fixed="question")
        why = explain(method="occlusion", unit="sentence", budget=11)
        said = re.findall(r"\w+", why.output.text.casefold())
        if [word for word in (*CITIES, *JOBS) if word.casefold() in said] == [answer]:
            start, end = why.features[at].spans[0]
            lime = explain(method="lime", unit="sentence", budget=options.budget)
            for own, each in zip(
                firsts.values(), (why, lime, explain(budget=options.budget)), strict=True
            ):
                own.append(start <= each.features[each.weights.argmax()].spans[0][0] < end)
    print(f"{name} answers {len(firsts['lime'])} of {cases} rightly. Source first:")
    print(", ".join(f"{method} {sum(own)}" for method, own in firsts.items()))


def main():
    parts = {each.__name__: each for each in (speed, facts, sources)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--model", help=f"by default {GPT2} for facts, and else {CHAT}")
    parser.add_argument("--cases", type=int, help="by default 5 for speed, and 40 for sources")
    parser.add_argument("--tuning", action="store_true", help="the facts that may be tuned on")
    parser.add_argument("--budget", type=int, default=48, help="for LIME")
    parser.add_argument("--per-token", action="store_true", help="captum's default, and slower")
    options = parser.parse_args()
    print(f"{machine()}\n")
    parts[options.part](options)


if __name__ == "__main__":
    main()
