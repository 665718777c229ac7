"""Explaining generated text: time beside captum, and finding the source of an answer."""

import argparse
import re
from itertools import pairwise

import numpy as np

import whyso
from benchmarks.common import machine, peak_megabytes, rows, timed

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


def speed(options):
    """Time whyso and captum on the very same prompts: each sentence brings its own space."""
    from captum.attr import FeatureAblation, LLMAttribution, TextTemplateInput

    network, tokenizer = load(options.model)

    def tokens(text, count):
        return tokenizer.decode(tokenizer(text, add_special_tokens=False)["input_ids"][:count])

    prose = [row["text"].replace("{", "").replace("}", "") for row in rows("sst2/dev")]
    instruction, answer = tokens(" ".join(prose[:40]), 200), tokens(f" {prose[60]} {prose[61]}", 20)
    context, question = [f" {text}" for text in prose[40:50]], " What do the critics think?"
    prompt = instruction + "".join(context) + question
    ends = np.cumsum([len(instruction), *map(len, context)]).tolist()
    spans = [(start + 1, end) for start, end in pairwise(ends)]
    model = whyso.model((network, tokenizer))

    def ours(budget):
        target = whyso.Output(answer)
        return whyso.explain(
            model, prompt, target=target, unit=spans, method="occlusion", budget=budget
        )

    def theirs():
        given = TextTemplateInput(instruction + "{}" * 10 + question, context, baselines=[""] * 10)
        ids = tokenizer(answer, add_special_tokens=False, return_tensors="pt")["input_ids"][0]
        method = LLMAttribution(FeatureAblation(network), tokenizer)
        return method.attribute(given, target=ids, forward_in_tokens=options.per_token)

    ours(11)
    (why, bare), (checked, full), peak = timed(ours, 11), timed(ours, None), peak_megabytes()
    found, seconds = timed(theirs)
    gap = np.abs(why.weights - found.seq_attr.numpy()).max()
    print(
        f"{options.model}, {len(tokenizer(prompt)['input_ids'])} tokens: captum {seconds:.1f} s. "
        f"whyso {bare:.1f} s ({seconds / bare:.1f}×), differing by {gap:.0e}; with its checks, "
        f"{checked.calls} calls, {full:.1f} s ({seconds / full:.1f}×). Peak memory {peak:.0f} MB."
    )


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
    template = "{context}\n\nAnswer in a few words. {question}"
    if options.model == CHAT:
        template = [{"role": "user", "content": template}]
    model = whyso.model(options.model, template=template, max_tokens=12)
    settings = {"fixed": "question", "unit": "sentence"}
    firsts = {"lime": [], "occlusion": []}
    for seed in range(options.cases):
        given, answer, at = case(seed)
        why = whyso.explain(model, given, method="occlusion", budget=11, **settings)
        said = re.findall(r"\w+", why.output.text.casefold())
        if [word for word in (*CITIES, *JOBS) if word.casefold() in said] == [answer]:
            firsts["occlusion"].append(why.weights.argmax() == at)
            why = whyso.explain(model, given, budget=options.budget, **settings)
            firsts["lime"].append(why.weights.argmax() == at)
    print(
        f"{options.model} answers {len(firsts['lime'])} of {options.cases} rightly. Source first:"
    )
    print(", ".join(f"{name} {sum(own)}" for name, own in firsts.items()))


def main():
    parts = {each.__name__: each for each in (speed, sources)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--model", default=CHAT)
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("--budget", type=int, default=48, help="for LIME")
    parser.add_argument("--per-token", action="store_true", help="captum's default, and slower")
    options = parser.parse_args()
    print(f"{machine()}\n")
    parts[options.part](options)


if __name__ == "__main__":
    main()
