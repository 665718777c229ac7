"""`audit`."""

import os
import socket
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from whyso.api.explain import resolve_method
from whyso.audits.analysis.reasons import check_held
from whyso.audits.classes import Classes
from whyso.audits.examine import Brief, Examination
from whyso.audits.exports import entries_of
from whyso.audits.exports import export as write_export
from whyso.audits.folder import REPORT, Folder, locked
from whyso.audits.job import identity
from whyso.audits.job.dispatch import Dispatcher
from whyso.audits.job.hosts import Worker
from whyso.audits.job.isolation import choose_host
from whyso.audits.job.models import Settings, weighing
from whyso.audits.job.replay import replayed
from whyso.audits.job.tasks import on_one_thread
from whyso.audits.job.work import Work
from whyso.audits.job.workers import Pool, Workers, usual_count
from whyso.audits.listing import listed
from whyso.audits.paths import AuditPaths, model_source
from whyso.audits.report import AUDITS
from whyso.audits.result import Audit
from whyso.audits.rows import Rows, key_of
from whyso.core.errors import InputError, ModelError, SettingError, quote, require
from whyso.core.files import check_writable
from whyso.core.model import ModelInfo
from whyso.core.progress import Progress
from whyso.core.records import ModelRecord, Value
from whyso.core.settings import check_between, check_count, check_positive
from whyso.core.types import Input, Label
from whyso.data.examples import Columns, Example
from whyso.data.labels import ModelLabels
from whyso.data.sources import read_examples
from whyso.methods.base import AnyMethod
from whyso.units.reasons import PoorReasons, reasons_of
from whyso.views.progress import new_progress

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
    method: str | AnyMethod = "auto",
    budget: int | None = None,
    seed: int = 0,
    export: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    row_timeout: float | None = None,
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
        row_timeout: The most seconds for one row. By default, a row fails where a call takes over
            a minute, and ten times as long as the model's first calls suggest.
        encoding: Of the files, where it is not detected.
        restart: Discard the results that `out` holds. Files that no audit wrote stay.

    Raises:
        whyso.Error: With the cause and the way out. A row that fails is only put on record.
    """
    outputs = AuditPaths.of(out, export)
    if limit is not None and poor_reasons is None:
        raise SettingError("A limit is on the decisions that rest on poor reasons. List those too.")
    weighing(resolve_method(method, "bag", "auto")[0])  # Refused before any model is loaded.
    seed = check_count("seed", seed, least=0)
    budget, sample, workers = (
        None if value is None else check_count(name, value, least=1)
        for name, value in (("budget", budget), ("sample", sample), ("workers", workers))
    )
    _check_scheduler(scheduler, workers)
    reasons = reasons_of(poor_reasons)
    limit = None if limit is None else check_between("limit", limit, 0, 1)
    row_timeout = None if row_timeout is None else check_positive("row_timeout", row_timeout)
    given = [model_source(each) for each in (model, against) if each is not None]
    outputs.check_apart(data=[data, train], models=given)

    rows = Rows.of(
        read_examples(data, text, label, encoding),
        "the data",
        label=label,
        target=target,
        seed=seed,
    )
    if reasons and limit is not None:
        check_held(rows, reasons)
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
        place = outputs.folder or Path(stack.enter_context(TemporaryDirectory(prefix="whyso-")))
        progress = new_progress(lasting=True)
        folder = stack.enter_context(locked(place, progress.tell))
        outputs = outputs.with_exports(() if restart else folder.earlier_exports())
        folder.check_replaceable(outputs.files)
        for path in outputs.files:
            check_writable(path)
        most = min(sample or len(rows), len(rows))
        with progress.step("Loading the model"):
            parallel = bool(scheduler) or (workers or 1) > 1
            host, jobs = choose_host(
                given, Settings(method, budget, seed), rows.inputs, parallel=parallel
            )
            stack.enter_context(closing(host))
            dispatcher = Dispatcher(host, row_timeout)
        profiles = dispatcher.profiles
        infos = [profile.info for profile in profiles]
        _announce([info.runtime.remote for info in infos], most, budget, progress)
        stack.enter_context(on_one_thread())
        with progress.step("Trying the model"):
            _calibrate(dispatcher, rows)
            if parallel and jobs and isinstance(host, Worker):  # It has a copy of these objects.
                dispatcher.check()(jobs, lambda _: None)
            probed = [_probed(dispatcher, at, rows, target) for at in range(len(given))]
        answers, models = zip(*probed, strict=True)
        models = tuple((record, own.like(models[0][1])) for record, own in models)
        if restart:
            folder.discard()
        kept = stack.enter_context(folder.opened_store())
        options = {"budget": budget, "seed": seed, "target": models[0][1].target}
        identity.claim(kept, profiles, options, rows.digest, answers)
        likely = min(most, len(rows) // 4) if errors_only else most  # They are not yet known.
        count = workers or usual_count(infos, likely, budget)
        dispatcher.workers = stack.enter_context(
            closing(_team(dispatcher, count, scheduler, place))
        )
        if news := identity.ask(kept, asked.facts(rows)):
            progress.tell(f"changed since the last run: {news}. No explanation depends on that.")
        work = Work(dispatcher, kept, progress, seed)

        examination = Examination(work, models, rows, asked)
        settings: dict[str, Value] = {
            "method": profiles[0].method,
            "budget": budget,
            "seed": seed,
            "sample": sample,
            "errors_only": asked.errors_only,
            "precision": models[0][0].precision,
        }
        result = examination.result(settings, kept.fact("versions") or identity.versions_for(infos))
        if outputs.folder:
            kept.keep_rows(listed(examination.subjects[0]))
        _write(folder, outputs, result, examination, progress)
        return result


def _write(
    folder: Folder, outputs: AuditPaths, result: Audit, examination: Examination, progress: Progress
) -> None:
    for path in outputs.reports:
        content = AUDITS.render(result, "html" if path.name == REPORT else "json", "auto")
        folder.write(path, partial(Path.write_bytes, data=content))
    subjects = examination.subjects
    for path in outputs.exports:
        entries = entries_of(subjects, examination.wanted, subjects[0].rows.failures)
        with progress.step(f"Writing {path.name}"):
            folder.write(path, partial(write_export, path.suffix.lower()[1:], entries))


def _check_scheduler(scheduler: object, workers: int | None) -> None:
    if scheduler is None:
        return
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise SettingError(f"scheduler is an address like tcp://host:8786, not {quote(scheduler)}.")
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


def _announce(
    remotes: Iterable[str | None], rows: int, budget: int | None, progress: Progress
) -> None:
    """Before the first request, since each may cost money."""
    calls = f"{budget:,}" if budget else "about 2,000 (see `budget`)"
    for place in filter(None, remotes):
        progress.tell(
            f"this may make up to {calls} calls to {place} for each of {rows:,} rows, and some "
            "thousands for the experiments."
        )


def _calibrate(dispatcher: Dispatcher, rows: Rows) -> None:
    """From then on, a worker that is replaced must answer as the first one did."""
    for model, profile in enumerate(dispatcher.profiles):
        if not dispatcher.calibrate(model, _probes(profile.info, rows)):
            raise ModelError(
                f"The model {quote(profile.info.name)} fails on every row. For row "
                f"{rows.numbers[0]}: {dispatcher.faults[model][rows.inputs[0]]}"
            )
    if isinstance(host := dispatcher.host, Worker):
        host.check, host.check_timeout = dispatcher.check(), dispatcher.check_timeout()


def _probes(info: ModelInfo, rows: Rows) -> list[Input]:
    return rows.inputs[
        : _NETWORK_PROBES if info.runtime.weight_bytes or info.runtime.remote else _PROBES
    ]


def _probed(
    dispatcher: Dispatcher, model: int, rows: Rows, target: Label | None
) -> tuple[list[Any], tuple[ModelRecord, Classes]]:
    """The model's answers on the first rows, and what they show it to be."""
    info = dispatcher.profiles[model].info
    inputs = _probes(info, rows)
    ((_, answers),) = dispatcher.score(model, [inputs], fresh=True)
    runner = replayed(info, dispatcher.labels(model), inputs, answers)
    labels = ModelLabels(runner.outputs.labels, info.label_ids)
    return answers, (runner.record, Classes.of(runner.record, labels, target))


def _team(dispatcher: Dispatcher, count: int, scheduler: str | None, folder: Path) -> Workers:
    if scheduler:
        from whyso.audits.job.cluster import Cluster

        name = key_of([socket.gethostname(), str(folder.resolve())]).hex()
        return Cluster(dispatcher.worker_factory(), scheduler, name)
    if count == 1:
        return Pool([dispatcher.host])
    first = [dispatcher.host] * isinstance(dispatcher.host, Worker)
    new_worker = dispatcher.worker_factory()
    return Pool([*first, *(new_worker() for _ in range(count - len(first)))])
