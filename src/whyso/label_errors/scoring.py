"""`score_labels`: the probability that each label is wrong. It does no I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from scipy.stats import rankdata

from whyso.core.types import Float32s, Floats, Indices, Input, Masks
from whyso.label_errors.classifiers import affordable_folds, assign_folds, out_of_fold
from whyso.label_errors.features import all_features
from whyso.label_errors.noise import PRIOR_RATE, NoiseModel, fit_noise_model, prior_model
from whyso.label_errors.terms import FieldTerms, group_duplicates, read_terms

NONE = -1  # In place of a label.
MIN_ROWS = 3  # Of a label that can be learnt.
_MAX_LABELS = 300  # The commonest are learnt.
_MIN_Z = 3.0  # How far above chance a label must be recognised, in standard errors.
_SUSPECT = 0.25
_MEMORISED = 0.6  # With such a model, under this share of the expected errors is left.
_LEAST_PROBABILITY = 1e-6

ModelUse: TypeAlias = Literal["none", "used", "memorised"]


@dataclass(frozen=True)
class LabelScores:
    """What `score_labels` finds.

    Attributes:
        scores: For each row, the probability that its label is wrong. 0 where it has none.
        suggested: For each row, the likeliest label other than its own, or -1.
        flagged: The positions of the rows whose label is likelier wrong than right, the likeliest
            first.
        judged: For each label, whether its rows can be told from the others. If not, they score
            at most 0.1, unless their own duplicates contradict them.
        is_too_noisy: Whether so many rows would be flagged that none is.
        model_use: "memorised" where the model's scores were left out for following the labels.
        without_model: The scores from the inputs alone, where a model's were given.
    """

    scores: Floats
    suggested: Indices
    flagged: Indices
    judged: Masks
    is_too_noisy: bool = False
    model_use: ModelUse = "none"
    without_model: Floats | None = None


@dataclass(frozen=True)
class _Rows:
    """Labelled rows: the distinct input and the label of each, and (inputs, labels) `counts`."""

    groups: Indices
    given: Indices
    counts: Floats

    @classmethod
    def of(cls, groups: Indices, given: Indices, labels: int) -> "_Rows":
        groups = np.unique(groups, return_inverse=True)[1]
        counts = np.zeros((groups.max() + 1, labels))
        np.add.at(counts, (groups, given), 1)
        return cls(groups, given, counts)

    @property
    def shares(self) -> Floats:
        return np.asarray(self.counts / self.counts.sum(axis=1, keepdims=True))

    @property
    def firsts(self) -> Indices:
        return np.unique(self.groups, return_index=True)[1]


def score_labels(
    inputs: Sequence[Input],
    labels: Indices,
    label_count: int,
    seed: int,
    model_scores: Floats | None = None,
    *,
    unseen: bool = False,
) -> LabelScores:
    """Estimate the probability that each row's label is wrong.

    Args:
        inputs: Texts, pairs or mappings.
        labels: For each input a number below `label_count`, or -1 for none.
        label_count: The number of labels.
        seed: The seed of the folds.
        model_scores: A model's probabilities or margins as (rows, labels), with NaN where unknown.
        unseen: Whether the model is known not to have been trained on these rows.
    """
    labels = np.asarray(labels, dtype=np.intp)
    scores, suggested = np.where(labels == NONE, 0, PRIOR_RATE), np.full(len(labels), NONE)
    judged, groups = np.zeros(label_count, dtype=bool), group_duplicates(inputs)
    known = _common_labels(labels, label_count)
    if len(known) < 2:
        return LabelScores(scores, suggested, np.empty(0, np.intp), judged)
    kept = np.flatnonzero(np.isin(labels, known))
    rows = _Rows.of(groups[kept], np.searchsorted(known, labels[kept]), len(known))
    distinct = kept[rows.firsts]
    stack, found = _from_inputs(read_terms([inputs[at] for at in distinct]), rows, seed)
    alone = None
    if model_scores is not None:
        alone = scores.copy()
        alone[kept] = found.scores
        given_scores = np.asarray(model_scores, dtype=float)[np.ix_(distinct, known)]
        found = _with_model(found, stack, given_scores, rows, unseen)
    scores[kept], suggested[kept], judged[known] = (
        found.scores,
        known[found.suggested],
        found.judged,
    )
    ranked = np.argsort(-scores, kind="stable")
    flagged = ranked[scores[ranked] > 0.5]
    # Past half of what guessing gets wrong, noise cannot be told from labels with weak cues.
    is_too_noisy = len(flagged) > len(kept) * (1 - 1 / len(known)) / 2
    flagged = flagged[:0] if is_too_noisy else flagged
    return LabelScores(scores, suggested, flagged, judged, is_too_noisy, found.model_use, alone)


def _common_labels(labels: Indices, count: int) -> Indices:
    sizes = np.bincount(labels[labels != NONE], minlength=count)
    commonest = np.argsort(-sizes, kind="stable")[:_MAX_LABELS]
    return np.sort(commonest[sizes[commonest] >= MIN_ROWS])


def _from_inputs(
    terms: Sequence[FieldTerms], rows: _Rows, seed: int
) -> tuple[Float32s, LabelScores]:
    """Return the classifiers' scores, and what follows from them."""
    shares, features = rows.shares, all_features(terms)
    if not features or len(shares) < 2 * MIN_ROWS:
        nothing = np.zeros(shares.shape[1], dtype=bool)
        return np.zeros((0, *shares.shape), np.float32), _judge(prior_model(shares), rows, nothing)
    folds = assign_folds(shares.argmax(axis=1), affordable_folds(features, *shares.shape), seed)
    stack = np.concatenate([out_of_fold(each, shares, folds) for each in features])
    model = fit_noise_model(stack, shares)
    # Only this round can tell whether there is anything to learn: in the next, a row's label has
    # changed the weights of the rows that predict it.
    judged = _recognised(model.probabilities, shares)
    found = _judge(model, rows, judged)
    if not judged.any():
        return stack, found
    trusted = shares.copy()
    trusted[rows.groups, rows.given] *= 1 - found.scores
    stack = np.concatenate([out_of_fold(each, trusted, folds) for each in features])
    return stack, _judge(fit_noise_model(stack, shares), rows, judged)


