"""`fit_glassbox` and `size_up`: training glass boxes, and measuring them on held-out rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from whyso.api import sources
from whyso.core.errors import SettingError
from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.settings import check_count
from whyso.core.types import Label, Masks
from whyso.core.version import versions_of
from whyso.evaluation.intervals import paired_difference
from whyso.formatting import percentage
from whyso.glassbox.holdout import HoldoutSplit, matches, predict_labels, read_rows, split_rows
from whyso.glassbox.kinds import KINDS, check_size, kind_info
from whyso.glassbox.learners.training import TrainingSet
from whyso.glassbox.overview import overview
from whyso.glassbox.result import GlassBox, GlassBoxKind, HeldOutScores, Tradeoff, TradeoffEntry
from whyso.glassbox.wording import Outcome, describe_best, describe_comparison
from whyso.views.progress import new_progress

# A glass box is good enough within this much accuracy, and this share of the user's model's gain.
_MAX_LOSS = 0.02
_MAX_SHARE_OF_GAIN = 0.2


def fit_glassbox(
    data: Any,
    kind: GlassBoxKind = "linear",
    *,
    size: int | None = None,
    test: Any = None,
    imitate: Any = None,
    positive: Label | None = None,
    text: str | None = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> GlassBox:
    """Train a text classifier that can be read whole, and measure it on rows that it has not seen.

    Args:
        data: A file, a data frame or a list of rows, with a text and a label in each.
        kind: "linear", "tree", "rules" or "automaton".
        size: The most words, tests, rules or arcs. By default 100 words or arcs, and 15 tests or
            rules.
        test: Rows to measure on. By default a fifth of the data is held out, and the model is
            then trained again on all rows.
        imitate: A model whose answers take the place of the labels, for a global surrogate.
        positive: For rules: the label whose probability falls down the list. By default the
            second, unless the first is clearly rarer.
        text: The column of texts, where its name is unusual.
        label: The column of labels, likewise.
        encoding: The encoding of a file. By default it is detected.
        seed: Decides which rows are held out.

    Returns:
        The model, with its readability card and its held-out scores.

    Raises:
        InputError: If there are too few usable rows or labels, if the test data repeats the
            training data or has other labels, or if rules are asked for more than two labels.
        SettingError: If the kind is unknown, or another argument does not suit it.
        ModelError: If the model to imitate cannot be loaded, or does not choose one label.
        FileError: If a file cannot be read.

    Examples:
        >>> box = whyso.fit_glassbox("tickets.csv", "tree", size=5, test="new_tickets.csv")
        >>> box
        <GlassBox: tree of size 5>
        >>> box.trial.accuracy.value > 0.7
        True
    """
    size, seed = check_size(kind, size), check_count("seed", seed, least=0)
    rows = read_rows(
        data, test, need_labels=imitate is None, text=text, label=label, encoding=encoding
    )
    model, progress = None if imitate is None else sources.model(imitate), new_progress()
    split = split_rows(rows, model, seed, progress)
    with progress.step("Training"):
        box = split.training.fit(kind, size, positive)
        scores, _ = split.score(box)
        if test is None:
            box = TrainingSet.of(rows.texts, split.all_targets).fit(kind, size, positive)
    warnings, score = split.warnings, scores.agreement or scores.accuracy
    if score and score.low is not None and score.low <= split.majority:
        message = (
            "It is not shown to beat always giving the commonest label, which scores "
            f"{percentage(split.majority)}. Try a larger size, another kind or more rows."
        )
        warnings += (ResultWarning("no-better", message),)
    return replace(
        box,
        trial=scores,
        refitted=test is None,
        imitates=model.info.name if model else None,
        unscored=rows.skipped,
        warnings=warnings,
    )


def size_up(
    data: Any,
    *,
    against: Any = None,
    imitate: Any = None,
    test: Any = None,
    kinds: Sequence[GlassBoxKind] | None = None,
    sizes: Sequence[int] | None = None,
    text: str | None = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Tradeoff:
    """Measure glass boxes of several kinds and sizes, to see whether one could replace your model.

    Args:
        data: A file, a data frame or a list of rows, with a text and a label in each.
        against: Your model, as `whyso.model` takes it. It is scored on the same rows.
        imitate: In place of `against`: a model whose answers take the place of the labels, so
            that agreement with it is measured.
        test: Rows that no model was trained on. By default a fifth of the data is held out.
        kinds: Some of "linear", "tree", "rules" and "automaton". By default all that suit the
            number of labels.
        sizes: The sizes to train, each capped at its kind's largest. By default, a spread that
            suits each kind.
        text: The column of texts, where its name is unusual.
        label: The column of labels, likewise.
        encoding: The encoding of a file. By default it is detected.
        seed: Decides which rows are held out.

    Returns:
        The size and the held-out scores of each model, and a verdict.

    Raises:
        InputError: If there are too few usable rows or labels, if the test data repeats the
            training data, or if the labels do not suit your model or a kind.
        SettingError: For an unknown kind, a size under 1, or both `against` and `imitate`.
        ModelError: If your model cannot be loaded, or does not choose one label.
        FileError: If a file cannot be read.

    Examples:
        >>> found = whyso.size_up(
        ...     "tickets.csv", against="models.py:bayes", kinds=["tree"], sizes=[1, 3]
        ... )
        >>> [(entry.kind, entry.size) for entry in found.entries]
        [('tree', 1), ('tree', 3), ('yours', None)]
    """
    if against is not None and imitate is not None:
        raise SettingError("Give your model as `against` or as `imitate`, not both.")
    imitating = imitate is not None
    planned, seed = _plan_sizes(kinds, sizes), check_count("seed", seed, least=0)
    rows = read_rows(
        data, test, need_labels=not imitating, text=text, label=label, encoding=encoding
    )
    source = imitate if imitating else against
    model, progress = None if source is None else sources.model(source), new_progress()
    split = split_rows(rows, model if imitating else None, seed, progress)
    answers = split.test_targets
    if model and not imitating:
        answers = predict_labels(model, split.test_texts, rows.distinct_labels, progress)
    if not kinds and len(split.training.labels) > 2:
        del planned["rules"]
    with progress.step("Training", "models"):
        trained = [*_train_sizes(split, planned, progress)]

    yours = model and TradeoffEntry(
        "yours", None, overview(model).card.parts, HeldOutScores(split.accuracy(answers))
    )
    if yours and not imitating:
        your_hits = matches(answers, split.test_labels)
        boxes = [
            replace(entry, behind=paired_difference(your_hits, hits)) for entry, hits in trained
        ]
        # Where one label is rare, a constant would be within any fixed number of points.
        tolerance = max(0, min(_MAX_LOSS, _MAX_SHARE_OF_GAIN * (yours.score - split.majority)))
        outcome, entry = _compare_to_model(boxes, tolerance, unseen=test is not None)
        verdict = describe_comparison(outcome, entry, yours.score, tolerance)
    else:
        boxes = [entry for entry, _ in trained]
        verdict = describe_best(*_find_best(trained), split.majority, imitating=imitating)
    return Tradeoff(
        verdict=verdict,
        entries=(*boxes, yours) if yours else tuple(boxes),
        majority=split.majority,
        model=model.info.name if model else None,
        imitated=imitating,
        trained=len(split.training.texts),
        tested=len(split.test_texts),
        unscored=rows.skipped,
        warnings=split.warnings,
        seed=seed,
        versions=versions_of(("scikit-learn",)),
    )


def _plan_sizes(kinds: Sequence[str] | None, sizes: Any) -> dict[str, list[int]]:
    given = [] if sizes is None else np.ravel(sizes).tolist()
    given = [check_count("size", size, least=1) for size in given]
    planned = {}
    for kind in [kinds] if isinstance(kinds, str) else kinds or KINDS:
        info = kind_info(kind)
        planned[kind] = sorted({min(size, info.max_size) for size in given or info.compared_sizes})
    return planned


def _train_sizes(
    split: HoldoutSplit, sizes: Mapping[str, Sequence[int]], progress: Progress
) -> Iterator[tuple[TradeoffEntry, Masks]]:
    """Yield an entry for each kind and size, with the test rows on which it gives the target."""
    progress.expect(sum(map(len, sizes.values())))
    previous = None
    for kind in sizes:
        for size in sizes[kind]:
            box = split.training.fit(kind, size)
            if box.body != previous:  # The data may not fill a larger size.
                scores, hits = split.score(box)
                yield TradeoffEntry(kind, box.size, box.card.parts, scores), hits  # type: ignore[arg-type]
            previous = box.body
            progress.advance(progress.done + 1)


def _find_best(
    trained: Sequence[tuple[TradeoffEntry, Masks]],
) -> tuple[TradeoffEntry, list[TradeoffEntry]]:
    """Return the best glass box, and by size those whose difference from it may be 0."""
    by_size = sorted(trained, key=lambda pair: pair[0].parts or 0)
    best, best_hits = max(by_size, key=lambda pair: pair[1].sum())
    tied = (entry for entry, hits in by_size if (paired_difference(best_hits, hits).low or 0) <= 0)
    return best, [entry for entry in tied if entry is not best]


def _compare_to_model(
    boxes: Sequence[TradeoffEntry], tolerance: float, *, unseen: bool
) -> tuple[Outcome, TradeoffEntry]:
    """Return the outcome, and the smallest glass box that is good enough, or else the best one.

    Unless the test rows are `unseen` by the user's model, its lead may be memory of them, so a
    glass box can be found good enough, but never worse.
    """
    by_size = sorted(boxes, key=lambda entry: entry.parts or 0)
    for entry in by_size:
        if entry.loss_interval[1] <= tolerance:
            return "not needed", entry
    best = max(by_size, key=lambda entry: entry.score)
    if not unseen:
        return "may have memorised", best
    return "more accurate" if best.loss_interval[0] > 0 else "unclear", best
