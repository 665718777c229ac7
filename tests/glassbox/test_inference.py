"""Running a glass box, against readers that share no code with it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.glassbox.boxes import CASES, box, columns, page_of, reviews, run_page
from whyso import glassbox
from whyso.glassbox.learners.automaton import PatternMiner
from whyso.glassbox.learners.tokenized import TokenizedTexts
from whyso.glassbox.structures import Arc, Automaton, Pattern


def paths_through(arcs, classes, words):
    """By the product of the automaton's matrices. A state is an arc and the words passed over."""
    states = [(at, n) for at, arc in enumerate(arcs) for n in range((arc.gap or 0) + 1)]
    states.append((len(arcs), 0))
    reached = np.eye(len(states))[0]
    for word in words:
        moves = np.zeros((len(states), len(states)))
        moves[-1, -1] = 1
        for row, (at, passed) in enumerate(states[:-1]):
            if word == arcs[at].word or word in classes.get(arcs[at].among, ()):
                moves[row, states.index((at + 1, 0))] = 1
            if arcs[at].gap is None or passed < arcs[at].gap:
                moves[row, row + (arcs[at].gap is not None)] = 1
        reached = reached @ moves
    return reached[-1]


@pytest.mark.parametrize(("kind", "labels"), CASES)
def test_the_printed_model_gives_every_prediction(kind, labels):
    model, rng = box(kind, labels), np.random.default_rng(0)
    texts = columns(reviews(150, 2, labels))[0]
    pool = " ".join(texts).split()
    texts += ["", *(" ".join(rng.choice(pool, size)) for size in rng.integers(1, 40, 150))]
    page = page_of(model)
    assert 0 < model.size <= 30
    assert [run_page(page, text.split(), labels) for text in texts] == [
        *glassbox.load(model).predict(texts)
    ]


@given(
    st.lists(
        st.tuples(st.sampled_from("abc*"), st.sampled_from([None, 0, 1, 3])), min_size=1, max_size=4
    ),
    st.lists(st.lists(st.sampled_from("abcd"), max_size=12), min_size=1, max_size=8),
)
def test_a_pattern_matches_where_its_automaton_has_a_path(drawn, texts):
    classes = {"*": ("a", "d")}
    arcs = tuple(
        Arc(*((None, x) if x == "*" else (x, None)), gap if at else None)
        for at, (x, gap) in enumerate(drawn)
    )
    texts += [[*"abcd"]] * 5
    expected = [paths_through(arcs, classes, words) > 0 for words in texts]
    body = Automaton((-1.0,), {}, (Pattern(arcs, (2.0,)),), classes)
    model, joined = replace(box("linear"), body=body), [*map(" ".join, texts)]
    assert list(glassbox.load(model).predict(joined) == "good") == expected
    mined = PatternMiner(TokenizedTexts(joined), classes).match_matrix([arcs])
    assert list(mined.toarray()[:, 0] > 0) == expected