def _with_model(
    alone: LabelScores, stack: Float32s, scores: Floats, rows: _Rows, unseen: bool
) -> LabelScores:
    """Stack the model's scores on the others, in the rows whose labels it has scores for."""
    is_known = np.isfinite(scores)
    covered = (is_known | (rows.counts == 0)).all(axis=1) & (is_known.sum(axis=1) > 1)
    if np.count_nonzero(rows.counts[covered].sum(axis=0)) < 2:
        return alone
    at = np.flatnonzero(covered[rows.groups])
    own = _Rows.of(rows.groups[at], rows.given[at], scores.shape[1])
    evidence = _as_logits(scores[covered])[None].astype(np.float32)
    model = fit_noise_model(np.concatenate([stack[:, covered], evidence]), own.shares)
    judged = alone.judged | _recognised(evidence[0].astype(float), own.shares)
    joint = _judge(model, own, judged)
    if not unseen and _follows_labels(alone.scores[at], joint.scores):
        return replace(alone, model_use="memorised")
    merged, suggested = alone.scores.copy(), alone.suggested.copy()
    merged[at], suggested[at] = joint.scores, joint.suggested
    return replace(joint, scores=merged, suggested=suggested, model_use="used")


def _as_logits(scores: Floats) -> Floats:
    """Return scores with a mean of 0 in each row, and 0 for those that are unknown."""
    scores = np.where(np.isfinite(scores), scores, np.nan)
    if np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1:
        scores = np.log(scores.clip(_LEAST_PROBABILITY))
    return np.asarray(np.nan_to_num(scores - np.nanmean(scores, axis=1, keepdims=True)))


def _follows_labels(alone: Floats, joint: Floats) -> bool:
    """Tell whether a model has memorised the labels, from the scores without it and with it.

    A better model moves suspicion between rows. One that has seen the labels makes it vanish.
    """
    suspects = alone >= _SUSPECT
    return alone[suspects].sum() > 0.5 and all(
        joint[part].sum() < _MEMORISED * alone[part].sum() for part in (suspects, slice(None))
    )


def _recognised(scores: Floats, shares: Floats) -> Masks:
    """Tell by a rank-sum test whether each label's inputs score higher for it than others."""
    ranks = rankdata(scores, axis=0)
    ranks -= ranks.mean(axis=0)
    spread = ranks.std(axis=0) * shares.std(axis=0) * np.sqrt(len(shares))
    z = (ranks * shares).sum(axis=0) / (spread + 1e-6)
    # Out-of-fold scores depend on each other, so one label must do better, where it has the rows.
    return np.asarray((z > _MIN_Z) & (z.max() > _MIN_Z + min(1, len(shares) / 200)))


def _judge(model: NoiseModel, rows: _Rows, judged: Masks) -> LabelScores:
    posterior, is_judged = model.posterior(rows.groups, rows.given), judged[rows.given]
    if judged.any() or _copies_agree(rows.counts):
        at = np.flatnonzero((np.count_nonzero(rows.counts, axis=1) > 1)[rows.groups])
        counts = rows.counts[rows.groups[at]]
        posterior[at] = model.posterior_of_copies(rows.groups[at], counts)
        is_judged[at] |= rows.counts[rows.groups[at], rows.given[at]] < counts.max(axis=1)
    own = np.arange(len(posterior)), rows.given
    posterior[own] = 0
    scores = posterior.sum(axis=1).clip(0, 1) * np.where(is_judged, 1, 2 * PRIOR_RATE)
    posterior[own] = -1
    return LabelScores(scores, posterior.argmax(axis=1), np.empty(0, np.intp), judged)


def _copies_agree(counts: Floats) -> bool:
    """Tell whether two copies of an input differ in label under half as often as any two rows."""
    sizes = counts.sum(axis=1)
    pairs, alike = (sizes * (sizes - 1)).sum(), (counts * (counts - 1)).sum()
    by_chance = 1 - ((counts.sum(axis=0) / sizes.sum()) ** 2).sum()
    return bool(pairs - alike < pairs * by_chance / 2)
