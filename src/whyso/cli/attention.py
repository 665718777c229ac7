"""`whyso attention`."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import whyso
from whyso.attention.report import ATTENTION
from whyso.cli import options
from whyso.cli.inputs import check_output, read_input
from whyso.cli.models import or_default
from whyso.cli.options import option
from whyso.cli.outputs import Destination, model_files

EXAMPLE = 'whyso attention "the cat sat because it was tired" --query it --out it.html'
_KINDS = ("raw", "effective", "norm", "residual-norm", "rollout", "alti", "all")


def attention(
    text: options.Texts = None,
    file: options.File = None,
    encoding: options.Encoding = None,
    model: options.Transformer = None,
    device: options.Device = None,
    kind: Annotated[
        list[str] | None,
        option("NAME", "By default raw, and all for the viewer. Can be repeated.", *_KINDS),
    ] = None,
    layers: options.Layers = None,
    heads: options.Heads = None,
    merge_heads: Annotated[bool, Option("--merge-heads", help="Make the heads one.")] = False,
    part: Annotated[
        str, option("NAME", "Of an encoder-decoder.", "encoder", "decoder", "cross")
    ] = "auto",
    output: Annotated[
        str | None, option("TEXT", "For its decoder to read. By default, what it writes.")
    ] = None,
    query: Annotated[
        str | None, option("WORD", "The row to show: a word, or else a position.")
    ] = None,
    words: Annotated[bool, Option("--words", help="Pool tokens to words.")] = False,
    ablate: Annotated[bool, Option("--ablate", help="Switch each head off in turn.")] = False,
    target: Annotated[str | None, option("LABEL", "What --ablate measures.")] = None,
    format: Annotated[str | None, options.format_among(ATTENTION)] = None,
    out: options.Out = None,
    theme: options.Theme = "auto",
) -> None:
    """Show where a transformer's positions look."""
    destination = Destination.of(ATTENTION, format, out or [], theme, file, *model_files(model))
    given = read_input(text or [], file, encoding)
    check_output(output)
    assert not isinstance(given, Path)
    viewer = "html" in (*destination.files.values(), destination.printed)
    kinds = kind or ["all" if viewer else "raw"]
    with redirect_stdout(sys.stderr):
        result = whyso.read_attention(
            or_default(model)[0],
            given,  # type: ignore[arg-type]
            kinds,
            layers=layers,
            heads=heads,
            merge_heads=merge_heads,
            part=part,
            output=output,
            ablate=ablate,
            target=target,
            device=device,
        )
    result = result.words() if words else result
    if query is not None:
        is_word = any(each.text == query for each in replace(result, maps={}).words().queries)
        is_position = query.removeprefix("-").isdecimal() and not is_word
        result = result.at(int(query) if is_position else query)
    destination.send(result)
