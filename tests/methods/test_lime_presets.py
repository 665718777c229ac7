import numpy as np
import pytest
from lime.lime_text import LimeTextExplainer
from sklearn.linear_model import lars_path

import whyso
from tests.support import (
    chances,
    rugged_game,
    words,
)
from whyso.methods.lime.presets import draw_as_lime


@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64])
@pytest.mark.parametrize(("features", "count"), [(1, 9), (7, 1), (255, 300), (256, 129), (700, 99)])
def test_masks_take_the_random_numbers_that_one_choice_each_would(bits, features, count):
    ours, theirs = (np.random.RandomState(bits(4)) for _ in range(2))
    expected = np.ones((count, features), dtype=bool)
    for mask, size in zip(expected[1:], theirs.randint(1, features + 1, count - 1), strict=True):
        mask[theirs.choice(features, size, replace=False)] = False
    np.testing.assert_array_equal(draw_as_lime(features, features, count, ours), expected)
    assert ours.randint(2**31) == theirs.randint(2**31)


@pytest.mark.parametrize(
    "text", ["a great film, but a dull, dull end: don't go", f"{words(30)} great dull"]
)
def test_the_package_preset_gives_the_packages_weights(text):
    def model(texts):
        return chances([2 * ("great" in t) - t.count("dull") + len(t) % 7 / 9 for t in texts])

    theirs = LimeTextExplainer(random_state=3).explain_instance(text, model)
    ours = whyso.explain(model, text, method="lime-package", target=1, seed=3)
    assert {f.text: f.weight for f in ours.top(10) if f.weight} == pytest.approx(
        dict(theirs.as_list()), abs=1e-9
    )
    assert ours.surrogate.intercept == pytest.approx(theirs.intercept[1])


def test_the_paper_preset_follows_the_papers_recipe():
    game, state = rugged_game(13, seed=0), np.random.RandomState(0)
    masks = np.ones((15_000, 13))
    for mask, size in zip(masks[1:], state.randint(1, 13, 14_999), strict=True):
        mask[state.choice(13, size, replace=False)] = 0
    values = game.scores[(masks @ 2 ** np.arange(13)).astype(int), 1]
    root = np.sqrt(np.exp(-((100 * (1 - np.sqrt(masks.mean(axis=1)))) ** 2) / 25**2))
    rows, shifted = masks * root[:, None], (values - values.mean()) * root
    knots = lars_path(rows, shifted, method="lasso")[2].T[::-1]
    used = next(np.flatnonzero(knot) for knot in knots if np.count_nonzero(knot) <= 10)
    expected = np.zeros(13)
    expected[used] = np.linalg.lstsq(rows[:, used], shifted)[0]

    why = whyso.explain(game, game.text, method="lime-paper", target=1)
    np.testing.assert_allclose(why.weights, expected, atol=1e-9)
    assert why.surrogate.intercept == pytest.approx(values.mean())


def test_the_papers_fixed_intercept_is_flagged_where_it_distorts():
    def model(texts):
        return chances([3.0 * ("good" in text) for text in texts])

    short = whyso.explain(model, "good film", method="lime-paper")
    assert ([w.code for w in short.warnings], short.trust.level) == (
        ["fixed-intercept"],
        "doubtful",
    )
    assert not whyso.explain(model, f"good {words(30)}", method="lime-paper", budget=900).warnings
