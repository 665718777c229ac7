"""`whyso audit`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import whyso
from whyso.audits.report import AUDITS
from whyso.cli import options
from whyso.cli.messages import tell
from whyso.cli.methods import MethodOptions
from whyso.cli.models import SOURCES, ModelOptions, or_default
from whyso.cli.options import option
from whyso.cli.outputs import Destination
from whyso.cli.reasons import PoorOptions
from whyso.core.errors import SettingError, quote
from whyso.core.protection import refuse_overwrite

EXAMPLE = "whyso audit reviews.csv --model model.skops --train train.csv --out audit"


def audit(
    file: options.Data,
    *,
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    train: Annotated[Path | None, option("FILE", "The data that the model was trained on.")] = None,
    model: Annotated[list[str] | None, option("SOURCE", f"{SOURCES} Give two to compare.")] = None,
    target: Annotated[
        str | None, option("LABEL", "The one to audit, of a multi-label model.")
    ] = None,
    method: Annotated[str, option("NAME", "As for explain: one that gives weights.")] = "auto",
    scale: options.Scale = "auto",
    budget: options.Budget = None,
    sample: Annotated[str, option("N", 'How many rows to explain. By default "all".')] = "all",
    errors_only: Annotated[
        bool, Option("--errors-only", help="Explain only the rows that the model gets wrong.")
    ] = False,
    seed: options.Seed = 0,
    limit: Annotated[
        str | None, option("N%", "Exit with 1 if more of the decisions rest on poor reasons.")
    ] = None,
    workers: Annotated[
        int | None, option("N", "Processes. By default one; for a transformer, one per core.")
    ] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None,
    row_timeout: Annotated[
        float | None,
        option("SECONDS", "The most for one row. By default, it follows the model's speed."),
    ] = None,
    restart: Annotated[bool, Option("--restart", help="Discard the results in DIR.")] = False,
    format: Annotated[str | None, options.format_among(AUDITS)] = None,
    out: Annotated[
        Path | None,
        option("DIR", "For the report, the summary and the store. A job resumes there."),
    ] = None,
    export: Annotated[
        list[str] | None,
        option(
            "FORMAT", "Of the explanations: jsonl, csv, xlsx, parquet, or a path. Can be repeated."
        ),
    ] = None,
    about: ModelOptions,
    poor: PoorOptions,
) -> None:
    """Find what a model relies on in some data, and its shortcuts."""
    printer = Destination.of(AUDITS, format, [], "auto", None)
    if len(model or ()) > 2:
        raise SettingError("An audit takes one model, and a second to compare it with.")
    if str(file) == str(train) == "-":
        raise SettingError("Standard input can be read only once. Give --train as a file.")
    from whyso.audits.paths import AuditPaths

    lists = poor.poor_file or ()
    AuditPaths.of(out, export or ()).check_apart(data=lists)
    refuse_overwrite([Path(about.cache)] if about.cache else [], [file, train, *lists])
    # They are loaded only once the data and the folder have been found sound.
    first, *others = about.origins(or_default(model))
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
            poor_reasons=poor.reasons(),
            limit=None if limit is None else _share(limit),
            sample=options.sample_of(sample),
            errors_only=errors_only,
            method=MethodOptions(scale=scale).applied_to([method])[0],
            budget=budget,
            seed=seed,
            export=export or (),
            workers=workers,
            scheduler=scheduler,
            row_timeout=row_timeout,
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
            f"--limit is a percentage with its sign, such as 2%, not {quote(limit)}."
        )
    return share
