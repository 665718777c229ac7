"""Made-up reviews, and a reader that runs a glass box from its printed page alone."""

import json
import re
from decimal import Decimal
from functools import cache

import numpy as np
from sklearn.pipeline import make_pipeline

import whyso
from tests.support import additive
from whyso import glassbox
from whyso.glassbox.report import OVERVIEWS

KINDS = ("linear", "tree", "rules", "automaton")
FILLER = "the a film plot was very and it cast , story of this so".split()  # noqa: SIM905
WORD = r'"(?:[^"\\]|\\.)*"'
THREE = ("bad", "good", "odd")
CASES = [(kind, ("bad", "good")) for kind in KINDS] + [(k, THREE) for k in KINDS if k != "rules"]
CLASSIFIERS = [getattr(glassbox, f"{kind.title()}Classifier") for kind in KINDS]
KEYWORDS = additive({"great": 2, "fine": 2, "moving": 2}, -1)


def reviews(count=600, seed=0, labels=("bad", "good")):
    """Each label has its own words. A "not" shortly before one gives the next label."""
    rng, rows = np.random.default_rng(seed), []
    own = [["dull", "weak", "stale"], ["great", "fine", "moving"], ["odd", "plain", "long"]]
    for _ in range(count):
        label, negated = rng.integers(len(labels)), rng.random() < 0.3
        middle = [*["not", *rng.choice(FILLER, rng.integers(3))] * negated, rng.choice(own[label])]
        end = [*rng.choice(FILLER, 3), *["not"] * (rng.random() < 0.3)]
        text = " ".join([*rng.choice(FILLER, rng.integers(1, 5)), *middle, *end])
        rows.append({"text": text, "label": labels[(label + negated) % len(labels)]})
    return rows


@cache
def box(kind, labels=("bad", "good")):
    return whyso.fit_glassbox(reviews(labels=labels), kind, size=30, test=reviews(200, 1, labels))


def page_of(result):
    return OVERVIEWS.render(result, "txt").decode()


def run_page(page, words, labels):
    """Shares no code with whyso."""
    lines = page.split("The whole model\n")[1].replace("−", "-").splitlines()
    if "Start at" not in lines[0]:
        return _follow([line for line in lines if re.match(r" +(if|else|always)", line)], words)
    prose = " ".join(" ".join(lines).split())

    def amounts(text):
        found = [*map(Decimal, re.findall(r"[-+]\d+\.\d+", text))]
        return np.array([0, *found][-len(labels) :])

    scores, column = amounts(re.search(r"Start at (.*?)\. Add", prose)[1]), 0
    classes = dict(re.findall(rf"(\[[^]]+\]) is any of:((?: {WORD})+)", prose))
    for line in lines:
        if title := re.fullmatch(r"  (?:For|Against) (\w+)", line):
            column = labels.index(title[1]) if len(labels) > 2 else 1
        elif listed := re.fullmatch(rf" +([-+][\d.]+)  ({WORD})", line):
            scores[column] += Decimal(listed[1]) * (json.loads(listed[2]) in words)
        elif pattern := re.fullmatch(r'  (["[].*["\]])  (.*\d)', line):
            scores = scores + amounts(pattern[2]) * _matches(pattern[1], classes, words)
    return labels[scores.argmax()]


def _matches(pattern, classes, words):
    expression = " "
    for part in re.findall(rf"{WORD}|\[[^]]+\]|\.\.\.|\.\.\d+", pattern):
        if part[0] == ".":
            expression += r"(\S+ )" + ("*" if part == "..." else f"{{0,{part[2:]}}}")
        else:
            choices = map(json.loads, re.findall(WORD, classes.get(part, part)))
            expression += f"({'|'.join(map(re.escape, choices))}) "
    return bool(re.search(expression, f" {' '.join(words)} "))


def _follow(lines, words):
    depth = 2
    for line in lines:
        tests = re.findall(rf"(has|lacks) ({WORD})", line)
        here = len(line) - len(line.lstrip()) == depth
        if here and all((json.loads(word) in words) == (verb == "has") for verb, word in tests):
            if answer := re.search(r":  (\w+)(, at)? \d+%", line):
                return answer[1]
            depth += 2
    raise AssertionError("The page gives no answer.")


def columns(rows):
    return [row["text"] for row in rows], [row["label"] for row in rows]


def fitted(*steps, labels=("bad", "good")):
    rows = reviews(labels=labels)
    return make_pipeline(*steps).fit([row["text"] for row in rows], [row["label"] for row in rows])
