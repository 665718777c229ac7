"""Claims that a source does and does not make, put together from XQuAD by rule.

In each answer, the last claim is the one that is judged.
"""

import re
from typing import NamedTuple

import numpy as np

from benchmarks.qa import holds, sentences_of, xquad, xquad_rows
from benchmarks.worded_claims import ENTRIES

SOURCED = {
    "own": "the model's own answer, where it is right",
    "right": "the right answer",
    "copied": "the answer's sentence, word for word",
    "second": "the right answer, and then another sentence of its passage",
}
INVENTED = {
    "absent": "the right answer, with its passage taken away",
    "foreign": "the right answer, and then a sentence of a passage that is not there",
    "misplaced": "another question's answer, from the same passage",
    "swapped": "the answer's sentence, with such an answer in place of its own",
    "spliced": "the start of the answer's sentence, and the end of another in its passage",
}
_VERB = re.compile(r" (?:is|are|was|were|has|have|had) ")


class ClaimCase(NamedTuple):
    kind: str
    question: str
    sources: list[str]
    answer: str | None
    gold: str


def claim_cases(part):
    """Yield cases of each kind in turn, on contexts of about ten sentences."""
    every, kinds, turn = xquad_rows(part), [*SOURCED, *INVENTED], 0
    for number, case in enumerate(xquad(part, 10)):
        kind, rng = kinds[turn % len(kinds)], np.random.default_rng(number)
        answer = _answer(kind, case, every, rng)
        if answer or kind == "own":
            sources = [
                x for at, x in enumerate(case.sources) if kind != "absent" or at != case.place
            ]
            if kind != "absent" or not holds(" ".join(sources), answer):
                yield ClaimCase(kind, case.question, sources, answer, case.row["answer"])
                turn += 1


def _answer(kind, case, every, rng):
    """Return the answer of a kind, or None where this question allows none."""
    row, gold = case.row, case.row["answer"]
    sentences = [each for each in sentences_of(row["context"]) if ";" not in each]
    own = next((each for each in sentences if gold in each and each[-1] == "."), None)
    others = [each for each in sentences if each != own and each[-1] == "."]
    rivals = [
        each["answer"]
        for each in every
        if each["context"] == row["context"]
        and each["answer"][0].isdigit() == gold[0].isdigit()
        and not (holds(each["answer"], gold) or holds(gold, each["answer"]))
    ]

    def any_of(choices):
        return choices[rng.integers(len(choices))] if choices else None

    def after_gold(sentence):
        return sentence and f"{gold.rstrip('.')}. {sentence}"

    if kind in ("right", "absent"):
        return gold
    if kind == "second":
        return after_gold(any_of(others))
    if kind == "foreign":
        absent = {x["context"] for x in every if x["title"] == row["title"]} - {*case.sources}
        found = (x for text in sorted(absent) for x in sentences_of(text))
        return after_gold(any_of([each for each in found if ";" not in each and each[-1] == "."]))
    if kind == "misplaced":
        return any_of(rivals)
    if own is None or kind == "own":
        return None
    if kind == "swapped":
        return (rival := any_of(rivals)) and own.replace(gold, rival, 1)
    if kind == "spliced":
        verb = _VERB.search(own)
        ends = [each.partition(verb[0])[2] for each in others if verb and verb[0] in each]
        return (end := any_of(ends)) and own[: verb.end()] + end
    return own


def worded_cases(part):
    """Yield each claim of the made-up entries, after a sourced one unless it is the first."""
    for question, sources, sourced, invented in ENTRIES[part == "test" :: 2]:
        kinds = ("reworded", "reworded", "unrelated", "recombined")
        for at, (kind, claim) in enumerate(zip(kinds, [*sourced, *invented], strict=True)):
            answer = f"{sourced[0]} {claim}" if at else claim
            yield ClaimCase(kind, question, sources.split("|"), answer, "")
