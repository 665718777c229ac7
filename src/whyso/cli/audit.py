"""`whyso audit`: explain a model over a data set, and report its shortcuts."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

import whyso
from whyso.audits.report import AUDITS
from whyso.cli import models, options
from whyso.cli.commands import command, option
from whyso.cli.messages import print_note
from whyso.cli.methods import MethodFlags, make_methods, setting_option
from whyso.cli.models import ModelFlags
from whyso.cli.outputs import Destination, format_choices
from whyso.cli.reasons import PoorReasonFlags, poor_reason_options
from whyso.core.errors import SettingError, quote
from whyso.core.protection import refuse_overwrite


@command("audit", "whyso audit reviews.csv --model model.skops --train train.csv --out audit")
@options.data_file
@options.data_columns
@option("--train FILE", "The model's training data, which helps to find shortcuts.", type=Path)
@option(
    "--model SOURCE",
    f"The model to audit: {models.SOURCES}. A second is compared with it. {models.DEFAULT_HELP}",
    multiple=True,
)
@option("--target LABEL", "For a multi-label model: the one label to audit.")
@option(
    "--method NAME",
    "The explanation method: any of `whyso explain` that gives weights. Default: auto, which is "
    "lime, or exact for a glass box.",
    default="auto",
)
@option("--scale NAME", options.SCALE_HELP, default="auto", choices=options.SCALES)
@setting_option
@options.budget
@option("--sample N", "The number of random rows to explain. Default: all.", default="all")
@option("--errors-only", "Explain only the rows that the model gets wrong.")
@options.seed
@option(
    "--limit N%",
    "Exit with status 1 if more than this percentage of the decisions depend on poor reasons.",
)
@option(
    "--workers N",
    "The number of worker processes. Default: 1, or one per core for a transformer on a CPU.",
    type=int,
)
@option("--scheduler ADDRESS", "Run on the Dask cluster whose scheduler has this address.")
@option(
    "--row-timeout SECONDS",
    "The time after which a row counts as failed. Default: set by the model's speed.",
    type=float,
)
@option("--restart", "Discard the results in the --out folder, in place of resuming from them.")
@option("--format NAME", "The format to print. Default: terminal.", choices=format_choices(AUDITS))
@option(
    "--out DIR",
    "The folder for the report, the summary and the stored explanations. An audit that was "
    "stopped resumes from it.",
    type=Path,
)
@option(
    "--export FORMAT",
    "Also write every explanation to the --out folder as jsonl, csv, xlsx or parquet, or to a path "
    "with one of those endings.",
    multiple=True,
)
@models.model_options
@poor_reason_options
def audit(
    file: Path,
    train: Path | None,
    model: list[str] | None,
    method: str,
    scale: str,
    setting: list[str] | None,
    sample: str,
    limit: str | None,
    format: str | None,
    out: Path | None,
    export: list[str] | None,
    model_flags: ModelFlags,
    poor_reason_flags: PoorReasonFlags,
    **arguments: Any,
) -> None:
    """Find the words and shortcuts that a model relies on in data.

    It explains the rows, tests the terms that stand out by editing the texts, and ranks findings.
    """
    from whyso.audits.paths import AuditPaths

    destination = Destination.of(AUDITS, format, None, "auto")
    if len(model or ()) > 2:
        raise SettingError("An audit takes one model, and a second to compare it with.")
    if str(file) == str(train) == "-":
        raise SettingError("Standard input can be read only once. Give --train as a file.")
    word_lists = poor_reason_flags.poor_file or ()
    AuditPaths.of(out, export or ()).refuse_overwriting_inputs(data=word_lists)
    if model_flags.cache:
        refuse_overwrite([model_flags.cache], [file, train, *word_lists])
    # The audit loads these only after it has checked the data and the folder.
    first, *others = model_flags.sources(model or [models.use_default_model()])
    with redirect_stdout(sys.stderr):
        result = whyso.audit(
            first,
            file,
            out=out,
            train=train,
            against=others[0] if others else None,
            poor_reasons=poor_reason_flags.reasons(),
            limit=None if limit is None else _parse_limit(limit),
            sample=options.parse_sample(sample),
            method=make_methods([method], MethodFlags(scale=scale).settings(setting))[0],
            export=export or (),
            **arguments,
        )
    destination.write(result)
    print_note(f"saved {out / 'report.html'}" if out else "for the whole report, add --out DIR")
    if not result.passed:
        click.get_current_context().exit(1)


def _parse_limit(limit: str) -> float:
    """Return a percentage as a share. It needs its sign: 0.5 could mean a half, or 0.5%."""
    try:
        share = float(limit.strip().removesuffix("%")) / 100
    except ValueError:
        share = -1
    if not 0 <= share <= 1 or (share and "%" not in limit):
        raise SettingError(
            f"--limit is a percentage with its sign, such as 2%, not {quote(limit)}."
        )
    return share
