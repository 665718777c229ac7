"""`fit_glassbox` and `size_up`."""

from collections.abc import Iterator, Sequence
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
from whyso.evaluation.intervals import paired
from whyso.formatting import percentage
from whyso.glassbox.holdout import Bench
from whyso.glassbox.learners.training import KINDS, LARGEST, check_size
from whyso.glassbox.overview import overview
from whyso.glassbox.result import Entry, GlassBox, Kind, Tradeoff
from whyso.glassbox.rows import Rows
from whyso.glassbox.verdict import against_yours, among_boxes
from whyso.views.progress import new_progress

_SIZES = {
    "linear": (5, 20, 100, 500, 2_000),
    "tree": (2, 5, 15, 50, 150),
    "rules": (2, 5, 15, 50, 150),
    "automaton": (5, 20, 100, 500),
}


def fit_glassbox(
    data: Any,
    kind: Kind = "linear",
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
    """Train a classifier that can be read whole, and measure it on rows that it has not seen.

    Args:
        data: A file, a data frame or a list of rows, with a text and a label in each.
        kind: "linear", "tree", "rules" or "automaton".
        size: The most words, tests, rules or arcs.
        test: Rows to measure on. By default a fifth is held out, and the model is then trained
            again on all rows.
        imitate: A model whose answers take the place of the labels, for a global surrogate.
        positive: For rules: the label whose chances fall.
    """
    size, seed = check_size(kind, size), check_count("seed", seed, least=0)
    rows = Rows.read(
        data, test, need_labels=imitate is None, text=text, label=label, encoding=encoding
    )
    model = None if imitate is None else sources.model(imitate)
    bench = Bench(rows, model, imitate=model is not None, seed=seed)
    with new_progress().step("Training"):
        box = bench.lesson.fit(kind, size, positive)
        trial = bench.tried(box)[0]
        if test is None:
            box = bench.whole().fit(kind, size, positive)
    score = trial.agreement or trial.accuracy
    if score and score.low is not None and score.low <= bench.majority:
        message = (
            "It is not shown to beat always giving the commonest label, which scores "
            f"{percentage(bench.majority)}. Try a larger size, another kind or more rows."
        )
        bench.warnings.append(ResultWarning("no-better", message))
    return replace(
        box,
        trial=trial,
        refitted=test is None,
        imitates=model.info.name if model else None,
        unscored=rows.unscored,
        warnings=tuple(bench.warnings),
    )


def size_up(
    data: Any,
    *,
    against: Any = None,
    imitate: Any = None,
    test: Any = None,
    kinds: Sequence[Kind] | None = None,
    sizes: Sequence[int] | None = None,
    text: str | None = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Tradeoff:
    """Do you need the black box? Measure glass boxes of several sizes beside your own model.

    Args:
        data: As for `fit_glassbox`.
        against: Your model, as `whyso.model` takes it.
        imitate: Or a model whose answers take the place of the labels, to measure agreement.
        test: Rows that no model was trained on. By default, a fifth of the data.
        kinds: By default all that suit the labels.
        sizes: By default, a spread that suits each kind. None goes past its own largest.
    """
    if against is not None and imitate is not None:
        raise SettingError("Give your model as `against` or as `imitate`, not both.")
    model, imitating = against if imitate is None else imitate, imitate is not None
    asked = [kinds] if isinstance(kinds, str) else kinds or KINDS
    given = (
        None
        if sizes is None
        else [check_count("size", n, least=1) for n in np.ravel(sizes).tolist()]
    )
    plan = {
        kind: sorted(
            {check_size(kind, min(n, LARGEST.get(kind, 1))) for n in given or _SIZES.get(kind, [1])}
        )
        for kind in asked
    }
    seed = check_count("seed", seed, least=0)
    rows = Rows.read(
        data, test, need_labels=not imitating, text=text, label=label, encoding=encoding
    )
    loaded = None if model is None else sources.model(model)
    bench = Bench(rows, loaded, imitate=imitating, seed=seed)
    if not kinds and len(bench.lesson.labels) > 2:
        del plan["rules"]
    progress = new_progress()
    with progress.step("Training", "models"):
        progress.expect(sum(map(len, plan.values())))
        found = [*_entries(bench, plan, progress)]
    entries = [entry for entry, _ in found]
    if loaded:
        trial, own = bench.yours()
        if not imitating:
            entries = [replace(e, behind=paired(own, hits)) for e, hits in found]
        entries.append(Entry("yours", None, overview(loaded).card.parts, trial))
    return Tradeoff(
        verdict=against_yours(entries, bench.majority, unseen=test is not None)
        if loaded and not imitating
        else among_boxes(found, imitating, bench.majority),
        entries=tuple(entries),
        majority=bench.majority,
        model=loaded.info.name if loaded else None,
        imitated=imitating,
        trained=int((~bench.held).sum()),
        tested=int(bench.held.sum()),
        unscored=rows.unscored,
        warnings=tuple(bench.warnings),
        seed=seed,
        versions=versions_of(("scikit-learn",)),
    )


def _entries(
    bench: Bench, plan: dict[Any, list[int]], progress: Progress
) -> Iterator[tuple[Entry, Masks]]:
    done = 0
    for kind, sizes in plan.items():
        before = None
        for size in sizes:
            box = bench.lesson.fit(kind, size)
            if box.body != before:  # The data may not fill a larger size.
                trial, hits = bench.tried(box)
                yield Entry(kind, box.size, box.card.parts, trial), hits
            before, done = box.body, done + 1
            progress.advance(done)
