"""`whyso probe`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import whyso
from whyso.cli import options
from whyso.cli.models import or_default
from whyso.cli.options import argument, option
from whyso.cli.outputs import Destination, model_files
from whyso.probes.report import PROBINGS

EXAMPLE = "whyso probe train.conllu --model distilbert/distilgpt2 --out probes.html"


def probe(
    file: Annotated[
        Path,
        argument(
            "FILE", "A .conllu file, a treebank's folder, or a table with a label per text or word."
        ),
    ],
    model: options.Transformer = None,
    annotation: Annotated[
        list[str] | None,
        option(
            "NAME", "upos, xpos, deprel, feats:NAME, distance, depth, or a column. Can be repeated."
        ),
    ] = None,
    test: options.Test = None,
    layers: Annotated[str | None, option("LIST", "As in 0,3-5,-1. 0 is the embeddings.")] = None,
    text: Annotated[str | None, option("COLUMN", "Of the texts, or of the words.")] = None,
    encoding: options.Encoding = None,
    cache: Annotated[Path | None, option("PATH", "Keep the hidden states in this folder.")] = None,
    device: options.Device = None,
    seed: options.Seed = 0,
    format: Annotated[str | None, options.format_among(PROBINGS)] = None,
    out: options.Out = None,
    theme: options.Theme = "auto",
) -> None:
    """Tell what can be read from each layer of a transformer."""
    sources = file, test, cache, *model_files(model)
    destination = Destination.of(PROBINGS, format, out or [], theme, *sources)
    with redirect_stdout(sys.stderr):
        result = whyso.probe(
            or_default(model)[0],
            file,
            annotation=annotation,
            test=test,
            layers=layers,
            text=text,
            encoding=encoding,
            cache=cache,
            device=device,
            seed=seed,
        )
    destination.send(result)
