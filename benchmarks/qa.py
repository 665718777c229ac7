"""Questions with their sources, for the benchmarks of citations.

XQuAD's articles and HotpotQA's questions are each split in two. whyso's constants were chosen on
the part "development", and the published figures are of the part "test".
"""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

import whyso
from benchmarks.common import rows
from whyso.units import breaks

MODELS = {
    "flan": "google/flan-t5-base",
    "smol": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "flan-small": "google/flan-t5-small",
}
HOTPOT_WORDS = 750  # Longer contexts are left out, for time.


class Question(NamedTuple):
    id: str
    question: str
    sources: list[str]
    row: dict
    place: int = 0  # Of the source that holds the answer.


@cache
def load(name, dtype):
    return whyso.model(MODELS[name], dtype=dtype, max_tokens=40)


def sentences_of(text):
    return [text[start:end] for start, end in breaks.sentences(text)]


def plain_words(text):
    return re.sub(r"\b(?:a|an|the)\b", " ", " ".join(re.findall(r"\w+", text.casefold()))).split()


def holds(text, answer):
    return f" {' '.join(plain_words(answer))} " in f" {' '.join(plain_words(text))} "


def xquad_rows(part):
    every = rows("qa/xquad_en")
    titles = sorted({row["title"] for row in every})[part == "test" :: 2]
    own = [row for row in every if row["title"] in titles]
    return [own[at] for at in np.random.default_rng(0).permutation(len(own))]


def xquad(part, sentences):
    """Yield questions whose paragraph stands among others, one of them from its own article."""
    every = xquad_rows(part)
    titles = {row["context"]: row["title"] for row in every}
    for number, row in enumerate(every):
        rng = np.random.default_rng(number)
        others = [str(text) for text in rng.permutation([*titles]) if text != row["context"]]
        related = next(text for text in others if titles[text] == row["title"])
        sources = [row["context"], related]
        for text in (each for each in others if each != related):
            if sum(len(sentences_of(each)) for each in sources) < sentences - 2:
                sources.append(text)
        order = rng.permutation(len(sources)).tolist()
        yield Question(
            row["id"], row["question"], [sources[at] for at in order], row, order.index(0)
        )


def hotpot(part):
    every = rows("qa/hotpotqa")
    for row in every[40:] if part == "test" else every[:40]:
        sources = ["".join(passage["sentences"]) for passage in row["passages"]]
        if len(" ".join(sources).split()) <= HOTPOT_WORDS:
            yield Question(row["id"], row["question"], sources, row)
