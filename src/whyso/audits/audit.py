"""`audit`."""

import os
import socket
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from whyso.api import sources
from whyso.api.explain import job_of, resolve_method
from whyso.api.job import Job
from whyso.audits.analysis.reasons import check_held
from whyso.audits.classes import Classes
from whyso.audits.examine import Brief, Examination
from whyso.audits.exports import FORMATS, STEM, entries_of, export_path
from whyso.audits.exports import export as write_export
from whyso.audits.job import identity, store
from whyso.audits.job.tasks import on_one_thread, scored
from whyso.audits.job.work import Work
from whyso.audits.job.workers import Alone, Pool, Workers, usual_count
from whyso.audits.listing import SUMMARY, listed
from whyso.audits.rows import Rows, key_of
from whyso.core.audit import Audit
from whyso.core.errors import InputError, ModelError, SettingError, brief, require
from whyso.core.files import check_writable, expand
from whyso.core.model import Model
from whyso.core.records import ModelRecord, Value
from whyso.core.settings import check_between, check_count
from whyso.core.types import Label
from whyso.data.examples import Columns, Example
from whyso.data.labels import ModelLabels
from whyso.data.sources import read_examples
from whyso.data.tables import with_sheet
from whyso.methods.attention import PooledAttention
from whyso.methods.base import Method, Weighs
from whyso.methods.lime import Lime
from whyso.units.reasons import PoorReasons, reasons_of
from whyso.views.progress import Progress, new_progress

REPORT = "report.html"
_PROBES = 1_024  # The rows on which a model must answer as it did before.
_NETWORK_PROBES = 128  # A change in a network's weights shows on every row.


