"""`whyso audit`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import whyso
from whyso.cli import options
from whyso.cli.messages import tell
from whyso.cli.options import DEFAULT_MODEL, option
from whyso.cli.outputs import AUDITS, Destination
from whyso.core.errors import SettingError, brief
from whyso.methods import by_name

EXAMPLE = "Example: whyso audit reviews.csv --model model.skops --train train.csv --out audit"


def audit(
    file: options.Data,
    out: Annotated[
        Path | None,
        option("DIR", "For the report, the summary and the store. A job resumes there."),
    ] = None,
    model: Annotated[
        list[str] | None,
        option(
            "SOURCE", "A hub name, a folder, a .skops file or file.py:name. Give two to compare."
        ),
    ] = None,
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    train: Annotated[Path | None, option("FILE", "The data that the model was trained on.")] = None,
    encoding: options.Encoding = None,
    poor_word: options.PoorWords = None,
    poor_file: options.PoorFile = None,
    poor_pattern: options.PoorPatterns = None,
    poor_group: options.PoorGroups = None,
    limit: Annotated[
        str | None, option("N%", "Exit with 1 if more of the decisions rest on those.")
    ] = None,
    sample: Annotated[int | None, option("N", "Explain only so many rows.")] = None,
    errors_only: Annotated[
        bool, Option("--errors-only", help="Explain only the rows that the model gets wrong.")
    ] = False,
    export: Annotated[
        list[str] | None,
        option(
            "FORMAT", "Of the explanations: jsonl, csv, xlsx, parquet, or a path. Can be repeated."
        ),
    ] = None,
    workers: Annotated[
        int | None, option("N", "Processes. By default one; for a transformer, one per core.")
    ] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None,
    restart: Annotated[bool, Option("--restart", help="Discard the results in DIR.")] = False,
    labels: options.Labels = None,
    task: options.Task = None,
    threshold: options.Threshold = None,
    target: Annotated[
        str | None, option("LABEL", "The one to audit, of a multi-label model.")
    ] = None,
    hypothesis_template: options.HypothesisTemplate = None,
    template: options.Template = None,
    served_model: options.ServedModel = None,
    cache: options.Cache = None,
    concurrency: options.Concurrency = None,
    device: options.Device = None,
    windows: options.Windows = False,
    trust: options.Trust = None,
    method: Annotated[str, option("NAME", "One that gives weights. By default lime.")] = "auto",
    scale: Annotated[
        str | None, option("NAME", "Of the weights.", "log-odds", "probability")
    ] = None,
    budget: Annotated[int | None, option("N", "The most model calls per explanation.")] = None,
    seed: Annotated[int, option("N", "By default 0.")] = 0,
    format: Annotated[str | None, option("NAME", "What to print.", *AUDITS.choices)] = None,
) -> None:
    """Find what a model relies on across some data, and whether that may be a shortcut."""
    from whyso.api.sources import Origin, from_object
    from whyso.models.options import Options, as_labels

    printer = Destination.of(AUDITS, format, [], "auto", None)
    if len(model or ()) > 2:
        raise SettingError("An audit takes one model, and a second to compare it with.")
    if str(file) == str(train) == "-":
        raise SettingError("Standard input can be read only once. Give --train as a file.")
    if not model:
        tell(f"no --model given, so using {DEFAULT_MODEL}")
    names = options.listed(labels)
    declared = Options(
        labels=None if names is None else as_labels(names),
        task=task,  # type: ignore[arg-type]
        threshold=threshold,
        hypothesis_template=hypothesis_template,
        device=device,
        windows=windows,
        template=template,
    )
    # They are loaded only once the data and the folder have been found sound.
    first, *others = (
        Origin.of(source, declared, trust or ())
        if isinstance(source, str)
        else from_object(source, declared)
        for name in model or [DEFAULT_MODEL]
        for source in [options.source_of(name, served_model, cache, concurrency)]
    )
    with redirect_stdout(sys.stderr):
        result = whyso.audit(
            first,
            file,
            out=out,
            text=text or None,
            label=label,
            train=train,
            against=others[0] if others else None,
            target=target,
            poor_reasons=options.poor_reasons(poor_word, poor_file, poor_pattern, poor_group),
            limit=None if limit is None else _share(limit),
            sample=sample,
            errors_only=errors_only,
            method=by_name(method, scale=scale) if scale else by_name(method),
            budget=budget,
            seed=seed,
            export=export or (),
            workers=workers,
            scheduler=scheduler,
            encoding=encoding,
            restart=restart,
        )
    printer.send(result)
    tell(f"saved {out / 'report.html'}" if out else "for the whole report, add --out DIR")
    if not result.passed:
        raise Exit(1)


def _share(limit: str) -> float:
    """The sign is needed: 0.5 could be meant as a half, or as half a percent."""
    try:
        share = float(limit.strip().removesuffix("%")) / 100
    except ValueError:
        share = -1
    if not 0 <= share <= 1 or (share and "%" not in limit):
        raise SettingError(
            f"--limit is a percentage with its sign, such as 2%, not {brief(limit)}."
        )
    return share
