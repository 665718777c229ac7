"""The default on a long text: groups of words, their checks, and the limits on calls and time."""

import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whyso
from benchmarks.tables import all_masks, exact_weights
from tests.support import Recorder, additive, chances, codes, rendered, words, xor
from whyso.core.document import Document
from whyso.core.segments import Segments
from whyso.methods.stability import top_features
from whyso.units import breaks


def prose(count):
    """The words w0, w1, ..., in sentences of ten."""
    return " ".join(f"w{at}" + " ." * (at % 10 == 9) for at in range(count))


def saturating(count, seed):
    """A sure classifier: a few words are strong, and "not" words turn the next one round."""
    rng = np.random.default_rng(seed)
    effects = rng.laplace(0.05, 0.1, count) + (rng.random(count) < 0.08) * rng.normal(1, 2, count)
    negates = rng.random(count) < 0.1

    def model(texts):
        sums = []
        for text in texts:
            kept = np.array([int(word[1:]) for word in text.split() if word[0] == "w"], dtype=int)
            signs = np.where(np.r_[False, negates[kept]][:-1], -1, 1)
            sums.append(effects[kept] @ signs / np.sqrt(len(kept) + 1))
        return chances(7 * np.tanh(4 * np.array(sums)))

    return model


def words_in(why, feature):
    text = next(field.value for field in why.fields if field.name == feature.field)
    return [text[start:end] for start, end in feature.spans]


def top_share(why):
    counts = [sum(word != "." for word in words_in(why, each)) for each in why.features]
    return np.take(counts, top_features(np.abs(why.weights))).sum() / sum(counts)


@pytest.fixture(scope="module")
def why():
    return whyso.explain(saturating(150, 0), prose(150))


@given(st.integers(45, 700), st.integers(0, 99), st.sampled_from([None, 90, 150, 600]))
@settings(max_examples=12)
def test_every_word_is_in_one_feature_and_the_budget_holds(count, seed, budget):
    model, text = Recorder(saturating(count, seed)), prose(count)
    why = whyso.explain(model, text, budget=budget, seed=seed)
    assert sorted(span for each in why.features for span in each.spans) == breaks.words(text)
    assert len(model.inputs) == why.calls <= (budget or why.run.cap)
    assert why.trust.level != "reliable" or top_share(why) <= 0.25
    for edit in why.evidence:
        assert edit.scores == pytest.approx(model.function([why.edited(edit)])[0])


def test_groups_are_reliable_where_words_are_not():
    levels = {"auto": [], "word": []}
    for seed in range(8):
        for unit, found in levels.items():
            why = whyso.explain(saturating(150, seed), prose(150), unit=unit)
            found.append(why.trust.level == "reliable")
    assert sum(levels["auto"]) >= 5 > 2 >= sum(levels["word"])


def test_the_groups_intervals_cover_their_exact_weights():
    covered = []
    for game in range(2):
        model, text, truths = saturating(60, game), prose(60), {}
        for seed in range(8):
            why = whyso.explain(model, text, seed=seed, budget=560)
            if why.features not in truths:
                segments = Segments(Document.of(text), why.features, "word")
                scores = model(segments.build(all_masks(len(why.features))))
                odds = np.log(scores[:, why.target] / scores[:, 1 - why.target])
                truths[why.features] = exact_weights(odds)
            covered.extend(np.abs(why.weights - truths[why.features]) <= 1.96 * why.stderr)
        assert len(truths) == 1  # No seed changes the groups.
    assert 0.9 <= np.mean(covered) <= 0.995


def test_the_random_control_removes_as_many_words_as_the_top_features(why):
    top, random = (why.edited(each).split() for each in why.evidence[:2])
    assert [each.kind for each in why.evidence[:2]] == ["top-removed", "random-removed"]
    assert (len(top), top.count(".")) == (len(random), random.count("."))
    assert top != random
    assert {each.text for each in why.evidence[1].words} - {"."} == {*why.input.split()} - {*random}


def test_groups_that_hold_much_of_the_text_do_not_pass():
    def model(texts):  # Every word counts alike, and only in a long text.
        return chances([8 * np.tanh((len(text.split()) - 70) / 6) for text in texts])

    why = whyso.explain(model, prose(120), budget=200)
    assert why.features[0].group
    assert why.trust.matters.passed is False
    assert "more than a quarter" in why.trust.matters.detail


@pytest.mark.parametrize("count", [41, 300, 1_200])
def test_it_ends_at_words_where_they_describe_the_model(count):
    truth = np.random.default_rng(count).normal(size=count) / count**0.5
    model = additive({f"w{at}": weight for at, weight in enumerate(truth)})
    why = whyso.explain(model, words(count), target=1)
    np.testing.assert_allclose(why.weights, truth, atol=1e-8)
    assert why.trust.level == "reliable"