def audit(
    model: Any,
    data: Any,
    *,
    out: str | os.PathLike[str] | None = None,
    text: Columns = None,
    label: str | None = None,
    train: Any = None,
    against: Any = None,
    target: Label | None = None,
    poor_reasons: PoorReasons | Sequence[str] | None = None,
    limit: float | None = None,
    sample: int | None = None,
    errors_only: bool = False,
    method: str | Method = "auto",
    budget: int | None = None,
    seed: int = 0,
    export: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    encoding: str | None = None,
    restart: bool = False,
) -> Audit:
    """Find what a model relies on across some data, and whether that may be a shortcut.

    Args:
        model: Anything that `whyso.model` takes, or what it returned.
        data: A file, a folder per label, a data frame, or a list of texts, pairs or mappings.
        out: A folder for report.html, summary.json and the store. The same call resumes there.
        text: The column of the texts, or two for pairs, where its name is not a usual one.
        label: Likewise, of the labels.
        train: The data that the model was trained on, in any form that `data` takes.
        against: A second model, to tell where the two disagree and what each relies on.
        target: The label to audit, of a model that decides each on its own.
        poor_reasons: Words that decisions should not rest on, or `whyso.PoorReasons`.
        limit: The share of decisions, from 0 to 1, that may rest on them. It sets `passed`.
        sample: Explain only so many rows, drawn at random.
        errors_only: Explain only the rows that the model gets wrong.
        method: One that gives weights. "auto" is LIME, or for a glass box "exact".
        budget: The most model calls for each row's explanation.
        seed: The same seed gives the same result.
        export: "jsonl", "csv", "xlsx" or "parquet", or a path that ends so, or several.
        workers: Processes on this machine. By default one; for a transformer, one per core.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        encoding: Of the files, where it is neither Unicode nor Windows-1252.
        restart: Discard the results that `out` holds.

    Raises:
        whyso.Error: With the cause and the way out. A row that fails is only put on record.
    """
    if not isinstance(out, str | os.PathLike | None):
        raise SettingError(f"out is the path of a folder, not {brief(out)}.")
    folder = None if out is None else expand(out)
    if folder and folder.suffix.lower() in (".html", ".json") and not folder.is_dir():
        raise SettingError(
            f"An audit fills a folder, with {REPORT} in it. Name one, such as audit."
        )
    if limit is not None and poor_reasons is None:
        raise SettingError("A limit is on the decisions that rest on poor reasons. List those too.")
    _weighing(resolve_method(method, "bag", "auto")[0])  # Refused before any model is loaded.
    seed = check_count("seed", seed, least=0)
    budget, sample, workers = (
        None if value is None else check_count(name, value, least=1)
        for name, value in (("budget", budget), ("sample", sample), ("workers", workers))
    )
    _check_scheduler(scheduler, workers)
    reasons = reasons_of(poor_reasons)
    limit = None if limit is None else check_between("limit", limit, 0, 1)
    several = isinstance(export, Iterable) and not isinstance(export, str)
    wanted: Any = export if several else [export]
    exports = [export_path(each, folder) for each in wanted if each is not None]
    outputs = [folder / SUMMARY, folder / REPORT] if folder else []
    stale = [folder / f"{STEM}.{each}" for each in FORMATS] if folder and restart else []
    _check_apart([*outputs, *exports, *stale], data, train)

    rows = Rows.of(
        read_examples(data, text, label, encoding),
        "the data",
        label=label,
        target=target,
        seed=seed,
    )
    if reasons and limit is not None:
        check_held(rows.inputs, reasons)
    taught = None
    if train is not None:
        examples, column = _training_examples(train, text, label, encoding)
        taught = Rows.of(examples, "the training data", label=column, target=target, seed=seed)
    asked = Brief(
        train=taught,
        sample=sample,
        errors_only=bool(errors_only),
        poor_reasons=reasons,
        limit=limit,
    )
    with ExitStack() as stack:
        place = folder or Path(stack.enter_context(TemporaryDirectory(prefix="whyso-")))
        stack.enter_context(store.locked(place))
        for path in (*outputs, *exports):
            check_writable(path)
        loaded = [sources.model(each) for each in (model, against) if each is not None]
        progress = new_progress(lasting=True)
        most = min(sample or len(rows), len(rows))
        _announce(loaded, most, budget, progress)
        stack.enter_context(on_one_thread())
        answers, models = zip(*(_probed(each, rows, target) for each in loaded), strict=True)
        models = tuple((record, own.like(models[0][1])) for record, own in models)
        jobs = [
            _job(own, method, target=classes.target, budget=budget, seed=seed)
            for own, (_, classes) in zip(loaded, models, strict=True)
        ]
        if restart:
            store.discard(place, [*outputs, *stale])
        kept = stack.enter_context(store.opened(place))
        identity.claim(kept, jobs, rows.digest, answers)
        likely = min(most, len(rows) // 4) if errors_only else most  # They are not yet known.
        count = workers or usual_count(jobs, likely)
        team = stack.enter_context(closing(_team(jobs, rows, count, scheduler, place)))
        if news := identity.ask(kept, asked.facts(rows)):
            progress.tell(f"changed since the last run: {news}. No explanation depends on that.")
        work = Work(jobs, [len(own.own.names) for _, own in models], kept, team, progress)

        examination = Examination(work, models, rows, asked)
        settings: dict[str, Value] = {
            "method": jobs[0].method.name,
            "budget": budget,
            "seed": seed,
            "sample": sample,
            "errors_only": asked.errors_only,
            "precision": models[0][0].precision,
        }
        result = examination.result(settings, kept.fact("versions") or identity.versions_for(jobs))
        if folder:
            kept.keep_rows(listed(examination.subjects[0]))
        for path in outputs:
            result.save(path)
        for path in exports:
            with progress.step(f"Writing {path.name}"):
                write_export(
                    path, entries_of(examination.subjects, examination.wanted, rows.failures)
                )
        return result


def _job(
    model: Model, method: str | Method, *, target: Label | None, budget: int | None, seed: int
) -> Job:
    """As `explain` would make it, so that "auto" means the same here."""
    job = job_of(
        model,
        method=method,
        unit="bag",
        budget=budget,
        seed=seed,
    )
    return replace(job, method=_weighing(job.method), target=target, full_precision=True)


def _weighing(method: Method) -> Method:
    """The default loss depends on a text's length. One loss puts all weights on one footing."""
    if type(method) is Lime and method.fidelity == "auto":
        return replace(method, fidelity="squared-error")
    unsigned = isinstance(method, PooledAttention) or not getattr(method, "signed", True)
    if unsigned or not isinstance(method, Weighs):
        raise SettingError(
            f"An audit adds up weights for and against a label, and {method.name} gives none. "
            'Use "lime", "shapley", "occlusion" or "integrated-gradients".'
        )
    return method


def _check_scheduler(scheduler: object, workers: int | None) -> None:
    if scheduler is None:
        return
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise SettingError(f"scheduler is an address like tcp://host:8786, not {brief(scheduler)}.")
    if workers:
        raise SettingError("A scheduler has workers of its own. Give it or `workers`, not both.")
    require("cluster", "Running on Dask", "distributed")


def _training_examples(
    train: Any, text: Columns, label: str | None, encoding: str | None
) -> tuple[Sequence[Example], str | None]:
    """With the column of their labels, where that is the one that was named."""
    try:
        return read_examples(train, text, label, encoding), label
    except InputError as error:
        if (text is None and label is None) or str(train) == "-":
            raise InputError(f"In the training data: {error}") from None
        try:  # Its columns may have the usual names, where the audited data's do not.
            return read_examples(train, encoding=encoding), None
        except InputError:
            raise InputError(f"In the training data: {error}") from None


def _check_apart(paths: Sequence[Path], *inputs: object) -> None:
    """Nothing may be written over an input, or into a folder that is one."""
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            continue
        source = with_sheet(expand(given))[0].resolve()
        for path in paths:
            if path.resolve().is_relative_to(source):
                raise SettingError(
                    f"Writing {brief(str(path), 200)} would change or replace its input "
                    f"{source.name!r}. Choose another place."
                )


def _announce(models: Sequence[Model], rows: int, budget: int | None, progress: Progress) -> None:
    """Before the first request, since each may cost money."""
    calls = f"{budget:,}" if budget else "about 2,000 (see `budget`)"
    for place in filter(None, (each.info.remote for each in models)):
        progress.tell(
            f"this may make up to {calls} calls to {place} for each of {rows:,} rows, and some "
            "thousands for the experiments."
        )


def _probed(
    model: Model, rows: Rows, target: Label | None
) -> tuple[list[Any], tuple[ModelRecord, Classes]]:
    """The model's answers on the first rows, and what they show it to be."""
    if model.info.takes == "image":
        raise InputError("audit is for models of text. For an image, use whyso.explain.")
    answers, runner = scored(
        model, rows.inputs[: _NETWORK_PROBES if model.info.size or model.info.remote else _PROBES]
    )
    if all(isinstance(each, str) for each in answers):
        raise ModelError(f"The model fails on every row. For row {rows.numbers[0]}: {answers[0]}")
    return answers, (
        runner.record,
        Classes.of(runner.record, ModelLabels(runner.answers.labels, model.info.label_ids), target),
    )


def _team(
    jobs: Sequence[Job], rows: Rows, count: int, scheduler: str | None, folder: Path
) -> Workers:
    if scheduler:
        from whyso.audits.job.cluster import Cluster

        name = key_of([socket.gethostname(), str(folder.resolve())]).hex()
        return Cluster(jobs, rows.inputs, scheduler, name)
    return Pool(jobs, rows.inputs, count) if count > 1 else Alone(jobs)