@pytest.mark.parametrize("other", [0, 2.5])
@pytest.mark.parametrize(("count", "copies"), [(200, 1), (3_000, 3)])
def test_words_that_act_only_together_and_far_apart_are_found(count, copies, other):
    def model(texts):
        return chances(
            [8 * ("refund" in t and "angry" in t) + other * ("late" in t) - 6 for t in texts]
        )

    given = prose(count).split()
    for at, word in enumerate(["refund", "angry"] * copies):
        given[int((at + 0.3) * count / 2 / copies)] = word
    why = whyso.explain(model, " ".join([*given, "late"]))
    found = [each for each in why.features if each.group == "key"]
    assert why.top(1)[0].group == "key"
    expected = {"refund", "angry", "late"} if other else {"refund", "angry"}
    assert {word for each in found for word in words_in(why, each)} == expected


def test_a_group_is_named_by_its_strongest_words():
    def model(texts):
        sums = [
            sum(1 / (1 + int(word[1:]) % 20) for word in t.split() if word != ".") for t in texts
        ]
        return chances(6 * np.tanh(np.array(sums) - 17))

    why = whyso.explain(model, prose(200), budget=450)
    large = [each for each in why.features if each.group == "key" and each.named_by]
    assert large
    for each in large:
        places = [int(word[1:]) % 20 for word in words_in(why, each) if word != "."]
        assert int(words_in(why, each)[each.named_by[0]][1:]) % 20 < np.mean(places)


@pytest.mark.parametrize("seed", range(6))
def test_plain_language_never_tells_of_the_random_control(seed):
    assert (
        "without ," not in whyso.explain(saturating(100, seed), prose(100), budget=120).describe()
    )


def test_a_word_inside_a_group_cannot_be_predicted(why):
    group = max(why.features, key=lambda each: len(each.spans))
    assert why.predict(without=group) != why.predict()
    with pytest.raises(whyso.SettingError, match=r'part of a group.*unit="word"'):
        why.predict(without=words_in(why, group)[1])


@pytest.mark.parametrize(
    ("given", "budget"),
    [
        (" ".join(f"{words(40).capitalize()}." for _ in range(30)), 80),
        ({f"f{at}": "w1 w2" for at in range(40)}, 170),
        ({f"f{at}": at + 1 for at in range(60)}, 150),
    ],
    ids=["sentences", "texts", "numbers"],
)
def test_a_budget_that_suits_plain_lime_suits_the_default(given, budget):
    found = [whyso.explain(Recorder(), given, budget=budget, method=x) for x in ("auto", "lime")]
    assert found[0].features == found[1].features


def test_a_pair_that_leaves_no_hint_is_not_missed():
    why = whyso.explain(xor("w0", "w1"), words(150))
    assert "constant-output" not in codes(why)
    assert why.trust.fits.passed is False


def test_groups_keep_to_their_fields_and_leave_fixed_text():
    inner, body = saturating(120, 1), f"Subject: {prose(120)}"

    def model(rows):
        assert all(row["body"].startswith("Subject:") for row in rows)
        return inner([f"{row['title']} {row['body']}" + " w3" * bool(row["stars"]) for row in rows])

    given = {"title": "w5 w6 w7", "body": body, "stars": 4}
    why = whyso.explain(model, given, fixed={"body": [(0, 8)]})
    assert {each.field for each in why.features if each.group} == {"title", "body"}
    assert "stars = 4" in [each.text for each in why.features]
    assert sum(len(each.spans) for each in why.features) == 3 + 132


@pytest.mark.parametrize("seconds", [20, 40, 100, 300])
def test_time_is_kept_by_coarser_groups(monkeypatch, seconds):
    now, text, function = [0.0], prose(725), saturating(725, 2)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def model(texts):  # The whole text takes most of a second.
        now[0] += sum(0.01 + 0.8 * len(each) / len(text) for each in texts)
        return function(texts)

    why = whyso.explain(model, text, seconds=seconds)
    assert now[0] <= 1.2 * seconds
    assert len(why.features) >= {20: 2, 40: 2, 100: 6, 300: 12}[seconds]
    assert ("few-edits" in codes(why)) == (seconds < 100)
    assert seconds >= 100 or why.trust.level != "reliable"


def test_with_no_time_at_all_it_still_points_at_the_right_passage():
    why = whyso.explain(additive({"w3": 2.0, "w150": -1.0}), words(300), seconds=1e-9)
    assert (why.run.stopped, codes(why)) == ("seconds", ["few-edits"])
    assert "w3" in words_in(why, why.top(1)[0])


def test_groups_are_stored_shown_and_picked(why, tmp_path):
    why.save(tmp_path / "why.json")
    assert whyso.load(tmp_path / "why.json") == why
    shown = " ".join(str(why).split())
    assert "Key passages" in shown
    assert f"Without {len(why.evidence[1].words)} words (at random" in shown
    assert "weaker words" in rendered(why, "html").decode()
    assert " … " not in why.describe()
    assert whyso.pick([why, why], 2)[0] == why


def test_a_groups_weight_is_shared_evenly_when_it_is_compared(why):
    from whyso.evaluation.weights import align_weights
    from whyso.units.segment import Segmenter

    segments = Segmenter(Document.of(why.input)).cut("word")
    spans = (each.spans[0] for each in segments.features)
    shares = dict(zip(spans, align_weights(why, segments), strict=True))
    for feature, weight in zip(why.features, why.weights, strict=True):
        own = [shares[span] for span in feature.spans]
        assert own == pytest.approx([weight / len(own)] * len(own))
